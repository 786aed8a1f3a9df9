//! `larissa check`.

use std::path::PathBuf;

use anyhow::ensure;
use larissa_config::ConfigError;
use larissa_engine::{Finding, Severity};
use serde_json::{Value, json};

use crate::logging;
use crate::repository::RepositoryFlags;
use crate::serve::BackendFlags;
use crate::terminal::{as_text, print};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Flags {
    /// A repository, a model's folder or a model's file, as `serve` takes them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Print one JSON object, for tools
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: RepositoryFlags,
    #[command(flatten)]
    backends: BackendFlags,
}

/// A finding about one model, or with no model about the repository.
struct Entry {
    model: Option<String>,
    severity: Severity,
    text: String,
    in_config: Option<ConfigError>,
}

pub(crate) fn run(flags: &Flags) -> anyhow::Result<()> {
    logging::start_quietly()?;
    let engine = flags.backends.engine()?.build();
    let scan = flags.reading.open(&flags.paths, flags.backends.is_offline())?.scan();
    let mut entries = Vec::new();
    let mut add = |entry: Entry| {
        if !flags.json {
            print(entry.as_text());
        }
        entries.push(entry);
    };

    scan.errors.iter().chain(&scan.outages).for_each(|error| add(Entry::general(Severity::Error, error)));
    scan.notes.iter().for_each(|note| add(Entry::general(Severity::Note, note)));
    if scan.models.is_empty() && scan.errors.is_empty() {
        add(Entry::general(Severity::Error, "there are no models; expected NAME.onnx or NAME/1/model.onnx"));
    }
    let mut models = Vec::new();
    for model in &scan.models {
        let findings = engine.check(model, &scan.models);
        let is_fine = findings.iter().all(|finding| finding.severity() == Severity::Note);
        findings.into_iter().for_each(|finding| add(Entry::of_model(model.name(), &finding)));
        if is_fine && !flags.json {
            print(as_text(&format!("ok: model {:?}", model.name()), ""));
        }
        models.push(json!({"name": model.name(), "path": model.location().to_string_lossy(), "ok": is_fine}));
    }
    flags.reading.unused_variables().for_each(|warning| add(Entry::general(Severity::Warning, warning)));

    let problems = entries.iter().filter(|entry| entry.severity > Severity::Note).count();
    if flags.json {
        let findings: Vec<_> = entries.iter().map(Entry::as_json).collect();
        print(format_args!("{:#}", json!({"format": 1, "ok": problems == 0, "models": models, "findings": findings})));
    }
    ensure!(problems == 0, "found {problems} problem{}", if problems == 1 { "" } else { "s" });
    Ok(())
}

impl Entry {
    fn general(severity: Severity, text: impl ToString) -> Self {
        Self { model: None, severity, text: text.to_string(), in_config: None }
    }

    fn of_model(name: &str, finding: &Finding) -> Self {
        let general = Self::general(finding.severity(), finding);
        Self { model: Some(name.to_owned()), in_config: finding.config_error().cloned(), ..general }
    }

    fn as_text(&self) -> String {
        let model = self.model.as_ref().map(|name| format!("model {name:?}: ")).unwrap_or_default();
        as_text(&format!("{}: {model}{}", self.severity, self.text), "    ")
    }

    fn as_json(&self) -> Value {
        let place = self.in_config.as_ref();
        json!({
            "model": self.model,
            "severity": self.severity.to_string(),
            "message": place.map_or(self.text.as_str(), ConfigError::message),
            "help": place.and_then(ConfigError::help),
            "file": place.and_then(ConfigError::file).map(|file| file.to_string_lossy()),
            "line": place.and_then(ConfigError::line),
            "column": place.and_then(ConfigError::column),
        })
    }
}
