//! The runtimes that can be installed.

use std::fmt;

/// A native library that a backend loads. It displays as its title and pinned version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Runtime {
    /// Microsoft's ONNX Runtime, for the CPU.
    Onnx,
}

impl Runtime {
    /// Every runtime.
    pub const ALL: &[Runtime] = &[Self::Onnx];

    /// The short name that `larissa install` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Onnx => "onnx",
        }
    }

    pub(crate) fn version(self) -> &'static str {
        match self {
            Self::Onnx => "1.32.0",
        }
    }

    /// The environment variable that names the user's own copy of the library.
    pub(crate) fn path_variable(self) -> &'static str {
        match self {
            Self::Onnx => "ORT_DYLIB_PATH",
        }
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = match self {
            Self::Onnx => "ONNX Runtime",
        };
        write!(formatter, "{title} {}", self.version())
    }
}
