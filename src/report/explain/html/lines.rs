//! Target code, line by line beside the source that it stands for.

use super::chart;
use super::drawing::{ROWS, left_out};
use super::listing::{Line, Lines};
use super::occupancy::Occupancy;
use crate::code::{Edit, Step};
use crate::ir::{Inst, Op, Operand, Var};
use crate::report::explain::parts::Parts;
use crate::report::explain::phrase::Phrase;
use maud::{Markup, html};
use std::ops::Range;

const WIDTH: usize = 40;

pub fn draw(parts: Parts) -> Option<Markup> {
    let lines = Lines::of(parts)?;
    let occupancy = (lines.all.len() <= ROWS).then(|| Occupancy::of(&lines)).flatten();
    let chart = occupancy.as_ref().and_then(|it| chart::draw(&lines, it));
    let is_guilty = lines.guilty_blocks();
    let rows = lines
        .blocks
        .iter()
        .enumerate()
        .flat_map(|(block, rows)| rows.clone().map(move |row| (block, row)));
    Some(html! {
        div.scroll { div.beside {
            table.code {
                tr { th { "source" } th { "target code" } }
                @for (block, row) in rows.take(ROWS) {
                    @let (line, blame) = (lines.all[row], lines.blame(block, row));
                    @let (source, target) = lines.texts(block, row, occupancy.as_ref());
                    @let is_added = matches!(line, Line::Step(_) | Line::Jump) && source.0.is_empty();
                    tr.label[line == Line::Label].added[is_added].guilty[is_guilty[block]].blamed[blame.is_some()] {
                        (cell(source, None)) (cell(target, blame))
                    }
                }
            }
            @if let Some(chart) = &chart { div { (chart) } }
        } }
        @if lines.all.len() > ROWS {
            (left_out(format!("all but the first {ROWS} of {} lines; the text has them", lines.all.len())))
        }
        @if chart.is_none() { (left_out("the chart of locations")) }
    })
}

fn cell(text: Phrase, blame: Option<&str>) -> Markup {
    let whole = (text.width() > WIDTH).then(|| text.to_string());
    html! { td title=[whole] { (text.clipped(WIDTH)) @if let Some(blame) = blame { " " mark { (blame) } } } }
}

impl<'a> Lines<'a> {
    /// Dropped lines come before the moves around them, so a move is known by its value's new name.
    fn of(parts: Parts<'a>) -> Option<Self> {
        let (source, code) = (parts.source, parts.code?);
        let listing = &parts.workings.target.as_ref()?.listing;
        let origin_of = |step: usize| match code.steps[step] {
            Step::Inst { origin, .. } => Some(origin),
            _ => None,
        };
        let mut is_kept = vec![false; source.inst_count()];
        (0..code.steps.len()).filter_map(origin_of).for_each(|it| is_kept[it.index()] = true);
        let (mut all, mut blocks) = (Vec::new(), Vec::new());
        let mut add_dropped = |all: &mut Vec<Line>, mut inst: Inst| {
            while is_kept.get(inst.index()) == Some(&false) && !source.op(inst).must_run() {
                is_kept[inst.index()] = true;
                all.push(Line::Dropped(inst));
                inst += 1;
            }
        };
        for (block, data) in code.blocks.iter().enumerate() {
            let start = all.len();
            if !listing.functions[parts.func.index()].labels[block].is_empty() {
                all.push(Line::Label);
            }
            data.origin.inspect(|&origin| add_dropped(&mut all, source.first_inst(origin)));
            for step in code.step_ids(block) {
                all.push(Line::Step(step));
                if let Some(inst) = origin_of(step).filter(|&it| !source.op(it).is_terminator()) {
                    add_dropped(&mut all, inst + 1);
                }
            }
            all.extend(data.origin.is_none().then_some(Line::Jump));
            blocks.push(start..all.len());
        }
        Some(Self { parts, code, all, blocks, listing })
    }

    /// A row's source and its target code.
    fn texts(
        &self,
        block: usize,
        row: usize,
        occupancy: Option<&Occupancy>,
    ) -> (Phrase<'a>, Phrase<'a>) {
        let Parts { func, source, .. } = self.parts;
        let listed = &self.listing.functions[func.index()];
        let text =
            |span: &Range<usize>| self.listing.text[span.clone()].trim_end_matches([';', ' ', '{']);
        let of_source = |inst| {
            Phrase::inst(self.parts.printer(source), (func, source.block_of(inst), inst), Some)
        };
        let step = match self.all[row] {
            Line::Label => {
                let label = Phrase::plain(format!(".{}:", listed.labels[block]));
                let is_source = self.code.blocks[block].origin.is_some();
                return (if is_source { label.clone() } else { Phrase::default() }, label);
            }
            Line::Dropped(inst) if source.op(inst) == Op::Undef => {
                return (of_source(inst), Phrase::default());
            }
            Line::Dropped(inst) => return (of_source(inst), Phrase::plain("–")),
            Line::Jump => {
                return (Phrase::default(), Phrase::plain(text(&listed.block_ends[block])));
            }
            Line::Step(step) => step,
        };
        let statement =
            |defs: &[_], uses: &[_]| Phrase::statement(text(&listed.steps[step]), defs, uses);
        let written = |to| [occupancy.and_then(|it| it.written(row, to))];
        match self.code.steps[step] {
            Step::Inst { origin, .. } => {
                let vars = |operands: &[Operand]| -> Vec<Option<Var>> {
                    operands.iter().map(|it| Some(it.var)).collect()
                };
                (
                    of_source(origin),
                    statement(&vars(source.defs(origin)), &vars(source.uses(origin))),
                )
            }
            Step::Edit(Edit::Move { to, .. }) => {
                (Phrase::default(), statement(&written(to), &written(to)))
            }
            Step::Edit(Edit::Const { to, .. }) | Step::Undef(to) => {
                (Phrase::default(), statement(&written(to), &[]))
            }
        }
    }

    /// For each block of the code, whether it lies on the path to a wrong read.
    fn guilty_blocks(&self) -> Vec<bool> {
        let mut is_guilty = vec![false; self.blocks.len()];
        let Some(guilt) = self.parts.guilt() else { return is_guilty };
        for (block, data) in self.code.blocks.iter().enumerate() {
            let Some(from) = data.origin.filter(|it| guilt.blocks.contains(it)) else { continue };
            is_guilty[block] = true;
            for (&next, &to) in
                self.code.successors(block).iter().zip(self.parts.source.successors(from))
            {
                is_guilty[next as usize] |= guilt.edges.contains(&(from, to));
            }
        }
        is_guilty
    }

    /// A row's part in the failure.
    fn blame(&self, block: usize, row: usize) -> Option<&'static str> {
        let guilt = self.parts.guilt()?;
        let as_step = guilt.steps.iter().find(|it| self.all[row] == Line::Step(it.0)).copied();
        let as_end =
            guilt.block_end.filter(|it| it.0 == block && row + 1 == self.blocks[block].end);
        as_step.or(as_end).map(|it| it.1)
    }
}
