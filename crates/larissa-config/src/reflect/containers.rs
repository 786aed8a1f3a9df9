//! The four kinds of field: plain, optional, repeated and map.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde_json::Value;

use super::{Field, Form, Item, JsonStyle, Message, mismatch};
use crate::ConfigError;
use crate::text::{Printer, Reader};

impl<T: Item> Field for T {
    fn is_set(&self) -> bool {
        *self != T::default()
    }

    fn holds_messages(&self) -> bool {
        T::IS_MESSAGE
    }

    fn read_text(&mut self, reader: &mut Reader<'_>) -> Result<(), ConfigError> {
        T::from_text(reader).map(|item| *self = item)
    }

    fn read_json(&mut self, json: &Value) -> Result<(), String> {
        T::from_json(json).map(|item| *self = item)
    }

    fn to_json(&self, style: JsonStyle) -> Option<Value> {
        Some(self.json(style))
    }

    fn print(&self, name: &str, printer: &mut Printer) {
        match self.form() {
            Form::Literal(text) => printer.scalar(name, &text),
            Form::Block(message) => printer.block(name, |printer| printer.fields(message)),
        }
    }
}

/// An item that can be told apart from its default when it is present.
pub(crate) trait Presence: Item {}

impl<T: Item + Message> Presence for T {}
impl Presence for bool {}
impl Presence for String {}

impl<T: Presence> Field for Option<T> {
    fn is_set(&self) -> bool {
        self.is_some()
    }

    fn holds_messages(&self) -> bool {
        T::IS_MESSAGE
    }

    fn read_text(&mut self, reader: &mut Reader<'_>) -> Result<(), ConfigError> {
        self.get_or_insert_default().read_text(reader)
    }

    fn read_json(&mut self, json: &Value) -> Result<(), String> {
        self.get_or_insert_default().read_json(json)
    }

    fn to_json(&self, style: JsonStyle) -> Option<Value> {
        self.as_ref().map(|item| item.json(style))
    }

    fn print(&self, name: &str, printer: &mut Printer) {
        self.iter().for_each(|item| item.print(name, printer));
    }
}

impl<T: Item> Field for Vec<T> {
    fn is_set(&self) -> bool {
        !self.is_empty()
    }

    fn is_repeated(&self) -> bool {
        true
    }

    fn holds_messages(&self) -> bool {
        T::IS_MESSAGE
    }

    fn read_text(&mut self, reader: &mut Reader<'_>) -> Result<(), ConfigError> {
        reader.elements(self.len(), &mut |reader| T::from_text(reader).map(|item| self.push(item)))
    }

    fn read_json(&mut self, json: &Value) -> Result<(), String> {
        let elements = json.as_array().ok_or_else(|| mismatch("a list", json))?;
        elements.iter().try_for_each(|element| T::from_json(element).map(|item| self.push(item)))
    }

    fn to_json(&self, style: JsonStyle) -> Option<Value> {
        Some(self.iter().map(|item| item.json(style)).collect())
    }

    fn print(&self, name: &str, printer: &mut Printer) {
        let literal = |item: &T| if let Form::Literal(text) = item.form() { Some(text) } else { None };
        match self.iter().map(literal).collect::<Option<Vec<_>>>() {
            Some(literals) => printer.scalar(name, &format!("[{}]", literals.join(", "))),
            None => self.iter().for_each(|item| item.print(name, printer)),
        }
    }
}

#[derive(Default)]
struct MapEntry<K, V> {
    key: K,
    value: V,
}

impl<K: Item, V: Item> Message for MapEntry<K, V> {
    fn names(&self) -> &'static [&'static str] {
        &["key", "value"]
    }

    fn oneof(&self) -> &'static [&'static str] {
        &[]
    }

    fn fields(&self) -> Vec<&dyn Field> {
        vec![&self.key, &self.value]
    }

    fn fields_mut(&mut self) -> Vec<&mut dyn Field> {
        vec![&mut self.key, &mut self.value]
    }
}

impl<K: Item + Ord + Display, V: Item> Field for BTreeMap<K, V> {
    fn is_set(&self) -> bool {
        !self.is_empty()
    }

    fn is_repeated(&self) -> bool {
        true
    }

    fn holds_messages(&self) -> bool {
        true
    }

    fn read_text(&mut self, reader: &mut Reader<'_>) -> Result<(), ConfigError> {
        reader.elements(self.len(), &mut |reader| {
            let mut entry = MapEntry::<K, V>::default();
            reader.message(&mut entry)?;
            reader.name_entry(&entry.key);
            self.insert(entry.key, entry.value);
            Ok(())
        })
    }

    fn read_json(&mut self, json: &Value) -> Result<(), String> {
        for (key, value) in json.as_object().ok_or_else(|| mismatch("an object", json))? {
            self.insert(K::from_json(&key.as_str().into())?, V::from_json(value).map_err(|e| format!("{key}: {e}"))?);
        }
        Ok(())
    }

    fn to_json(&self, style: JsonStyle) -> Option<Value> {
        Some(self.iter().map(|(key, value)| (key.to_string(), value.json(style))).collect())
    }

    fn print(&self, name: &str, printer: &mut Printer) {
        for (key, value) in self {
            printer.block(name, |printer| {
                key.print("key", printer);
                value.print("value", printer);
            });
        }
    }
}
