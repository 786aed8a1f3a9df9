//! What the parser, the printer and the JSON forms need to know about the schema, so that it is written only once.

mod containers;
mod macros;
mod message;
mod scalars;

pub(crate) use macros::{choice, message};
pub(crate) use message::{Message, message_from_json, message_to_json};
pub(crate) use scalars::choice_from_json;
pub use scalars::data_type_name;
use serde_json::Value;

use crate::ConfigError;
use crate::text::{Printer, Reader};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum JsonStyle {
    /// Defaults are left out, and 64-bit integers are strings.
    Proto3,
    /// Only unset messages are left out, and all integers are numbers.
    Triton,
}

/// One value: a scalar, an enum or a message.
pub(crate) trait Item: Default + PartialEq {
    const IS_MESSAGE: bool = false;

    fn from_text(reader: &mut Reader<'_>) -> Result<Self, ConfigError>;
    fn from_json(json: &Value) -> Result<Self, String>;
    fn json(&self, style: JsonStyle) -> Value;
    fn form(&self) -> Form<'_>;
}

/// How an [`Item`] prints.
pub(crate) enum Form<'a> {
    Literal(String),
    Block(&'a dyn Message),
}

/// A field of a message: an item, an optional one, a list or a map.
pub(crate) trait Field {
    fn is_set(&self) -> bool;
    fn is_repeated(&self) -> bool {
        false
    }
    fn holds_messages(&self) -> bool;
    fn read_text(&mut self, reader: &mut Reader<'_>) -> Result<(), ConfigError>;
    fn read_json(&mut self, json: &Value) -> Result<(), String>;
    /// `None` where there is nothing to show, not even a default.
    fn to_json(&self, style: JsonStyle) -> Option<Value>;
    fn print(&self, name: &str, printer: &mut Printer);
}

fn mismatch(expected: &str, found: &Value) -> String {
    format!("expected {expected}, found {:.60}", found.to_string())
}
