use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::parser::too_large;
use crate::text::quote;
use crate::{ConfigError, MAX_FILE_BYTES};

const MOST_MISTAKES: usize = 20;

/// The longest `${NAME:-default}`. It keeps the search for closing braces linear.
const LONGEST_REFERENCE: usize = 1024;

/// The values of `${NAME}` and `${NAME:-default}` in a config. The process's environment is never read.
///
/// Inside a string, a value is taken as it is, and a name with no value stays as written. Elsewhere a value is a
/// number, a word or a list of them, so that it cannot add a field. An empty value gives way to the default.
///
/// ```
/// use larissa_config::{ConfigParser, Variables};
///
/// let parser = ConfigParser::new().variables(Variables::new().set("ROWS", "16"));
/// let file = parser.parse(r#"max_batch_size: ${ROWS:-8} backend: "${BACKEND:-onnxruntime}""#)?;
/// assert_eq!((file.config().max_batch_size, &*file.config().backend), (16, "onnxruntime"));
/// # Ok::<(), larissa_config::ConfigError>(())
/// ```
#[derive(Clone, Default)]
pub struct Variables {
    values: BTreeMap<String, Arc<Value>>,
}

struct Value {
    text: String,
    used: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Fields,
    Comment,
    Quoted(char),
}

struct Reference<'a> {
    written: &'a str,
    name: &'a str,
    default: Option<&'a str>,
}

impl Variables {
    /// No name has a value.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a name a value, in place of any earlier one.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.values.insert(name.into(), Arc::new(Value { text: value.into(), used: AtomicBool::new(false) }));
        self
    }

    /// The names that no config has asked this, or any clone of it, for.
    pub fn unused(&self) -> impl Iterator<Item = &str> {
        self.values.iter().filter(|(_, value)| !value.used.load(Ordering::Relaxed)).map(|(name, _)| name.as_str())
    }

    /// Adds no line, so that errors still give the file's own line numbers.
    pub(crate) fn fill(&self, source: &str) -> Result<String, ConfigError> {
        let (mut filled, mut mistakes) = (String::with_capacity(source.len()), Vec::new());
        let (mut rest, mut context, mut escaped) = (source, Context::Fields, false);
        while let Some(c) = rest.chars().next().filter(|_| mistakes.len() < MOST_MISTAKES) {
            if let Some(reference) = Reference::at(rest).filter(|_| context != Context::Comment && !escaped) {
                let start = source.len() - rest.len();
                match self.replacement(&reference, context) {
                    Ok(text) if filled.len() + text.len() > MAX_FILE_BYTES => return Err(too_large()),
                    Ok(text) => filled.push_str(&text),
                    Err(mistake) => mistakes.push(mistake.at(source, start..start + reference.written.len())),
                }
                rest = &rest[reference.written.len()..];
                continue;
            }
            context = match (context, c) {
                (_, '\n') => Context::Fields,
                (Context::Fields, '#') => Context::Comment,
                (Context::Fields, '"' | '\'') => Context::Quoted(c),
                (Context::Quoted(mark), _) if c == mark && !escaped => Context::Fields,
                _ => context,
            };
            escaped = c == '\\' && !escaped;
            filled.push(c);
            rest = &rest[c.len_utf8()..];
        }
        ConfigError::gather(mistakes).map_or(Ok(filled), Err)
    }

    fn replacement(&self, reference: &Reference<'_>, context: Context) -> Result<String, ConfigError> {
        let Reference { written, name, default } = *reference;
        let value = self.values.get(name).inspect(|value| value.used.store(true, Ordering::Relaxed));
        let value = value.map(|value| value.text.as_str()).filter(|text| !text.is_empty() || default.is_none());
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.+-,[] ".contains(c);
        match (value, default, context) {
            (Some(text), _, Context::Quoted(_)) => {
                let quoted = quote(text).replace('\'', r"\'");
                Ok(quoted[1..quoted.len() - 1].to_owned())
            }
            (Some(text), ..) if text.trim().chars().all(is_plain) => Ok(text.trim().to_owned()),
            (Some(_), ..) => Err(ConfigError::new(format!("the value of {name} is not a number, a word or a list"))
                .with_help(format!("if it is text, write \"{written}\" in quotes"))),
            (None, Some(default), _) => Ok(default.to_owned()),
            (None, None, Context::Quoted(_)) => Ok(written.to_owned()),
            (None, None, _) => Err(ConfigError::new(format!("the variable {name} has no value"))
                .with_help(format!("pass --set {name}=VALUE, or write ${{{name}:-DEFAULT}}"))),
        }
    }
}

impl<'a> Reference<'a> {
    fn at(text: &'a str) -> Option<Self> {
        let inside = text.strip_prefix("${")?;
        let inside = &inside[..inside.floor_char_boundary(LONGEST_REFERENCE)];
        let inside = &inside[..inside.find(['}', '\n', '$']).filter(|&end| inside[end..].starts_with('}'))?];
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then(|| Self { written: &text[..inside.len() + "${}".len()], name, default })
    }
}

/// Leaves out the values, which may be secrets.
impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.values.keys()).finish()
    }
}
