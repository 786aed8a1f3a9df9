use std::fmt::{self, Display};

/// A message that breaks the protocol, or does not hold what its reader needs. On a server, it is the caller's fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ProtocolError {
    /// The body is not JSON, or not of the expected form.
    #[error("bad JSON at byte {offset}: expected {expected}, found {found}")]
    #[non_exhaustive]
    Json { offset: usize, expected: String, found: String },
    /// One tensor is at fault.
    #[error("{role} {name:?}: {problem}")]
    #[non_exhaustive]
    Tensor { role: Role, name: String, problem: String },
    /// One parameter is at fault.
    #[error("parameter {name:?}: {problem}")]
    #[non_exhaustive]
    Parameter { name: String, problem: String },
    /// The message as a whole is at fault.
    #[error("{0}")]
    Message(String),
}

impl ProtocolError {
    /// Blames an input.
    pub fn input(name: &str, problem: impl Display) -> Self {
        Self::tensor(Role::Input, name, problem)
    }

    /// Blames an output.
    pub fn output(name: &str, problem: impl Display) -> Self {
        Self::tensor(Role::Output, name, problem)
    }

    /// Blames a parameter.
    pub fn parameter(name: &str, problem: impl Display) -> Self {
        Self::Parameter { name: brief(name), problem: problem.to_string() }
    }

    pub(crate) fn tensor(role: Role, name: &str, problem: impl Display) -> Self {
        Self::Tensor { role, name: brief(name), problem: problem.to_string() }
    }
}

/// Which way a tensor travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// To the model.
    Input,
    /// From the model.
    Output,
}

impl Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Input => "input",
            Self::Output => "output",
        })
    }
}

/// Keeps an error from growing with the text that caused it.
fn brief(text: &str) -> String {
    text.chars().take(200).collect()
}
