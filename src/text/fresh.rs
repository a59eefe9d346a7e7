//! Names that collide with no other.

use rustc_hash::FxHashMap;

/// Remembers, for each name in use, the next suffix to try, so that finding names stays linear.
pub struct FreshNames(FxHashMap<String, u32>);

impl FreshNames {
    pub fn avoiding(taken: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(taken.into_iter().map(|name| (name.into(), 2)).collect())
    }

    /// `wanted` if it is free, and otherwise `wanted.2`, `wanted.3` and so on.
    pub fn take(&mut self, wanted: String) -> String {
        let mut name = wanted.clone();
        while self.0.contains_key(&name) {
            let suffix = self.0.entry(wanted.clone()).or_insert(2);
            name = format!("{wanted}.{suffix}");
            *suffix += 1;
        }
        self.0.insert(name.clone(), 2);
        name
    }
}

/// A label as part of another name.
pub fn label_stem(label: &str) -> String {
    if label.is_empty() { "entry".into() } else { label.replace(['+', '-'], "_") }
}
