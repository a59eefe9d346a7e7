//! The measures and colours that all figures share.

use crate::ir::Var;
use maud::{Markup, Render, html};

/// The most rows of one table or listing.
pub const ROWS: usize = 2000;

/// The most characters of one cell.
pub const CELL_WIDTH: usize = 400;

/// The width in pixels of a character in a drawing, at the size that the style sheet sets.
pub const CHARACTER: f32 = 7.25;

pub fn left_out(what: impl Render) -> Markup {
    html! { p.note { "Left out for size: " (what) "." } }
}

/// The class that gives a variable its colour.
pub fn hue(var: Var) -> String {
    format!("h{}", var.index() % 12)
}
