//! The parts of the checker's model, to count the pairs that use each.

macro_rules! parts {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Part { $($name),* }
        pub const PARTS: &[Part] = &[$(Part::$name),*];
    };
}

parts! {
    // The model notes these when it runs them.
    Lanes Scattered Slot AlignedSlot VariableAfter RegisterBefore LateUse EarlyResult
    Clobber EarlyClobber InheritedClobber Destroy Zeroes ParallelCopy Constant PureWithInputs
    List ListOrSlot Tuple Tie EdgeArguments JumpArguments EdgeFromMiddle Withheld NoCode
    Loop EndlessLoop ReadsUndefined ReadsZero ReadsTerm ReadsEntryValue
    // The generator notes these when it makes them.
    SomeLanes Coalesced Swap DeadPure RepeatedPure SunkPure HoistedPure
    EmptyBlock Threaded Cut Joined Renumbered
}

#[derive(Clone, Copy, Default)]
pub struct Parts(pub u64);

impl Parts {
    pub fn note(&mut self, part: Part, is_used: bool) {
        self.0 |= u64::from(is_used) << part as u32;
    }

    pub fn has(self, part: Part) -> bool {
        self.0 >> part as u32 & 1 == 1
    }
}
