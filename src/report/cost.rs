//! What allocation added, by mnemonic.

use crate::code::{Cost, Overhead};
use serde_json::Value;

pub fn cost_text(cost: Cost) -> String {
    Overhead::ALL.map(|kind| format!("{} {}", cost.of(kind), kind.mnemonic())).join(", ")
}

pub fn cost_json(cost: Cost) -> Value {
    Overhead::ALL.iter().map(|&kind| (kind.mnemonic(), cost.of(kind))).collect()
}
