//! The JSON lines that an allocator in another process speaks.
