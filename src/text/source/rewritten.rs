//! Text that was put together from other texts, and remembers where each piece came from.

use std::ops::Range;

/// Bytes of one of a program's files.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: usize,
    pub span: Range<usize>,
}

struct Piece {
    start: usize,
    origin: Place,
    /// Whether it is a copy, so that a part of it stands for the same part of its origin.
    is_verbatim: bool,
}

#[derive(Default)]
pub struct Rewritten {
    pub text: String,
    pieces: Vec<Piece>,
}

impl Rewritten {
    /// Appends text that stands for all of `origin`.
    pub fn write(&mut self, text: &str, origin: Place) {
        self.pieces.push(Piece { start: self.text.len(), origin, is_verbatim: false });
        self.text.push_str(text);
    }

    /// Appends the part `origin` of `text`.
    pub fn copy(&mut self, text: &str, origin: Place) {
        let start = self.text.len();
        self.text.push_str(&text[origin.span.clone()]);
        match self.pieces.last_mut() {
            Some(Piece { origin: last, is_verbatim: true, .. })
                if (last.file, last.span.end) == (origin.file, origin.span.start) =>
            {
                last.span.end = origin.span.end
            }
            _ => self.pieces.push(Piece { start, origin, is_verbatim: true }),
        }
    }

    /// What the piece that holds the byte `at` makes of `span`.
    fn origin_in_piece(&self, at: usize, span: &Range<usize>) -> Option<Place> {
        let index = self.pieces.partition_point(|piece| piece.start <= at).checked_sub(1)?;
        let Piece { start, origin, is_verbatim } = &self.pieces[index];
        let moved =
            |at: usize| (origin.span.start + at.saturating_sub(*start)).min(origin.span.end);
        let span =
            if *is_verbatim { moved(span.start)..moved(span.end) } else { origin.span.clone() };
        Some(Place { file: origin.file, span })
    }

    /// The place that covers the origins of both ends of `span`; `None` if nothing was written.
    pub fn origin(&self, span: &Range<usize>) -> Option<Place> {
        let last = self.origin_in_piece(span.end.saturating_sub(1), span)?;
        let first = self.origin_in_piece(span.start, span)?;
        if span.is_empty() || first.file != last.file {
            return Some(last);
        }
        let span = first.span.start.min(last.span.start)..first.span.end.max(last.span.end);
        Some(Place { span, ..first })
    }
}
