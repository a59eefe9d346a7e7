//! The `splitcheck` command.

fn main() -> std::process::ExitCode {
    splitcheck::Suite::new().main()
}
