//! Writes a function as LLVM prints it.

use crate::common::{Ran, Scratch};

/// Each side is its blocks. The side after the stage has two spill slots of 8 bytes and one of 4.
pub fn dump(passes: [&str; 2], before: &str, after: &str) -> String {
    let side = |when: &str, pass: &str, head: &str, body: &str| {
        let first = if body.contains("bb.0:") { "" } else { "bb.0:\n" };
        format!(
            "# *** IR Dump {when} A Pass ({pass}) ***:\n# Machine code for function f: {head}\n\n\
             {first}{body}\n\n# End machine code for function f.\n\n"
        )
    };
    let frame = "NoVRegs\nFrame Objects:\n  fi#0: size=8, align=8\n  fi#1: size=8, align=8\n  \
        fi#2: size=4, align=4";
    side("Before", passes[0], "NoPHIs", before) + &side("After", passes[1], frame, after)
}

pub fn allocation(before: &str, after: &str) -> String {
    dump(["greedy", "stack-slot-coloring"], before, after)
}

pub fn verify(text: impl AsRef<[u8]>, options: &str) -> Ran {
    Scratch::new().write("f.dump", text).run(&format!("verify f.dump {options}"))
}

/// Code that is right, and changes to it that are not.
pub struct Example {
    pub target: &'static str,
    pub is_coalescing: bool,
    pub before: &'static str,
    pub after: &'static str,
}

impl Example {
    fn run(&self, after: &str) -> Ran {
        let text = match self.is_coalescing {
            true => dump(["register-coalescer"; 2], self.before, after),
            false => allocation(self.before, after),
        };
        verify(text, &format!("--stage all --target {}", self.target))
    }

    #[track_caller]
    pub fn is_proved(&self) -> &Self {
        self.run(self.after).exits(0).says("1 proved");
        self
    }

    #[track_caller]
    pub fn with(&self, old: &str, new: &str) -> Ran {
        assert!(self.after.contains(old), "no `{old}`");
        self.run(&self.after.replacen(old, new, 1))
    }
}

pub const fn allocated(target: &'static str, before: &'static str, after: &'static str) -> Example {
    Example { target, is_coalescing: false, before, after }
}

pub const fn coalesced(target: &'static str, before: &'static str, after: &'static str) -> Example {
    Example { target, is_coalescing: true, before, after }
}
