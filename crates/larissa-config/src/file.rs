use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::text::{Printer, Reader, Spans};
use crate::{ConfigError, ConfigParser, ModelConfig, Problem};

/// A parsed `config.pbtxt` that remembers where each field was written.
#[derive(Clone, Debug, Default)]
pub struct ConfigFile {
    config: ModelConfig,
    path: Option<PathBuf>,
    source: String,
    spans: Spans,
}

impl ConfigFile {
    /// Reads and parses a file. Only [`validate`](Self::validate) checks what it says.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        ConfigParser::new().read(path)
    }

    /// Parses the contents of a file, in any encoding that [`decode_text`](crate::decode_text) reads.
    pub fn parse(contents: impl AsRef<[u8]>) -> Result<Self, ConfigError> {
        ConfigParser::new().parse(contents)
    }

    pub(crate) fn from_source(source: String, path: Option<PathBuf>) -> Result<Self, ConfigError> {
        let mut config = ModelConfig::default();
        let spans = Reader::new(&source).document(&mut config)?;
        Ok(Self { config, path, source, spans })
    }

    /// What the file says.
    pub fn config(&self) -> &ModelConfig {
        &self.config
    }

    /// What the file says, to keep or to edit.
    pub fn into_config(self) -> ModelConfig {
        self.config
    }

    /// As [`ModelConfig::validate`], with each problem shown at its line.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let errors = self.config.problems().iter().map(|problem| self.explain(problem)).collect();
        ConfigError::gather(errors).map_or(Ok(()), Err)
    }

    /// Points a problem at its field, or at the nearest enclosing one that the file has.
    pub fn explain(&self, problem: &Problem) -> ConfigError {
        let error = ConfigError::from(problem.clone()).in_file(self.path.as_deref());
        let mut enclosing = std::iter::successors(Some(problem.field()), |path| Some(&path[..path.rfind(['.', '['])?]));
        match enclosing.find_map(|path| self.spans.get(path)) {
            Some(span) => error.at(&self.source, span.clone()),
            None => error,
        }
    }
}

impl From<ModelConfig> for ConfigFile {
    fn from(config: ModelConfig) -> Self {
        Self { config, ..Self::default() }
    }
}

impl FromStr for ModelConfig {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        ConfigFile::parse(text).map(ConfigFile::into_config)
    }
}

/// The protobuf text format, which parses back to an equal config.
impl fmt::Display for ModelConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Printer::document(self))
    }
}
