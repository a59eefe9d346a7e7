//! An explanation as aligned text.

use super::grid::Grid;
use super::parts::Sizes;
use super::{Explanation, FunctionView, Renaming};
use crate::fixture::one_line;
use crate::report::{Table, cost_text};
use std::fmt::{self, Display, Formatter};

fn section(f: &mut Formatter, title: &str, body: &str) -> fmt::Result {
    writeln!(f, "\n{title}")?;
    body.lines().try_for_each(|line| writeln!(f, "  {line}"))
}

fn grid(f: &mut Formatter, Grid { title, headings, rows }: Grid) -> fmt::Result {
    let (mut table, mut rows) = (Table::default(), rows.peekable());
    if rows.peek().is_none() {
        table.row(["none"]);
    } else if !headings.is_empty() {
        table.row(headings.iter().copied());
    }
    rows.for_each(|row| table.row(row.iter().map(ToString::to_string)));
    section(f, title, &table.to_string())
}

impl Display for Sizes {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { source, split, target } = self;
        write!(f, "{source} in the source, {split} after splitting, {target} in target code")
    }
}

impl Display for Renaming<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.grids().into_iter().try_for_each(|it| grid(f, it))
    }
}

impl Display for FunctionView<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "\n== @{} ==", self.name)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))?;
        grid(f, self.liveness_grid())?;
        self.renaming.fmt(f)?;
        let graphs = [self.interference_grid(), self.coalesced_grid()];
        graphs.into_iter().flatten().try_for_each(|it| grid(f, it))?;
        self.target_code.iter().try_for_each(|code| section(f, "target code", code))?;
        writeln!(f, "\ninstructions  {}\nstatic        {}", self.size, cost_text(self.static_cost))
    }
}

impl Display for Explanation<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}", one_line(&self.settings()))?;
        self.functions.iter().try_for_each(|function| function.fmt(f))?;
        let mut table = Table::default();
        table.row(["instructions".to_string(), self.size.to_string()]);
        table.row(["static".to_string(), cost_text(self.static_cost)]);
        self.executed.into_iter().for_each(|it| table.row(["executed".to_string(), cost_text(it)]));
        write!(f, "\n== the whole program ==\n\n{table}")?;
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))
    }
}
