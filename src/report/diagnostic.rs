//! Messages that point into a text, in the style of a compiler's errors.

use crate::fixture::one_line;
use crate::text::TextError;
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::ops::Range;

/// Renders with colours, which the command line's streams drop where they are not wanted.
#[derive(Clone, Debug, Default)]
pub struct Diagnostic {
    /// Shown as `error[id]`.
    pub id: Option<String>,
    pub title: String,
    /// What the marks point into, and its name.
    pub text: String,
    pub origin: String,
    /// The first is the main one.
    pub marks: Vec<(Range<usize>, String)>,
    pub notes: Vec<String>,
}

/// A text of at most this many lines is shown whole.
const UNFOLDED_LINES: usize = 30;

impl Diagnostic {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn in_text(error: TextError, text: &str, origin: impl std::fmt::Display) -> Self {
        Self {
            text: text.into(),
            origin: origin.to_string(),
            marks: vec![(error.span, String::new())],
            ..Self::new(error.message)
        }
    }

    pub fn render(&self, has_colours: bool) -> String {
        let mut title = Level::ERROR.primary_title(&self.title);
        if let Some(id) = &self.id {
            title = title.id(id);
        }
        let mut group = Group::with_title(title);
        if !self.marks.is_empty() {
            let kinds = [AnnotationKind::Primary]
                .into_iter()
                .chain(std::iter::repeat(AnnotationKind::Context));
            let marks = kinds.zip(&self.marks).map(|(kind, (span, label))| {
                kind.span(span.clone()).label(Some(label).filter(|label| !label.is_empty()))
            });
            let is_folded = self.id.is_none() || self.text.lines().nth(UNFOLDED_LINES).is_some();
            group = group.element(
                Snippet::source(&self.text)
                    .path(one_line(&self.origin))
                    .fold(is_folded)
                    .annotations(marks),
            );
        }
        let notes = self.notes.iter().map(|note| {
            Level::NOTE.message(note.lines().map(one_line).collect::<Vec<_>>().join("\n"))
        });
        let renderer = if has_colours { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group.elements(notes)])
    }
}
