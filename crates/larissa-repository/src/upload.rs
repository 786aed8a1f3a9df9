use std::io::ErrorKind;
use std::sync::Arc;

use crate::tree::Tree;
use crate::{ModelFolder, RepositoryError, Snapshot, TempSnapshot};

impl ModelFolder {
    /// A model made of these files, by paths such as `1/model.onnx`.
    ///
    /// They are written to a private temporary folder, which lasts as long as this or anything loaded from it.
    pub fn from_files(
        name: impl Into<String>,
        files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
    ) -> Result<Self, RepositoryError> {
        let mut copy =
            TempSnapshot::new().map_err(|error| RepositoryError::Unwritable { path: std::env::temp_dir(), error })?;
        for (path, contents) in files {
            let path = path.as_ref();
            copy.write(path, contents.as_ref()).map_err(|error| match error.kind() {
                ErrorKind::AlreadyExists
                | ErrorKind::NotADirectory
                | ErrorKind::IsADirectory
                | ErrorKind::InvalidFilename => RepositoryError::UploadPath { path: format!("{path:.200}") },
                _ => RepositoryError::Unwritable { path: copy.folder().join(path), error },
            })?;
        }
        Ok(Self::in_tree(name, Tree::Local { folder: copy.folder().to_owned(), owner: Some(Arc::new(copy)) }))
    }
}
