//! JSON's structure, read in place.

use std::borrow::Cow;

use super::MAX_DEPTH;
use super::number::Decimal;
use crate::{Parameter, ProtocolError};

pub(super) type Result<T> = std::result::Result<T, ProtocolError>;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();
        Self { text, at: if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 } }
    }

    /// What is left, from the start of the next token.
    #[inline]
    pub(super) fn rest(&mut self) -> &'a [u8] {
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = self.text.get(self.at) {
            self.at += 1;
        }
        self.text.get(self.at..).unwrap_or_default()
    }

    #[inline]
    pub(super) fn advance(&mut self, bytes: usize) {
        self.at += bytes;
    }

    #[inline]
    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token.as_bytes());
        if found {
            self.at += token.len();
        }
        found
    }

    #[cold]
    pub(super) fn expected(&mut self, expected: impl Into<String>) -> ProtocolError {
        let rest = self.rest();
        let token = rest.iter().skip(1).take(39).take_while(|byte| !b",:]} \r\n".contains(byte)).count() + 1;
        let found = match rest.get(..token) {
            Some(token) => format!("`{}`", String::from_utf8_lossy(token).replace(char::is_control, "\u{FFFD}")),
            None => "the end of the text".to_owned(),
        };
        ProtocolError::Json { offset: self.at, expected: expected.into(), found }
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { Err(self.expected("the end of the JSON")) }
    }

    /// Calls `element` at the start of each element of a list. `what` describes the list for errors.
    #[inline]
    pub(super) fn list(&mut self, what: &str, element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.delimited(["[", "]"], what, element)
    }

    /// Calls `member` with each key of an object, at the start of its value.
    pub(super) fn object(&mut self, what: &str, mut member: impl FnMut(&mut Self, &str) -> Result<()>) -> Result<()> {
        self.delimited(["{", "}"], what, |cursor| {
            let key = cursor.string("a key in double quotes")?;
            if cursor.eat(":") { member(cursor, &key) } else { Err(cursor.expected("`:`")) }
        })
    }

    #[inline(always)]
    fn delimited(
        &mut self,
        [open, close]: [&str; 2],
        what: &str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !self.eat(open) {
            return Err(self.expected(what));
        }
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(",") {
                return if self.eat(close) { Ok(()) } else { Err(self.expected(format!("`,` or `{close}`"))) };
            }
        }
    }

    pub(super) fn string(&mut self, what: &str) -> Result<Cow<'a, str>> {
        let rest = self.rest();
        if rest.first() != Some(&b'"') {
            return Err(self.expected(what));
        }
        let (mut end, mut plain) = (1, true);
        loop {
            match rest.get(end) {
                Some(b'"') => break,
                Some(b'\\') => (end, plain) = (end + 2, false),
                Some(0x20..) => end += 1,
                _ => return Err(self.expected("a string that is closed, with control characters escaped")),
            }
        }
        let text = if plain {
            str::from_utf8(&rest[1..end]).ok().map(Cow::Borrowed)
        } else {
            serde_json::from_slice(&rest[..=end]).ok().map(Cow::Owned)
        };
        let text = text.ok_or_else(|| self.expected("a string of valid UTF-8 and escapes"))?;
        self.at += end + 1;
        Ok(text)
    }

    /// `None`, without moving, where the value is not a string, a number in range or a boolean.
    pub(super) fn scalar(&mut self) -> Result<Option<Parameter>> {
        let rest = self.rest();
        if rest.first() == Some(&b'"') {
            return Ok(Some(self.string("a string")?.into_owned().into()));
        }
        if let Some(value) = self.boolean() {
            return Ok(Some(value.into()));
        }
        let Some(number) = Decimal::scan(rest) else { return Ok(self.non_finite().map(Parameter::Float)) };
        let integer = number.to_integer().map(Parameter::Int).or_else(|| number.to_integer().map(Parameter::Uint));
        let value = integer.or_else(|| Some(number.to_f64()).filter(|value| value.is_finite()).map(Parameter::Float));
        Ok(value.inspect(|_| self.at += number.len()))
    }

    #[inline]
    pub(super) fn boolean(&mut self) -> Option<bool> {
        [("true", true), ("false", false)].into_iter().find(|(word, _)| self.eat(word)).map(|(_, value)| value)
    }

    #[cold]
    pub(super) fn non_finite(&mut self) -> Option<f64> {
        let words = [("NaN", f64::NAN), ("Infinity", f64::INFINITY), ("-Infinity", f64::NEG_INFINITY)];
        words.into_iter().find(|(word, _)| self.eat(word)).map(|(_, value)| value)
    }

    pub(super) fn skip_value(&mut self) -> Result<()> {
        self.skip_nested(MAX_DEPTH)
    }

    fn skip_nested(&mut self, depth_left: usize) -> Result<()> {
        let rest = self.rest();
        match rest.first() {
            Some(b'[' | b'{') if depth_left == 0 => {
                Err(self.expected(format!("at most {MAX_DEPTH} levels of nesting")))
            }
            Some(b'[') => self.list("a list", |cursor| cursor.skip_nested(depth_left - 1)),
            Some(b'{') => self.object("an object", |cursor, _| cursor.skip_nested(depth_left - 1)),
            Some(b'"') => self.string("a string").map(drop),
            _ => match Decimal::scan(rest) {
                Some(number) => {
                    self.at += number.len();
                    Ok(())
                }
                None if self.eat("null") || self.boolean().is_some() || self.non_finite().is_some() => Ok(()),
                None => Err(self.expected("a value")),
            },
        }
    }
}
