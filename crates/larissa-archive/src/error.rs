use std::io;
use std::path::PathBuf;

/// Why an archive cannot be used. The caller adds the archive's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ArchiveError {
    /// It cannot be read, or its contents cannot be written to the temporary folder.
    #[error("cannot unpack it: {0}")]
    Io(io::Error),
    /// It is not a zip, a tar or a folder, or it is damaged.
    #[error("expected a zip, a .tar.gz or a folder, as torch-model-archiver makes them: {0}")]
    Format(String),
    /// An entry, or the target of a link, lies outside the archive's folder.
    #[error("its entry {0:?} leads outside the archive")]
    Escapes(PathBuf),
    /// It unpacks to more than this many bytes.
    #[error("it unpacks to more than the limit of {0} bytes")]
    TooLarge(u64),
    /// It has more than this many entries.
    #[error("it has more than the limit of {0} entries")]
    TooManyEntries(u64),
    /// Its manifest or its `model-config.yaml` is missing or wrong.
    #[error("{file}: {problem}")]
    #[non_exhaustive]
    File {
        /// The file's path in the archive.
        file: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl ArchiveError {
    pub(crate) fn file(file: &str, problem: impl std::fmt::Display) -> Self {
        Self::File { file: file.to_owned(), problem: problem.to_string() }
    }
}

/// The message has the cause in it, so the cause is not also a source, which would show it twice.
impl From<io::Error> for ArchiveError {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}
