//! Output that cannot panic on a closed pipe, and cannot be steered by the text that it quotes.

use std::fmt::Display;
use std::io::{self, Write};

pub(crate) fn print(text: impl Display) {
    _ = writeln!(io::stdout(), "{text}");
}

pub(crate) fn warn(text: impl Display) {
    _ = writeln!(io::stderr(), "{}", as_text(&text.to_string(), ""));
}

/// Spells out control characters, and starts every line but the first with `indent`.
pub(crate) fn as_text(text: &str, indent: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => safe.extend(["\n", indent]),
            _ if c.is_control() => safe.extend(c.escape_default()),
            _ => safe.push(c),
        }
    }
    safe
}
