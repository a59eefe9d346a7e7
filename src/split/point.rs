//! Split points, and their text: `a@J`, `a@F:J`, `*@J+2`, `f/a@J`.

use crate::ir::{Block, Func, Function, Inst, Program, Var};
use crate::spelling::unknown;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Site {
    /// The edges into `to`: all of them, or those from one block.
    Edge {
        to: Block,
        from: Option<Block>,
    },
    Before(Inst),
}

/// A boundary for one variable, or for all that are live there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Point {
    pub func: Func,
    pub site: Site,
    pub var: Option<Var>,
}

impl Point {
    /// The entry block is spelled as no label at all, since it need not have one.
    pub fn text(self, program: &Program) -> String {
        let function = &program[self.func];
        let label =
            |block| if block == Function::ENTRY { "".into() } else { function.label(block) };
        let site = match self.site {
            Site::Edge { to, from: None } => label(to).into(),
            Site::Edge { to, from: Some(from) } => format!("{}:{}", label(from), label(to)),
            Site::Before(inst) => {
                let block = function.block_of(inst);
                format!(
                    "{}+{}",
                    label(block),
                    inst.index() - function.first_inst(block).index().max(1)
                )
            }
        };
        format!(
            "{}/{}@{site}",
            program.name(self.func),
            self.var.map_or("*".into(), |var| function.var_name(var))
        )
    }
}

struct Names<'a> {
    func: Func,
    function: &'a Function,
    vars: FxHashMap<String, Var>,
    blocks: FxHashMap<String, Block>,
}

/// Reads points separated by commas or spaces. One that names no function applies to every
/// function that has its variable and its blocks.
pub fn parse_points(text: &str, program: &Program) -> Result<Vec<Point>, String> {
    let names_of = |(func, function): (Func, _)| {
        let function: &Function = function;
        let vars = function.vars().map(|var| (function.var_name(var).into(), var)).collect();
        // Later blocks without a label must not take the empty name from the entry.
        let blocks = function.blocks().map(|block| (function.label(block).into(), block));
        Names {
            func,
            function,
            vars,
            blocks: blocks.chain([(String::new(), Function::ENTRY)]).collect(),
        }
    };
    let all: Vec<Names> = program.functions().map(names_of).collect();
    let ids: FxHashMap<String, usize> =
        all.iter().map(|names| (program.name(names.func).into(), names.func.index())).collect();
    let mut points = Vec::new();
    for word in text.split([',', ' ', '\t']).filter(|word| !word.is_empty()) {
        let (scope, rest) = match word.split_once('/') {
            None => (&all[..], word),
            Some((name, rest)) => match ids.get(name.trim_start_matches('@')) {
                Some(&id) => (&all[id..=id], rest),
                None => return Err(unknown("function", name, ids.keys().map(String::as_str))),
            },
        };
        let (var, site) = rest
            .split_once('@')
            .ok_or_else(|| format!("`{word}` is not a split point, such as `a@J`"))?;
        let (found, failures): (Vec<_>, Vec<_>) =
            scope.iter().map(|names| names.point(var, site)).partition(Result::is_ok);
        if found.is_empty() {
            let nearest_miss = failures
                .into_iter()
                .filter_map(Result::err)
                .max_by_key(|(progress, message)| (*progress, message.len()));
            return Err(format!("in `{word}`: {}", nearest_miss.unwrap_or_default().1));
        }
        points.extend(found.into_iter().flatten());
    }
    points.sort_unstable();
    points.dedup();
    Ok(points)
}

impl Names<'_> {
    /// An error says how far the match got, so that the function that fits best can explain.
    fn point(&self, var: &str, site: &str) -> Result<Point, (u8, String)> {
        let block = |label: &str| {
            let found =
                self.blocks.get(label).or_else(|| self.blocks.get(label.strip_prefix('.')?));
            found.copied().ok_or_else(|| {
                (
                    0,
                    unknown(
                        "label",
                        label,
                        self.blocks.keys().map(String::as_str).filter(|known| !known.is_empty()),
                    ),
                )
            })
        };
        let site = if let Some((label, offset)) =
            site.rsplit_once('+').filter(|_| !self.blocks.contains_key(site))
        {
            let mut insts =
                self.function.insts(block(label)?).filter(|&inst| inst != Function::PROLOGUE);
            let inst = offset.parse().ok().and_then(|offset| insts.nth(offset));
            Site::Before(inst.ok_or_else(|| {
                (1, format!("the block has no instruction {offset}, counted from 0"))
            })?)
        } else if let Some((from, to)) = site.split_once(':') {
            let (from, to) = (block(from)?, block(to)?);
            if !self.function.successors(from).contains(&to) {
                return Err((1, "no edge joins these blocks".into()));
            }
            Site::Edge { to, from: Some(from) }
        } else {
            match block(site)? {
                Function::ENTRY => Site::Before(Function::PROLOGUE + 1),
                to => Site::Edge { to, from: None },
            }
        };
        let known = || self.vars.keys().map(String::as_str);
        let var = (var != "*").then(|| {
            self.vars.get(var).copied().ok_or_else(|| (1, unknown("variable", var, known())))
        });
        Ok(Point { func: self.func, site, var: var.transpose()? })
    }
}
