//! The names of what can be wrong with target code.

use serde::{Deserialize, Serialize};
use std::fmt;

macro_rules! causes {
    ($($variant:ident $name:literal $meaning:literal,)*) => {
        /// The symptom that a finding shows. It is worked out from the program and its code alone.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Cause { $(#[doc = $meaning] #[serde(rename = $name)] $variant,)* }

        impl Cause {
            /// Its name in reports and fixtures.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What it means, as a sentence.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }
    };
}

causes! {
    CyclicCopy "cyclic-copy" "A move overwrote a value that a later move of the same run still had to read.",
    StaleBackEdge "stale-back-edge" "The location was right on entering a loop, and a back edge did not renew it.",
    LostPassThrough "lost-pass-through" "A value live through a block that never mentions it was not handed on at an edge.",
    WrongConstant "wrong-constant" "A constant was loaded in place of a value that is not that constant.",
    NeverStored "never-stored" "A slot was read, but the value was never stored to it.",
    DestroyedByCall "destroyed-by-call" "The value sat in a register that a call destroys.",
    Clobbered "clobbered" "The value sat in a register that an instruction clobbers.",
    SlotReused "slot-reused" "The value's slot was written again while the value was live.",
    OverwrittenByDef "overwritten-by-def" "An instruction wrote its result over the value.",
    OverwrittenByMove "overwritten-by-move" "A move or a load wrote over the value.",
    MissingMove "missing-move" "The value never reached the location that it was read from.",
    ChangedProgram "changed-program" "The code does not have the source's instructions and edges, in their order.",
    MisplacedOperand "misplaced-operand" "An operand is in a location that its constraint or its class forbids.",
    CollidingDefs "colliding-defs" "A result shares its location with another result or with a clobber.",
    IllegalMove "illegal-move" "The machine has no such move.",
    MalformedAnswer "malformed-answer" "The answer names something that does not exist, or leaves something out.",
    Panic "panic" "The subject panicked.",
    Died "died" "The subject's process aborted, overflowed its stack or exited.",
    Gibberish "gibberish" "The subject printed something that is not an answer.",
    Timeout "timeout" "The subject did not answer in time.",
    Refusal "refusal" "The subject gave an error for input that can be allocated.",
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
