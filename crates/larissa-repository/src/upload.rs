use std::io::ErrorKind;
use std::sync::Arc;

use crate::tree::Tree;
use crate::{ModelFolder, RepositoryError};

const DEEPEST: usize = 32;

impl ModelFolder {
    /// A model made of these files, by paths such as `1/model.onnx`.
    ///
    /// They are written to a private temporary folder, which lasts as long as this or anything loaded from it.
    pub fn from_files(
        name: impl Into<String>,
        files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>,
    ) -> Result<Self, RepositoryError> {
        let mut builder = tempfile::Builder::new();
        let made =
            builder.prefix("larissa-").permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700)).tempdir();
        let folder = made.map_err(|error| RepositoryError::Unwritable { path: std::env::temp_dir(), error })?;
        for (path, contents) in files {
            let path = path.as_ref();
            let refusal = || RepositoryError::UploadPath { path: format!("{path:.200}") };
            let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains(['\\', '\0']);
            if !path.split('/').all(is_plain) || path.split('/').count() > DEEPEST {
                return Err(refusal());
            }
            let target = folder.path().join(path);
            let parent = target.parent().unwrap_or(folder.path());
            let written = std::fs::create_dir_all(parent).and_then(|()| std::fs::write(&target, contents));
            written.map_err(|error| match error.kind() {
                ErrorKind::AlreadyExists
                | ErrorKind::NotADirectory
                | ErrorKind::IsADirectory
                | ErrorKind::InvalidFilename => refusal(),
                _ => RepositoryError::Unwritable { path: target, error },
            })?;
        }
        Ok(Self::in_tree(name, Tree::Local { folder: folder.path().to_owned(), owner: Some(Arc::new(folder)) }))
    }
}
