use std::fmt::Display;

/// A message that breaks the protocol. On a server, it is always the caller's fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ProtocolError {
    #[error("bad JSON at byte {offset}: expected {expected}, found {found}")]
    Json { offset: usize, expected: String, found: String },
    /// `role` is `input` or `output`.
    #[error("{role} {name:?}: {problem}")]
    Tensor { role: &'static str, name: String, problem: String },
    #[error("parameter {name:?}: {problem}")]
    Parameter { name: String, problem: String },
    #[error("{0}")]
    Message(String),
}

impl ProtocolError {
    pub(crate) fn tensor(role: &'static str, name: &str, problem: impl Display) -> Self {
        Self::Tensor { role, name: brief(name), problem: problem.to_string() }
    }

    pub(crate) fn parameter(name: &str, problem: impl Display) -> Self {
        Self::Parameter { name: brief(name), problem: problem.to_string() }
    }
}

/// Keeps an error from growing with the text that caused it.
fn brief(text: &str) -> String {
    text.chars().take(200).collect()
}
