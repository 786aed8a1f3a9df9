use std::collections::BTreeMap;

use crate::{ApiError, Status};

/// Trace settings, or changes to them, under their names in the protocol. In a change, an empty list clears one.
pub type TraceSettings = BTreeMap<String, Vec<String>>;

/// Those that are set at one level: for a model, for the server, or at start-up.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Layer {
    pub(super) is_on: Option<bool>,
    pub(super) rate: Option<u64>,
    /// How many more traces to take, where -1 is no limit.
    pub(super) count: Option<i64>,
    pub(super) per_file: Option<u64>,
}

impl Layer {
    pub(super) const DEFAULTS: Self = Self { is_on: Some(false), rate: Some(1000), count: Some(-1), per_file: Some(0) };

    pub(super) fn over(self, lower: Self) -> Self {
        Self {
            is_on: self.is_on.or(lower.is_on),
            rate: self.rate.or(lower.rate),
            count: self.count.or(lower.count),
            per_file: self.per_file.or(lower.per_file),
        }
    }

    pub(super) fn changed(mut self, changes: &TraceSettings) -> Result<Self, ApiError> {
        for (name, values) in changes {
            let wrong = |expected: &str| {
                let found = values.join(", ");
                ApiError::new(
                    Status::InvalidArgument,
                    format_args!("{name:.80}: expected {expected}, found {found:.80}"),
                )
            };
            let number = |least: i64| {
                match &values[..] {
                    [] => Ok(None),
                    [text] => text.parse().ok().filter(|&it| it >= least).map(Some).ok_or(()),
                    _ => Err(()),
                }
                .map_err(|()| wrong(&format!("a whole number, {least} or more")))
            };
            let all_are = |word: &str| values.iter().all(|value| value.eq_ignore_ascii_case(word));
            match name.as_str() {
                "trace_level" if values.is_empty() => self.is_on = None,
                "trace_level" if all_are("OFF") || all_are("TIMESTAMPS") => self.is_on = Some(!all_are("OFF")),
                "trace_level" => return Err(wrong("OFF or TIMESTAMPS, since tensors are not traced")),
                "trace_rate" => self.rate = number(0)?.map(i64::unsigned_abs),
                "trace_count" => self.count = number(-1)?,
                "log_frequency" => self.per_file = number(0)?.map(i64::unsigned_abs),
                "trace_mode" if all_are("triton") => {}
                "trace_file" | "trace_mode" => {
                    return Err(ApiError::new(
                        Status::Unimplemented,
                        format_args!("{name} can be set only at start-up"),
                    ));
                }
                _ => {
                    return Err(ApiError::new(
                        Status::InvalidArgument,
                        format_args!("there is no trace setting {name:.80}"),
                    ));
                }
            }
        }
        Ok(self)
    }

    pub(super) fn shown(self, file: String) -> TraceSettings {
        let pairs = [
            ("trace_level", if self.is_on == Some(true) { "TIMESTAMPS" } else { "OFF" }.to_owned()),
            ("trace_rate", self.rate.unwrap_or_default().to_string()),
            ("trace_count", self.count.unwrap_or_default().to_string()),
            ("log_frequency", self.per_file.unwrap_or_default().to_string()),
            ("trace_file", file),
            ("trace_mode", "triton".to_owned()),
        ];
        pairs.into_iter().map(|(name, value)| (name.to_owned(), vec![value])).collect()
    }
}
