//! The grammar of the text format. The schema leads the descent, so mistakes are found in the file's order, whether
//! they are of syntax or of meaning, and nesting can go no deeper than the schema does.

use std::collections::HashMap;
use std::fmt::{Display, Write};
use std::ops::Range;

use super::recovery::past_field;
use super::token::{Token, float_value, integer_value, skip_blank, token};
use crate::ConfigError;
use crate::reflect::Message;
use crate::suggest::did_you_mean;

/// Where each field was written, by a path such as `input[1].dims`.
pub(crate) type Spans = HashMap<String, Range<usize>>;

type Result<T> = std::result::Result<T, ConfigError>;

const MOST_MISTAKES: usize = 20;

pub(crate) struct Reader<'a> {
    source: &'a str,
    /// Always at the start of a token.
    offset: usize,
    path: String,
    spans: Spans,
    /// Those that reading could go on after.
    mistakes: Vec<ConfigError>,
}

struct Lexeme<'a> {
    token: Token<'a>,
    span: Range<usize>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(source: &'a str) -> Self {
        let offset = source.len() - skip_blank(source).len();
        Self { source, offset, path: String::new(), spans: Spans::new(), mistakes: Vec::new() }
    }

    pub(crate) fn document(mut self, message: &mut dyn Message) -> Result<Spans> {
        while self.offset < self.source.len() {
            if let Err(last) = self.field_or_skip(message) {
                self.mistakes.push(last);
                break;
            }
        }
        ConfigError::gather(self.mistakes).map_or(Ok(self.spans), Err)
    }

    /// `{ fields }` or `< fields >`.
    pub(crate) fn message(&mut self, message: &mut dyn Message) -> Result<()> {
        let opening = self.advance()?;
        let closing = match opening.token {
            Token::Symbol('{') => '}',
            Token::Symbol('<') => '>',
            _ => return Err(self.unexpected(&opening, &format!("`{{` to open `{}`", self.field_name()))),
        };
        self.spans.entry(self.path.clone()).or_insert(opening.span.clone());
        while !self.eat(closing) {
            if self.offset == self.source.len() {
                let error = self.error(opening.span, format!("`{}` is never closed", self.field_name()));
                return Err(error.with_help(format!("add `{closing}` where it ends")));
            }
            self.field_or_skip(message)?;
        }
        Ok(())
    }

    /// Notes a faulty field and goes on after it, if it is plain where it ends.
    fn field_or_skip(&mut self, message: &mut dyn Message) -> Result<()> {
        let (start, outer, earlier) = (self.offset, self.path.len(), self.mistakes.len());
        let Err(mistake) = self.field(message) else { return Ok(()) };
        if self.mistakes.len() + 1 >= MOST_MISTAKES {
            return Err(mistake);
        }
        let Some(rest) = past_field(&self.source[start..]) else {
            // After a missing brace, every field seems to be in the wrong place.
            self.mistakes.truncate(earlier + 1);
            return Err(mistake);
        };
        self.mistakes.push(mistake);
        self.offset = self.source.len() - rest.len();
        self.path.truncate(outer);
        Ok(())
    }

    fn field(&mut self, message: &mut dyn Message) -> Result<()> {
        let lexeme = self.advance()?;
        let Token::Word(written) = lexeme.token else { return Err(self.unexpected(&lexeme, "a field name")) };
        let names = message.names();
        let Some(index) = names.iter().position(|name| name.eq_ignore_ascii_case(written)) else {
            let place = if self.path.is_empty() { "a model config".into() } else { format!("`{}`", self.field_name()) };
            let error = self.error(lexeme.span, format!("{place} has no field `{}`", brief(written)));
            return Err(error.with_help(did_you_mean(written, names)));
        };
        let name = names[index];
        if let Some(rival) = message.rival_of(name) {
            return Err(self.error(lexeme.span, format!("`{name}` cannot be set together with `{rival}`")));
        }
        let field = message.fields_mut().swap_remove(index);
        if field.is_set() && !field.is_repeated() {
            return Err(self.error(lexeme.span, format!("`{name}` is given twice")));
        }

        let outer = self.path.len();
        self.path.extend([if outer == 0 { "" } else { "." }, name]);
        self.spans.entry(self.path.clone()).or_insert(lexeme.span);
        if !self.eat(':') && !field.holds_messages() {
            let found = self.advance()?;
            return Err(self.unexpected(&found, &format!("`:` after `{name}`")));
        }
        field.read_text(self)?;
        self.path.truncate(outer);
        _ = self.eat(';') || self.eat(',');
        Ok(())
    }

    /// One element or a `[list]` of them. `first_index` is how many the field has already.
    pub(crate) fn elements(
        &mut self,
        first_index: usize,
        element: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let listed = self.eat('[');
        if listed && self.eat(']') {
            return Ok(());
        }
        let outer = self.path.len();
        for index in first_index.. {
            _ = write!(self.path, "[{index}]");
            element(self)?;
            self.path.truncate(outer);
            if !listed || self.eat(']') {
                break;
            }
            if !self.eat(',') {
                let found = self.advance()?;
                return Err(self.unexpected(&found, &format!("`,` or `]` in the list `{}`", self.field_name())));
            }
            if self.source[self.offset..].starts_with(']') {
                let error = self.error(self.offset..self.offset + 1, "a list cannot end with a comma".into());
                return Err(error.with_help("remove the comma before `]`".to_owned()));
            }
        }
        Ok(())
    }

    /// Lets the map entry just read be found by its key: `parameters["name"]`.
    pub(crate) fn name_entry(&mut self, key: &dyn Display) {
        if let (Some(span), Some((map, _))) = (self.spans.get(&self.path), self.path.rsplit_once('[')) {
            self.spans.insert(format!("{map}[{:?}]", key.to_string()), span.clone());
        }
    }

    pub(crate) fn integer<T: TryFrom<i128>>(&mut self, range: &str) -> Result<T> {
        let (negative, lexeme) = self.signed()?;
        let magnitude = if let Token::Number(text) = lexeme.token { integer_value(text) } else { None };
        let magnitude = magnitude.ok_or_else(|| self.unexpected_value(&lexeme, "an integer"))?;
        T::try_from(if negative { -magnitude } else { magnitude }).map_err(|_| self.unexpected_value(&lexeme, range))
    }

    pub(crate) fn float(&mut self) -> Result<f64> {
        let (negative, lexeme) = self.signed()?;
        let value = if let Token::Number(text) | Token::Word(text) = lexeme.token { float_value(text) } else { None };
        value
            .map(|value| if negative { -value } else { value })
            .ok_or_else(|| self.unexpected_value(&lexeme, "a number"))
    }

    pub(crate) fn boolean(&mut self) -> Result<bool> {
        let lexeme = self.advance()?;
        match self.source[lexeme.span.clone()].to_ascii_lowercase().as_str() {
            "true" | "t" | "1" => Ok(true),
            "false" | "f" | "0" => Ok(false),
            _ => Err(self.unexpected_value(&lexeme, "`true` or `false`")),
        }
    }

    /// One string, or several in a row, which are joined.
    pub(crate) fn string(&mut self) -> Result<String> {
        let start = self.offset;
        let mut bytes = Vec::new();
        loop {
            let lexeme = self.advance()?;
            let Token::Text(piece) = &lexeme.token else {
                return Err(self.unexpected_value(&lexeme, "a string in quotes"));
            };
            bytes.extend_from_slice(piece);
            if !self.source[self.offset..].starts_with(['"', '\'']) {
                let not_text = || self.error(start..lexeme.span.end, "this string's escapes are not UTF-8".into());
                return String::from_utf8(bytes).map_err(|_| not_text());
            }
        }
    }

    /// The number of an enum value written as a name or as that number. `names` starts at 0.
    pub(crate) fn choice(&mut self, names: &[&str]) -> Result<usize> {
        let lexeme = self.advance()?;
        let chosen = match lexeme.token {
            Token::Word(word) => names.iter().position(|name| name.eq_ignore_ascii_case(word)),
            Token::Number(text) => {
                integer_value(text).and_then(|n| usize::try_from(n).ok()).filter(|&n| n < names.len())
            }
            _ => return Err(self.unexpected_value(&lexeme, &format!("one of {}", names.join(", ")))),
        };
        chosen.ok_or_else(|| {
            let written = &self.source[lexeme.span.clone()];
            let error =
                self.error(lexeme.span, format!("`{}` is not a value of `{}`", brief(written), self.field_name()));
            error.with_help(did_you_mean(&common_spelling(written), names))
        })
    }

    fn signed(&mut self) -> Result<(bool, Lexeme<'a>)> {
        let start = self.offset;
        let negative = self.eat('-');
        let lexeme = self.advance()?;
        Ok((negative, Lexeme { span: start..lexeme.span.end, ..lexeme }))
    }

    fn eat(&mut self, symbol: char) -> bool {
        let rest = self.source[self.offset..].strip_prefix(symbol);
        rest.inspect(|rest| self.offset = self.source.len() - skip_blank(rest).len()).is_some()
    }

    fn advance(&mut self) -> Result<Lexeme<'a>> {
        let (source, start) = (self.source, self.offset);
        match token(&source[start..]) {
            Ok((rest, token)) => {
                self.offset = source.len() - skip_blank(rest).len();
                Ok(Lexeme { token, span: start..source.len() - rest.len() })
            }
            Err(nom::Err::Failure(failure)) if failure.input.starts_with('\\') => {
                let at = source.len() - failure.input.len();
                let error = self.error(at..at + 1, "this is not a known escape".into());
                Err(error.with_help(r"write `\\` for a backslash".to_owned()))
            }
            Err(_) => Err(self.error(start..start + 1, "this string is not closed on its line".into())),
        }
    }

    fn field_name(&self) -> &str {
        let last = self.path.rsplit('.').next().unwrap_or_default();
        last.split('[').next().unwrap_or_default()
    }

    fn error(&self, span: Range<usize>, message: String) -> ConfigError {
        ConfigError::new(message).at(self.source, span)
    }

    fn unexpected_value(&self, found: &Lexeme<'_>, expected: &str) -> ConfigError {
        self.unexpected(found, &format!("{expected} for `{}`", self.field_name()))
    }

    fn unexpected(&self, found: &Lexeme<'_>, expected: &str) -> ConfigError {
        let written = match found.token {
            Token::End => "the end of the file".to_owned(),
            _ => format!("`{}`", brief(&self.source[found.span.clone()])),
        };
        let rest = &self.source[found.span.start..];
        let help = [
            (&["$", "{{", "{%"][..], "this looks like a template that was never filled in"),
            (&["“", "”", "‘", "’"], "replace typographic quote marks with plain ones"),
            (&["//", "/*"], "comments start with `#`"),
            (&["="], "write `:` in place of `=`"),
        ];
        let help = help.iter().find(|(starts, _)| starts.iter().any(|start| rest.starts_with(start)));
        self.error(found.span.clone(), format!("expected {expected}, found {written}"))
            .with_help(help.map(|(_, help)| (*help).to_owned()))
    }
}

fn brief(text: &str) -> String {
    text.chars().take(60).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// Maps other tools' names for data types towards the config's.
fn common_spelling(written: &str) -> String {
    written.to_uppercase().replace("BYTES", "STRING").replace("BFLOAT", "BF").replace("FLOAT", "FP")
}
