use std::fmt::Write;

use crate::reflect::Message;

/// Writes messages in the text format, one field to a line.
pub(crate) struct Printer {
    text: String,
    depth: usize,
}

impl Printer {
    pub(crate) fn document(message: &dyn Message) -> String {
        let mut printer = Self { text: String::new(), depth: 0 };
        printer.fields(message);
        printer.text
    }

    pub(crate) fn scalar(&mut self, name: &str, value: &str) {
        self.line(&format!("{name}: {value}"));
    }

    pub(crate) fn block(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        self.line(&format!("{name} {{"));
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line("}");
    }

    pub(crate) fn fields(&mut self, message: &dyn Message) {
        for (name, field) in message.names().iter().zip(message.fields()) {
            if field.is_set() {
                field.print(name, self);
            }
        }
    }

    fn line(&mut self, line: &str) {
        _ = writeln!(self.text, "{:indent$}{line}", "", indent = 2 * self.depth);
    }
}

pub(crate) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            _ if c.is_control() => _ = write!(quoted, "\\u{:04x}", u32::from(c)),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}
