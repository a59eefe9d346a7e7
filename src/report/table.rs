//! Rows of text in aligned columns.

use std::fmt;

/// A longer cell runs on, and does not widen its column for all other rows.
const WIDEST_COLUMN: usize = 60;

#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut widths = vec![0; self.rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &self.rows {
            let lengths = row.iter().map(|cell| cell.chars().count());
            widths
                .iter_mut()
                .zip(lengths)
                .filter(|(_, length)| *length <= WIDEST_COLUMN)
                .for_each(|(width, length)| *width = length.max(*width));
        }
        self.rows.iter().try_for_each(|row| {
            let line: String =
                row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  ")).collect();
            writeln!(f, "{}", line.trim_end())
        })
    }
}
