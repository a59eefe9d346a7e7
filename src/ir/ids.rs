//! Typed numbers, which print as the text spells them.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $format:literal;)*) => {$(
        index_vec::define_index_type! {
            $(#[$doc])*
            pub struct $name = u32;
            DISABLE_MAX_INDEX_CHECK = true;
            DEFAULT = Self::from_raw_unchecked(0);
            DEBUG_FORMAT = $format;
            DISPLAY_FORMAT = $format;
        }
    )*};
}

ids! {
    /// A function of a program.
    Func "f{}";
    /// A block of a function.
    Block "b{}";
    /// An instruction of a function.
    Inst "i{}";
    /// A variable of a function.
    Var "v{}";
}
