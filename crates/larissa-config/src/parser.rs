use std::io::Read;
use std::path::{Path, PathBuf};

use crate::{ConfigError, ConfigFile, Variables, decode_text};

/// The largest `config.pbtxt` that is read, both before and after its variables are filled in.
pub const MAX_FILE_BYTES: usize = 4 << 20;

/// Reads configs with options that [`ConfigFile::read`] leaves at their defaults.
#[derive(Clone, Debug, Default)]
pub struct ConfigParser {
    variables: Variables,
    shown_as: Option<PathBuf>,
}

impl ConfigParser {
    /// A parser with no variables set.
    pub fn new() -> Self {
        Self::default()
    }

    /// What `${NAME}` stands for.
    pub fn variables(mut self, variables: Variables) -> Self {
        self.variables = variables;
        self
    }

    /// What errors call the file, such as the address that it was copied from.
    pub fn shown_as(mut self, name: impl Into<PathBuf>) -> Self {
        self.shown_as = Some(name.into());
        self
    }

    /// Reads and parses a file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<ConfigFile, ConfigError> {
        let path = path.as_ref();
        let name = Some(self.shown_as.as_deref().unwrap_or(path));
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|f| f.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map_err(|error| ConfigError::new(format!("cannot read it: {error}")).in_file(name))?;
        self.parse_as(&bytes, name)
    }

    /// Parses the contents of a file, in any encoding that [`decode_text`] reads.
    pub fn parse(&self, contents: impl AsRef<[u8]>) -> Result<ConfigFile, ConfigError> {
        self.parse_as(contents.as_ref(), self.shown_as.as_deref())
    }

    fn parse_as(&self, contents: &[u8], name: Option<&Path>) -> Result<ConfigFile, ConfigError> {
        let source = if contents.len() > MAX_FILE_BYTES {
            Err(too_large())
        } else {
            self.variables.fill(&decode_text(contents))
        };
        let parsed = source.and_then(|source| ConfigFile::from_source(source, name.map(Path::to_owned)));
        parsed.map_err(|error| error.in_file(name))
    }
}

pub(crate) fn too_large() -> ConfigError {
    ConfigError::new(format!("a config may be at most {} MiB", MAX_FILE_BYTES >> 20))
}
