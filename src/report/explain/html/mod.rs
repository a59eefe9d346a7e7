//! An explanation as one page that needs no network.
//!
//! Whatever stands for a variable of the source carries its number in `data-v`, and the page's
//! script marks all that share one. Past a drawing's limit, the page says that it is left out.

mod chart;
mod drawing;
mod flow;
mod layers;
mod lines;
mod listing;
mod occupancy;
mod rings;

use super::grid::Grid;
use super::phrase::Phrase;
use super::{Explanation, FunctionView};
use crate::code::Overhead;
use crate::report::cost_text;
use drawing::{CELL_WIDTH, ROWS, hue, left_out};
use maud::{DOCTYPE, Markup, PreEscaped, Render, html};

/// A whole document, with the style and the script that drawings need.
pub fn document(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · splitcheck" }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { (body) script { (PreEscaped(include_str!("page.js"))) } }
        }
    };
    page.into_string()
}

/// A figure with its caption, in a row of class `figures`.
pub fn figure(caption: &str, value: impl Render) -> Markup {
    html! { div { b { (value) } span { (caption) } } }
}

impl Render for Phrase<'_> {
    fn render(&self) -> Markup {
        html! {
            @for word in &self.0 {
                @match word.var {
                    Some(var) => span class=(hue(var)) data-v=(var.raw()) { (word.text) },
                    None => (word.text),
                }
            }
        }
    }
}

fn table(Grid { headings, mut rows, .. }: Grid) -> Markup {
    let shown: Vec<_> = rows.by_ref().take(ROWS).collect();
    let is_clipped = shown.iter().flatten().any(|cell| cell.width() > CELL_WIDTH);
    html! {
        @if shown.is_empty() { p.quiet { "None." } } @else {
            div.scroll { table {
                @if !headings.is_empty() { tr { @for heading in headings { th { (heading) } } } }
                @for row in shown { tr { @for cell in row { td { (cell.clipped(CELL_WIDTH)) } } } }
            } }
        }
        @if is_clipped { (left_out("the ends of long cells; the text and the JSON have them")) }
        @if rows.next().is_some() {
            (left_out(format!("all but the first {ROWS} rows; the text and the JSON have them")))
        }
    }
}

fn panel(title: &str, body: Markup) -> Markup {
    html! { div.panel { h3 { (title) } (body) } }
}

fn table_panel(grid: Grid) -> Markup {
    panel(grid.title, table(grid))
}

impl Explanation<'_> {
    /// `finding` says why the code is wrong, if it is.
    pub fn page(&self, title: &str, finding: Option<&str>) -> String {
        let size = format!("{} → {} → {}", self.size.source, self.size.split, self.size.target);
        let body = html! {
            header {
                div {
                    h1 { (title) }
                    p.quiet { (self.settings()) }
                    p.quiet { "Point at a value to mark it everywhere. Click to keep the mark." }
                }
                div.figures {
                    (figure("instructions: source → split → target", size))
                    @for kind in Overhead::ALL {
                        @let executed = self.executed.map(|cost| cost.of(kind).to_string());
                        (figure(
                            &format!("{} run, {} static", kind.mnemonic(), self.static_cost.of(kind)),
                            executed.as_deref().unwrap_or("–"),
                        ))
                    }
                }
            }
            @if self.functions.len() > 1 {
                nav { @for view in &self.functions {
                    a href={ "#" (view.parts.func.to_string()) } { "@" (view.name) } " "
                } }
            }
            @for note in &self.notes { p.note { (note) } }
            @if let Some(finding) = finding { pre.diagnostic { (finding) } }
            @for view in &self.functions { div id=(view.parts.func.to_string()) { (view) } }
        };
        document(title, body)
    }

    /// The functions alone, to be part of a larger [`document`].
    pub fn drawings(&self) -> Markup {
        html! { p.quiet { (self.settings()) } @for view in &self.functions { (view) } }
    }
}

impl Render for FunctionView<'_> {
    fn render(&self) -> Markup {
        html! {
            section.function {
                h2 {
                    "@" (self.name)
                    @if self.target_code.is_some() {
                        small { "instructions: " (self.size.to_string()) "; static " (cost_text(self.static_cost)) }
                    }
                }
                @for note in &self.notes { p.note { (note) } }
                div.row.drawings {
                    (panel("control flow", flow::draw(self)))
                    @if let Some(listing) = lines::draw(self.parts) {
                        (panel("source, target code and the location of each value", listing))
                    }
                }
                div.row { @for grid in self.renaming.grids() { (table_panel(grid)) } }
                div.row {
                    @if let Some(graph) = &self.interference {
                        (panel("interference before spilling", rings::draw(graph)))
                    }
                    @if let Some(grid) = self.coalesced_grid() { (table_panel(grid)) }
                }
                div.row { (table_panel(self.liveness_grid())) }
            }
        }
    }
}
