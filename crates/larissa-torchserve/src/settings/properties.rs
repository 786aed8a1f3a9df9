//! Java's properties format.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use super::SettingsError;

const MOST_BYTES: u64 = 4 << 20;
const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

/// Settings as text, from a `config.properties` and from whatever overrides it. Keys ignore letter case.
#[derive(Clone, Debug, Default)]
pub struct Properties {
    pub(super) entries: BTreeMap<String, Entry>,
    pub(super) warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) value: String,
    /// A file and a line, a flag or a variable.
    pub(super) origin: String,
}

impl Properties {
    /// None are set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a file of up to 4 MiB.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, SettingsError> {
        let (origin, mut bytes) = (path.as_ref().display().to_string(), Vec::new());
        std::fs::File::open(path)
            .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| SettingsError::new(&origin, format_args!("cannot read it: {error}")))?;
        if bytes.len() as u64 > MOST_BYTES {
            return Err(SettingsError::new(&origin, format_args!("it is over the limit of {MOST_BYTES} bytes")));
        }
        Self::parse(&origin, &larissa_config::decode_text(&bytes))
    }

    /// Reads text. `file` names it in messages.
    pub fn parse(file: &str, text: &str) -> Result<Self, SettingsError> {
        let (mut properties, text) = (Self::new(), text.replace("\r\n", "\n"));
        let mut lines = (1..).zip(text.split(['\n', '\r']).map(|line| line.trim_start_matches(BLANKS)));
        while let Some((number, first)) = lines.find(|(_, line)| !line.is_empty() && !line.starts_with(['#', '!'])) {
            let (mut whole, mut line) = (String::new(), first);
            while let Some(start) = continued(line) {
                whole += start;
                line = lines.next().map_or("", |(_, next)| next);
            }
            whole += line;
            let origin = format!("{file}:{number}");
            let (key, value) = split(&whole);
            let unescape =
                |text| unescape(text).ok_or_else(|| SettingsError::new(&origin, r"\u needs four hexadecimal digits"));
            properties = properties.set(&unescape(key)?, unescape(value)?, &origin);
        }
        Ok(properties)
    }

    /// Sets one, in place of any earlier value. `origin` says where it came from, for messages.
    pub fn set(mut self, key: &str, value: impl AsRef<str>, origin: &str) -> Self {
        let entry = Entry { value: value.as_ref().trim().to_owned(), origin: origin.to_owned() };
        self.entries.insert(key.to_ascii_lowercase(), entry);
        self
    }

    /// Sets one that is not set yet.
    pub fn or_set(self, key: &str, value: impl AsRef<str>, origin: &str) -> Self {
        if self.get(key).is_some() { self } else { self.set(key, value, origin) }
    }

    /// The value of one that is set and not empty.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.entries.get(&key.to_ascii_lowercase()).map(|entry| entry.value.as_str()).filter(|value| !value.is_empty())
    }

    /// Applies variables such as `TS_JOB_QUEUE_SIZE`, if `enable_envvars_config` is on.
    pub fn with_variables(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let is_on = |key| self.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let (is_enabled, takes_urls) = (is_on("enable_envvars_config"), is_on("use_env_allowed_urls"));
        for (name, value) in variables {
            let key = match name.strip_prefix("TS_").map(str::to_ascii_lowercase).as_deref() {
                Some("token_expiration_time_min") => "token_expiration_min".to_owned(),
                Some(key) if super::is_known(key) => key.to_owned(),
                _ => continue,
            };
            let needs = if is_enabled { "use_env_allowed_urls" } else { "enable_envvars_config" };
            match is_enabled && (takes_urls || key != "allowed_urls") {
                true => self = self.set(&key, value, &name),
                false => self.warnings.push(format!("{name} has no effect: set {needs}=true in config.properties")),
            }
        }
        self
    }
}

/// The line without its mark, if it goes on. Java would take blanks after the mark for the value's end.
fn continued(line: &str) -> Option<&str> {
    let line = line.trim_end_matches(BLANKS);
    let marks = line.len() - line.trim_end_matches('\\').len();
    (marks % 2 == 1).then(|| &line[..line.len() - 1])
}

fn split(line: &str) -> (&str, &str) {
    let mut is_escaped = false;
    let ends_key = |c: char| {
        let ends = !is_escaped && (c == '=' || c == ':' || BLANKS.contains(&c));
        is_escaped = !is_escaped && c == '\\';
        ends
    };
    let (key, rest) = line.split_at(line.find(ends_key).unwrap_or(line.len()));
    let rest = rest.trim_start_matches(BLANKS);
    (key, rest.strip_prefix(['=', ':']).unwrap_or(rest))
}

fn unescape(text: &str) -> Option<String> {
    let (mut units, mut chars) = (Vec::new(), text.chars());
    while let Some(c) = chars.next() {
        let c = match (c, if c == '\\' { chars.next() } else { None }) {
            (_, Some('u')) => {
                units.push((0..4).try_fold(0, |unit, _| Some(unit << 4 | chars.next()?.to_digit(16)? as u16))?);
                continue;
            }
            (_, Some('t')) => '\t',
            (_, Some('n')) => '\n',
            (_, Some('r')) => '\r',
            (_, Some('f')) => '\x0c',
            (c, escaped) => escaped.unwrap_or(c),
        };
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    Some(String::from_utf16_lossy(&units))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_setting_reads_the_same() {
        let spellings = [
            "key=a:b é😀",
            "  KEY : a\\:b \\u00e9\\ud83d\\ude00  ",
            "# key=no\\\r\n! nor this\r\n\r\nkey a:b é😀\r\n",
            "key=first\rkey=a:\\\n     b \\  \n é😀\\",
        ];
        for text in spellings {
            assert_eq!(Properties::parse("f", text).unwrap().get("key"), Some("a:b é😀"), "{text:?}");
        }
        assert_eq!(Properties::parse("f", "a=x\\\\\nb=y").unwrap().get("a"), Some("x\\"));
        assert!(Properties::parse("f", "\n\na=\\u12").unwrap_err().to_string().starts_with("f:3: "));
    }

    #[test]
    fn variables_count_only_when_the_file_says_so() {
        let read = |text| {
            let variables = [("TS_JOB_QUEUE_SIZE", "7"), ("TS_ALLOWED_URLS", ".*"), ("TS_OTHER", "1")];
            Properties::parse("f", text).unwrap().with_variables(variables.map(|(k, v)| (k.into(), v.into())))
        };
        let (off, on) = (read("job_queue_size=1"), read("job_queue_size=1\nenable_envvars_config=True"));
        assert_eq!((off.get("job_queue_size"), off.warnings.len()), (Some("1"), 2));
        assert_eq!((on.get("job_queue_size"), on.get("allowed_urls"), on.warnings.len()), (Some("7"), None, 1));
    }
}
