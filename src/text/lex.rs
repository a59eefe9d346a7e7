//! Cuts program text into tokens.

use super::error::TextError;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or a number.
    Word,
    /// `@name`
    Function,
    /// `.name`
    Label,
    /// `'c'`
    Character,
    /// `"path"`
    Quoted,
    Punctuation,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// The name of a function or a label.
    pub fn without_sigil(&self) -> &'a str {
        &self.text[1..]
    }

    pub fn is_name(&self) -> bool {
        self.kind == Kind::Word && is_name(self.text)
    }

    pub fn error(&self, message: impl Into<String>) -> TextError {
        TextError { message: message.into(), span: self.span() }
    }

    pub fn expected(&self, what: &str) -> TextError {
        match self.kind {
            Kind::End => self.error(format!("expected {what}, but the text ends here")),
            _ => self.error(format!("expected {what}, found `{}`", self.text)),
        }
    }
}

/// The text, with one token of lookahead.
#[derive(Clone)]
pub struct Tokens<'a> {
    text: &'a str,
    pub next: Token<'a>,
    /// Where the last token that was taken ends.
    pub taken_end: usize,
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '%' | '.' | '+' | '-')
}

/// Whether it can follow the sigil of a function or a label.
pub fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_word_character)
}

/// Whether it can name a variable, an operation or a type.
pub fn is_name(text: &str) -> bool {
    is_word(text)
        && !text.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && !text.contains(['+', '-'])
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Result<Self, TextError> {
        Self::starting_at(text, 0)
    }

    pub fn starting_at(text: &'a str, start: usize) -> Result<Self, TextError> {
        let mut tokens =
            Self { text, next: Token { kind: Kind::End, text: "", start }, taken_end: 0 };
        tokens.take()?;
        Ok(tokens)
    }

    pub fn take(&mut self) -> Result<Token<'a>, TextError> {
        self.taken_end = self.next.span().end;
        let mut rest = &self.text[self.taken_end..];
        loop {
            rest =
                rest.trim_start_matches(|blank: char| blank.is_whitespace() || blank == '\u{feff}');
            if !rest.starts_with('#') {
                break;
            }
            rest = &rest[rest.find(['\n', '\r']).unwrap_or(rest.len())..];
        }
        let start = self.text.len() - rest.len();
        let word_end = |from: usize| {
            rest[from..].find(|c| !is_word_character(c)).map_or(rest.len(), |len| from + len)
        };
        let (kind, len) = match rest.chars().next() {
            None => (Kind::End, 0),
            Some('@') if word_end(1) > 1 => (Kind::Function, word_end(1)),
            Some('.') if word_end(1) > 1 => (Kind::Label, word_end(1)),
            Some('\'') if let Some(len) = character_length(rest) => (Kind::Character, len),
            Some('"') if let Some(len) = quoted_length(rest) => (Kind::Quoted, len),
            Some('{' | '}' | '(' | ')' | '[' | ']' | '<' | '>' | ':' | ';' | ',' | '=' | '!') => {
                (Kind::Punctuation, 1)
            }
            Some(first) if first != '.' && is_word_character(first) => (Kind::Word, word_end(0)),
            Some(other) => {
                let message = format!("unexpected character `{}`", other.escape_debug());
                return Err(TextError { message, span: start..start + other.len_utf8() });
            }
        };
        let start = if kind == Kind::End { self.taken_end } else { start };
        Ok(std::mem::replace(&mut self.next, Token { kind, text: &rest[..len], start }))
    }

    /// Takes the next token if it is this punctuation or keyword.
    pub fn accept(&mut self, punctuation: &str) -> Result<bool, TextError> {
        let found = self.next.text == punctuation;
        if found {
            self.take()?;
        }
        Ok(found)
    }

    pub fn expect(&mut self, punctuation: &str) -> Result<(), TextError> {
        if self.accept(punctuation)? {
            Ok(())
        } else {
            Err(self.next.expected(&format!("`{punctuation}`")))
        }
    }

    pub fn name(&mut self, what: &str) -> Result<Token<'a>, TextError> {
        if self.next.is_name() { self.take() } else { Err(self.next.expected(what)) }
    }

    pub fn of_kind(&mut self, kind: Kind, what: &str) -> Result<Token<'a>, TextError> {
        if self.next.kind == kind { self.take() } else { Err(self.next.expected(what)) }
    }

    /// Whether a line ends between `position` and the next token.
    pub fn line_ends_after(&self, position: usize) -> bool {
        self.text[position..self.next.start.max(position)].contains(['\n', '\r'])
    }
}

/// The length of the `"path"` that `text` starts with, if it ends on its line.
fn quoted_length(text: &str) -> Option<usize> {
    let closing = 1 + text[1..].find(['"', '\n', '\r'])?;
    text[closing..].starts_with('"').then_some(closing + 1)
}

/// The length of the literal, such as `'a'` or `'\n'`, that `text` starts with.
fn character_length(text: &str) -> Option<usize> {
    let (closing, _) =
        text.char_indices().skip(2).take(2).find(|&(_, character)| character == '\'')?;
    Some(closing + 1)
}
