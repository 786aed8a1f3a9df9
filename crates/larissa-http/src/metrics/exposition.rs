//! Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

#[derive(Default)]
pub(super) struct Exposition {
    text: String,
    family: String,
}

impl Exposition {
    pub(super) fn family(&mut self, name: &str, kind: &str, help: &str) {
        _ = writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        name.clone_into(&mut self.family);
    }

    /// A sample of the latest family. `suffix` is for `_bucket`, `_sum` and `_count`.
    pub(super) fn sample(&mut self, suffix: &str, labels: &Labels, value: impl Display) {
        let (open, close) = if labels.0.is_empty() { ("", "") } else { ("{", "}") };
        _ = writeln!(self.text, "{}{suffix}{open}{}{close} {value}", self.family, labels.0);
    }

    pub(super) fn into_text(self) -> String {
        self.text
    }
}

/// Label pairs, already escaped and joined.
#[derive(Default)]
pub(super) struct Labels(String);

impl Labels {
    pub(super) fn with(&self, name: &str, value: impl Display) -> Self {
        let value = value.to_string().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        Self(format!("{}{}{name}=\"{value}\"", self.0, if self.0.is_empty() { "" } else { "," }))
    }

    /// A config's `metric_tags`, each under its name with an underscore in front, as Triton has them.
    pub(super) fn with_tags(self, tags: &BTreeMap<String, String>) -> Self {
        let legal =
            |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").trim_start_matches('_').to_owned();
        let distinct: BTreeMap<_, _> = tags.iter().map(|(name, value)| (format!("_{}", legal(name)), value)).collect();
        distinct.iter().fold(self, |labels, (name, value)| labels.with(name, value))
    }
}
