//! Cranelift miscompiles `atomic-store.clif`: see corpus/known/regalloc2/ion-late-fixed-uses.md.

use crate::Outcome;
use crate::measure::{Checker, checking};
use cranelift_codegen::settings::{self, Configurable, Flags};
use cranelift_codegen::{Context, isa};
use std::error::Error;

const FIXTURE: &str = "target/atomic-store.bril";
const VALUE: u64 = 0x1122_3344_5566_7788;

#[repr(align(16))]
struct Halves([u64; 2]);

/// Fails unless our checker rejects just the code that misbehaves.
pub fn run() -> Outcome {
    for algorithm in ["backtracking", "single_pass"] {
        let (compiled, ours) = checking(Checker::Ours, || compile(algorithm));
        let (_, theirs) = checking(Checker::Regalloc2, || compile(algorithm));
        let (code, listing) = compiled?;
        println!("### {algorithm}\n\n{listing}");
        for (name, tally) in [("ours", &ours), ("regalloc2's", &theirs)] {
            println!("{name}: {}", tally.objections.first().map_or("accepted", String::as_str));
        }
        if let Some(fixture) = ours.fixture.transpose()? {
            std::fs::write(FIXTURE, fixture)?;
            println!("saved as benches/cranelift/{FIXTURE}");
        }
        let Some([low, high]) = execute(&code)? else {
            println!("not run: that needs an x86-64 host with cmpxchg16b\n");
            continue;
        };
        println!("storing {VALUE:#x} twice left {low:#x} and {high:#x}\n");
        if ours.objections.is_empty() != ([low, high] == [VALUE; 2]) {
            return Err("the checker and the run disagree".into());
        }
    }
    Ok(())
}

fn compile(algorithm: &str) -> Result<(Vec<u8>, String), Box<dyn Error>> {
    let (mut flags, mut target) = (settings::builder(), isa::lookup_by_name("x86_64")?);
    flags.enable("enable_llvm_abi_extensions")?;
    flags.set("regalloc_algorithm", algorithm)?;
    target.enable("has_cmpxchg16b")?;
    let target = target.finish(Flags::new(flags))?;
    let mut functions = cranelift_reader::parse_functions(include_str!("../atomic-store.clif"))?;
    let mut context = Context::for_function(functions.remove(0));
    context.set_disasm(true);
    let compiled = context.compile(&*target, &mut Default::default()).map_err(|it| it.inner)?;
    Ok((compiled.code_buffer().to_vec(), compiled.vcode.clone().unwrap_or_default()))
}

#[cfg(target_arch = "x86_64")]
fn execute(code: &[u8]) -> std::io::Result<Option<[u64; 2]>> {
    if !is_x86_feature_detected!("cmpxchg16b") {
        return Ok(None);
    }
    let mut pages = memmap2::MmapMut::map_anon(code.len())?;
    pages.copy_from_slice(code);
    let (pages, mut halves) = (pages.make_exec()?, Halves([0; 2]));
    // SAFETY: the code has this signature and no relocations, and writes only these 16 bytes.
    unsafe {
        let store: extern "sysv64" fn(*mut Halves, u64) = std::mem::transmute(pages.as_ptr());
        store(&raw mut halves, VALUE);
    }
    Ok(Some(halves.0))
}

#[cfg(not(target_arch = "x86_64"))]
fn execute(_: &[u8]) -> std::io::Result<Option<[u64; 2]>> {
    Ok(None)
}
