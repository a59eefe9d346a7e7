//! The chart beside target code: a column for each location, and a bar while a value is in it.

use super::drawing::{CHARACTER, hue};
use super::listing::{Line, Lines};
use super::occupancy::Occupancy;
use crate::code::{Edit, Step};
use crate::ir::Var;
use crate::report::explain::phrase::{Phrase, Word};
use crate::target::Loc;
use maud::{Markup, html};
use std::collections::BTreeMap;

const MOST_COLUMNS: usize = 200;
/// Half the height in pixels that the style sheet gives a line of code.
const HALF: usize = 10;
const LONGEST_NAME: usize = 7;
/// A long bar repeats its name after this many half lines.
const NAME_EVERY: usize = 40;

/// The variables that one location holds over some half lines.
struct Bar {
    vars: Vec<Var>,
    start: usize,
    end: usize,
}

fn bars(occupancy: &Occupancy) -> BTreeMap<Loc, Vec<Bar>> {
    let mut columns: BTreeMap<Loc, Vec<Bar>> = BTreeMap::new();
    for (half, goals) in occupancy.halves.iter().enumerate() {
        for together in goals.chunk_by(|a, b| a.0 == b.0) {
            let vars: Vec<Var> = together.iter().map(|goal| goal.1).collect();
            let column = columns.entry(together[0].0).or_default();
            match column.last_mut() {
                Some(bar) if bar.end == half && bar.vars == vars => bar.end += 1,
                _ => column.push(Bar { vars, start: half, end: half + 1 }),
            }
        }
    }
    columns
}

/// `None` if it would be too wide.
pub fn draw(lines: &Lines, occupancy: &Occupancy) -> Option<Markup> {
    let (source, machine) = (lines.parts.source, &lines.parts.case.machine);
    let columns = Some(bars(occupancy)).filter(|columns| columns.len() <= MOST_COLUMNS)?;
    let name = |bar: &Bar| {
        Phrase::list(&bar.vars.iter().map(|&var| Word::of(source, var)).collect::<Vec<_>>(), " ")
    };
    let longest = columns.values().flatten().map(|bar| name(bar).width()).max().unwrap_or(0);
    let pitch = (longest.clamp(3, LONGEST_NAME) as f32 * CHARACTER / 2.0) as usize * 2 + 14;
    let middles: BTreeMap<Loc, usize> =
        columns.keys().zip(0..).map(|(&loc, column)| (loc, column * pitch + pitch / 2)).collect();
    let y = |half: usize| half * HALF;
    let height = y(occupancy.halves.len());
    let moves = lines.all.iter().enumerate().filter_map(|(row, &line)| {
        let Line::Step(step) = line else { return None };
        let Step::Edit(Edit::Move { to, from }) = lines.code.steps[step] else { return None };
        Some((
            y(2 * row + 1),
            *middles.get(&from)?,
            *middles.get(&to)?,
            occupancy.written(row, to)?,
        ))
    });
    Some(html! {
        div.locations {
            @for &loc in columns.keys() { span style={ "width:" (pitch) "px" } { (machine.loc_name(loc)) } }
        }
        svg.chart width=(columns.len() * pitch) height=(height) {
            @for rows in &lines.blocks { path.rule d={ "M0 " (y(2 * rows.start)) ".5H" (columns.len() * pitch) } {} }
            @for (&loc, bars) in &columns {
                @let (x, place) = (middles[&loc], machine.loc_name(loc));
                @if loc.is_slot() { rect.slot x=(x - pitch / 2) width=(pitch) height=(height) {} }
                @for bar in bars {
                    @let numbers: Vec<String> = bar.vars.iter().map(|var| var.raw().to_string()).collect();
                    g class=(hue(bar.vars[0])) data-v=(numbers.join(" ")) {
                        title { (name(bar).to_string()) " in " (place) }
                        rect x=(x + 4 - pitch / 2) y=(y(bar.start) + 1) width=(pitch - 8)
                            height=((bar.end - bar.start) * HALF - 2) rx="4" {}
                        @for half in (bar.start..bar.end - 1).step_by(NAME_EVERY) {
                            text x=(x) y=(y(half) + 14) { (name(bar).clipped(LONGEST_NAME).to_string()) }
                        }
                    }
                }
            }
            @for (y, from, to, var) in moves {
                g class={ "move " (hue(var)) } data-v=(var.raw()) {
                    path d={ "M" (from) " " (y) "H" (to) } {}
                    circle cx=(to) cy=(y) r="2.5" {}
                }
            }
        }
    })
}
