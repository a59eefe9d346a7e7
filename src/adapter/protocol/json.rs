//! Writes and reads the bulk of a line straight from and into the harness's arrays.
//!
//! Through derived structs, the JSON of a function takes longer than its allocation. So brackets,
//! plain words and small numbers are handled here, and every other value by `serde_json`.

use crate::target::Loc;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::borrow::Cow;

pub struct Line(pub Vec<u8>);

impl Line {
    /// The text needs no escapes.
    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    pub fn value(&mut self, value: impl Serialize) -> &mut Self {
        serde_json::to_writer(&mut self.0, &value).expect("a message has only strings as keys");
        self
    }

    #[inline]
    pub fn number(&mut self, number: usize) -> &mut Self {
        match number {
            0..10 => self.0.push(b'0' + number as u8),
            10..100 => {
                self.0.extend_from_slice(&[number / 10, number % 10].map(|it| b'0' + it as u8))
            }
            _ => _ = self.value(number),
        }
        self
    }

    /// A location as `"R2"` or `"S7"`, whatever the machine calls it.
    #[inline]
    pub fn place(&mut self, loc: Loc) -> &mut Self {
        match (loc.reg(), loc.slot_index()) {
            (Some(reg), _) => self.text("\"R").number(reg.index()).text("\""),
            (_, Some(slot)) => self.text("\"S").number(slot).text("\""),
            _ => self.text("null"),
        }
    }

    /// A constant goes as a string, since many languages round a large number.
    pub fn bits(&mut self, bits: u64) -> &mut Self {
        self.text(",\"bits\":\"").value(bits).text("\"")
    }

    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        self.text("[");
        for item in items {
            write(self, item).text(",");
        }
        self.0.pop_if(|last| *last == b',');
        self.text("]")
    }
}

/// What is wrong with a line. It is boxed so that a success fits in registers.
pub type Parsed<T = ()> = Result<T, Box<Complaint>>;
pub struct Complaint(String);

pub struct Reader<'a> {
    line: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    /// Reads a line that holds one value, and nothing else.
    pub fn all<T>(line: &'a [u8], read: impl FnOnce(&mut Self) -> Parsed<T>) -> Result<T, String> {
        str::from_utf8(line).map_err(|error| error.to_string())?;
        let mut reader = Self { line, at: 0 };
        let value = read(&mut reader).map_err(|complaint| complaint.0)?;
        match reader.peek() {
            None => Ok(value),
            Some(_) => Err(reader.error("expected the end of the line").0),
        }
    }

    #[cold]
    pub fn error(&self, problem: impl std::fmt::Display) -> Box<Complaint> {
        Box::new(Complaint(format!("{problem}, at column {}", self.at + 1)))
    }

    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.line.get(self.at)? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.line.get(self.at) == Some(&byte) || self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Parsed {
        if self.eat(byte) {
            Ok(())
        } else {
            Err(self.error(format_args!("expected `{}`", byte as char)))
        }
    }

    /// Passes over a `null`, if one is next.
    #[inline]
    pub fn null(&mut self) -> bool {
        let is_next = self.peek() == Some(b'n') && self.line[self.at..].starts_with(b"null");
        self.at += 4 * usize::from(is_next);
        is_next
    }

    #[inline(never)]
    pub fn value<T: DeserializeOwned>(&mut self) -> Parsed<T> {
        let mut values = serde_json::Deserializer::from_slice(&self.line[self.at..]).into_iter();
        let value = values.next().ok_or_else(|| self.error("expected a value"))?;
        let value = value.map_err(|error| {
            let message = error.to_string();
            self.at += error.column().saturating_sub(1);
            self.error(message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem))
        })?;
        self.at += values.byte_offset();
        Ok(value)
    }

    #[inline]
    pub fn number(&mut self) -> Parsed<u32> {
        self.peek();
        let digit = |byte: u8| u32::from(byte - b'0');
        let (number, length) = match self.line[self.at..] {
            [ones @ b'0'..=b'9', b',', ..] => (digit(ones), 1),
            [tens @ b'1'..=b'9', ones @ b'0'..=b'9', b',', ..] => {
                (10 * digit(tens) + digit(ones), 2)
            }
            _ => return self.value(),
        };
        self.at += length;
        Ok(number)
    }

    #[inline]
    fn string(&mut self) -> Parsed<Cow<'a, [u8]>> {
        if self.peek() == Some(b'"') {
            let rest = &self.line[self.at + 1..];
            let length = rest.iter().position(|&byte| matches!(byte, b'"' | b'\\' | ..b' '));
            if let Some(length) = length.filter(|&length| rest[length] == b'"') {
                self.at += length + 2;
                return Ok(rest[..length].into());
            }
        }
        self.value::<String>().map(|text| text.into_bytes().into())
    }

    /// A string that `parse` knows.
    #[inline]
    pub fn word<T>(&mut self, expected: &str, parse: impl FnOnce(&[u8]) -> Option<T>) -> Parsed<T> {
        let word = self.string()?;
        parse(&word).ok_or_else(|| self.unexpected(&word, expected))
    }

    #[cold]
    pub fn unexpected(&self, word: &[u8], expected: &str) -> Box<Complaint> {
        self.error(format_args!("expected {expected}, not `{}`", String::from_utf8_lossy(word)))
    }

    pub fn bits(&mut self) -> Parsed<u64> {
        self.word("64 unsigned bits, as a decimal string", decimal)
    }

    #[inline]
    fn items(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Parsed,
    ) -> Parsed {
        self.expect(open)?;
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.expect(close);
            }
        }
    }

    #[inline]
    pub fn list(&mut self, item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        self.items(*b"[]", item)
    }

    /// `field` reads the value of each key. One whose value is `null` counts as absent.
    #[inline]
    pub fn object(&mut self, mut field: impl FnMut(&mut Self, &[u8]) -> Parsed) -> Parsed {
        self.items(*b"{}", |reader| {
            let key = reader.string()?;
            reader.expect(b':')?;
            if reader.null() { Ok(()) } else { field(reader, &key) }
        })
    }
}

/// The number that a word of digits spells.
#[inline]
pub fn decimal<T: TryFrom<u64>>(digits: &[u8]) -> Option<T> {
    let add = |sum: u64, digit: &u8| {
        sum.checked_mul(10)?.checked_add(digit.is_ascii_digit().then(|| digit - b'0')?.into())
    };
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())?.try_into().ok()
}
