//! The extensions of Bril that are not read. Their words are no misspellings, and get no suggestion.

const SPECULATION: &str = "speculation extension";
const STRUCTS: &str = "struct extension";

const OPERATIONS: [(&str, &str); 6] = [
    ("speculate", SPECULATION),
    ("commit", SPECULATION),
    ("guard", SPECULATION),
    ("phi", "old SSA extension (the present one has `set` and `get`)"),
    ("getmbr", STRUCTS),
    ("isnull", STRUCTS),
];

fn message(word: &str, extension: &str) -> String {
    format!("`{word}` is unsupported: it belongs to Bril's {extension}")
}

pub fn operation(name: &str) -> Option<String> {
    OPERATIONS.iter().find(|row| row.0 == name).map(|(_, extension)| message(name, extension))
}

pub fn type_name(name: &str) -> Option<String> {
    (name == "any").then(|| message(name, "extension for dynamic types"))
}

/// `keyword` is what declares a struct.
pub fn structs(keyword: &str) -> String {
    message(keyword, STRUCTS)
}
