//! Answers as text.

use crate::answer::{Culprit, Error, Fault, Limit, Side, Site, Unsupported, Write, Wrong};
use crate::defect::Defect;
use crate::function::Kind;
use crate::location::Location;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

/// Of a longer path, only this many blocks are printed at each end.
const PATH_ENDS: usize = 12;

/// A compiler's own names, for [`Error::describe`]. They are asked for only there.
pub trait Names {
    /// Names a location, spelled as the caller stated it.
    fn location(&self, location: Location) -> String {
        location.to_string()
    }

    /// Names a block.
    fn block(&self, side: Side, number: u32) -> String {
        let _ = side;
        format!("block {number}")
    }

    /// Names a statement, without its block.
    fn statement(&self, site: Site) -> String {
        format!("statement {} ({:?})", site.tag, site.kind).to_lowercase()
    }
}

struct Numbers;

impl Names for Numbers {}

impl Error {
    /// The answer in words. `Display` gives the same with numbers for names.
    pub fn describe(&self, names: &dyn Names) -> String {
        match self {
            Self::Wrong(wrong) => Words(names).wrong(wrong),
            Self::Unsupported(why) => format!("unsupported: {}", Words(names).unsupported(*why)),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.describe(&Numbers))
    }
}

impl core::error::Error for Error {}

struct Words<'a>(&'a dyn Names);

impl Words<'_> {
    fn site(&self, site: Site) -> String {
        let block = self.0.block(site.side, site.block);
        match site.kind {
            Kind::Block => format!("the start of {block}"),
            Kind::Stop => format!("the end of {block}"),
            _ => format!("{} in {block}", self.0.statement(site)),
        }
    }

    fn wrong(&self, wrong: &Wrong) -> String {
        let name = |&block: &u32| self.0.block(Side::After, block);
        let blocks = &wrong.path.blocks;
        let mut path: Vec<String> = match blocks.len().checked_sub(2 * PATH_ENDS) {
            Some(hidden @ 2..) => (blocks[..PATH_ENDS].iter().map(name))
                .chain([format!("({hidden} more)")])
                .chain(blocks[PATH_ENDS + hidden..].iter().map(name))
                .collect(),
            _ => blocks.iter().map(name).collect(),
        };
        path.extend(wrong.path.is_cut_short.then(|| "...".into()));
        format!(
            "{} {}\n  path: {}",
            self.site(wrong.at),
            self.fault(wrong.fault),
            path.join(" -> ")
        )
    }

    fn fault(&self, fault: Fault) -> String {
        let name = |location| self.0.location(location);
        match fault {
            Fault::Value { lane, location, variable, culprit, .. } => {
                let place = if lane == 0 { String::new() } else { format!(" in lane {lane}") };
                let cause = match culprit {
                    Culprit::Overwrote(write) => format!("{}, destroying it", self.write(write)),
                    Culprit::Wrote(write) => {
                        format!("the value is never brought there; {} instead", self.write(write))
                    }
                    Culprit::Unwritten => "nothing writes there on this path".into(),
                    Culprit::Untraced => "too far back to trace".into(),
                };
                let (location, variable) = (name(location), name(variable));
                format!("reads {location}, which does not hold {variable}{place}\n  cause: {cause}")
            }
            Fault::Changed { expected } => {
                format!("does not match {} from before allocation", self.site(expected))
            }
            Fault::Misplaced { operand, location } => {
                format!(
                    "has operand {operand} in {}, which its list or its tie does not permit",
                    name(location)
                )
            }
            Fault::Collision { location, other, .. } => {
                format!("has a result in {}, but also writes {}", name(location), name(other))
            }
            Fault::OutsideFrame(slot) => format!("names {}, beyond the frame's end", name(slot)),
            Fault::Misaligned(slot) => format!("names {}, which is not aligned", name(slot)),
            Fault::CodeOnEdge => "takes no code, but has moves or leads to another block".into(),
        }
    }

    fn write(&self, write: Write) -> String {
        let (site, location) = (self.site(write.at), self.0.location(write.location));
        match write.source {
            Some(source) => format!("{site} moves {} to {location}", self.0.location(source)),
            None => format!("{site} writes {location}"),
        }
    }

    fn unsupported(&self, unsupported: Unsupported) -> String {
        match unsupported {
            Unsupported::Malformed { at: None, defect } => format!("{defect}"),
            Unsupported::Malformed { at: Some(site), defect } => {
                let side = if site.side == Side::Before { "before" } else { "after" };
                format!("{defect}, at {} {side} allocation", self.site(site))
            }
            Unsupported::Limit(limit) => format!("{limit}"),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Steps(n) => write!(f, "the proof is over the limit of {n} steps"),
            Self::Records(n) => write!(f, "the proof is over the limit of {n} records in memory"),
            Self::Depth(n) => {
                write!(f, "a chain of pure instructions is over the depth limit of {n}")
            }
        }
    }
}

impl fmt::Display for Defect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Layout => "a function must be blocks that each end in a jump or a stop",
            Self::RepeatedBlock => "two blocks have the same number",
            Self::UnknownBlock => "no block has that number",
            Self::StrayEdge => "an edge must follow an opaque instruction",
            Self::Location => "a location has no cells, or is of another machine",
            Self::Widths => "two locations must have the same width",
            Self::OutOfPlace => "the statement cannot have such an operand or constraint",
            Self::UnknownOperand => "there is no such operand",
            Self::Choices => "the machine has no such list of choices for that many operands",
        })
    }
}
