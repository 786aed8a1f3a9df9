use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use crate::Snapshot;

const DEEPEST: usize = 32;

/// Files in a private temporary folder, which is deleted when this is dropped.
#[derive(Debug)]
pub struct TempSnapshot {
    folder: TempDir,
}

impl TempSnapshot {
    /// An empty folder, in the system's place for temporary files.
    pub fn new() -> io::Result<Self> {
        let folder =
            tempfile::Builder::new().prefix("larissa-").permissions(Permissions::from_mode(0o700)).tempdir()?;
        Ok(Self { folder })
    }

    /// Writes a file, by a path such as `resnet/1/model.onnx`.
    ///
    /// A path that could lead out of the folder fails with [`ErrorKind::InvalidFilename`].
    pub fn write(&mut self, path: &str, mut contents: impl Read) -> io::Result<()> {
        let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains(['\\', '\0']);
        if !path.split('/').all(is_plain) || path.split('/').count() > DEEPEST {
            let why = format!("expected a path such as \"1/model.onnx\", found {:?}", format!("{path:.200}"));
            return Err(io::Error::new(ErrorKind::InvalidFilename, why));
        }
        let target = self.folder().join(path);
        std::fs::create_dir_all(target.parent().unwrap_or(self.folder()))?;
        io::copy(&mut contents, &mut File::create(target)?).map(drop)
    }
}

impl Snapshot for TempSnapshot {
    fn folder(&self) -> &Path {
        self.folder.path()
    }
}
