//! What a model asks of its server. Each goes with a number, which the [`Answered`](super::Answered)s to it carry.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Asked;

/// An answer that is one value has it as the parameter `value`.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Question {
    Call {
        model: String,
        version: Option<String>,
        timeout_microseconds: Option<u64>,
        is_stream: bool,
        asked: Asked,
    },
    /// About the call of this number, and not answered.
    Cancel,
    /// The oldest unread response to the call of this number has been read. It is not answered.
    Read,
    IsReady {
        model: String,
        version: Option<String>,
    },
    /// The config is JSON, and the tensors are files.
    Load {
        model: String,
        config: Option<String>,
    },
    Unload {
        model: String,
        with_steps: bool,
    },
    /// Answered with a number for the series.
    Metric {
        name: String,
        help: String,
        kind: Kind,
        labels: BTreeMap<String, String>,
        buckets: Vec<f64>,
    },
    /// Not answered. The value is text, so that it can be infinite.
    Record {
        metric: usize,
        value: String,
        replaces: bool,
    },
    Value(usize),
    /// Not answered.
    Log {
        level: Level,
        text: String,
    },
    /// Whether the model is ready. A worker that says so once must go on saying it.
    Health(bool),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Counter,
    Gauge,
    Histogram,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Level {
    Verbose,
    Info,
    Warning,
    Error,
}
