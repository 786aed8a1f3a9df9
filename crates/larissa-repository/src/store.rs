//! What a repository needs of a bucket or a hub.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;

/// Why a [`Store`] could not be read. The message is shown, so it must hold no secret.
pub type StoreError = Box<dyn std::error::Error + Send + Sync>;

/// Files that are somewhere else, and must be copied before a backend can read them.
///
/// The `larissa-store` crate has one for S3, Google Cloud Storage, Azure and the Hugging Face Hub. Every method may
/// block, and may be called from several threads at once.
pub trait Store: Debug + Send + Sync + 'static {
    /// Its address, as messages show it. It holds no secret, and does not end in a slash.
    fn location(&self) -> &str;

    /// The last part of its address, without a revision. A store that is one model gives the model this name.
    fn name(&self) -> &str {
        self.location().rsplit('/').next().unwrap_or_default()
    }

    /// Every file under the location, in any order.
    ///
    /// Where the location is itself a file, that is the file under its own [name](Self::name), and the files beside it
    /// whose names start with its stem, which may hold its weights.
    fn list(&self) -> Result<Vec<Object>, StoreError>;

    /// The files of the snapshot that was last [remembered](Snapshot::remember) for each model, by any process.
    /// [`fetch`](Self::fetch) gives these without the network.
    fn remembered(&self) -> Vec<Object> {
        Vec::new()
    }

    /// Copies exactly these revisions of these files, or fails. A store with no cache of its own can put them in a
    /// [`TempSnapshot`](crate::TempSnapshot).
    fn fetch(&self, objects: &[Object]) -> Result<Box<dyn Snapshot>, StoreError>;
}

impl<S: Store + ?Sized> Store for Arc<S> {
    fn location(&self) -> &str {
        S::location(self)
    }

    fn name(&self) -> &str {
        S::name(self)
    }

    fn list(&self) -> Result<Vec<Object>, StoreError> {
        S::list(self)
    }

    fn remembered(&self) -> Vec<Object> {
        S::remembered(self)
    }

    fn fetch(&self, objects: &[Object]) -> Result<Box<dyn Snapshot>, StoreError> {
        S::fetch(self, objects)
    }
}

/// A local copy of some files of a [`Store`]. It stays whole and unchanged until it is dropped.
pub trait Snapshot: Debug + Send + Sync + 'static {
    /// The folder that holds each file at its [`Object::path`].
    fn folder(&self) -> &Path;

    /// Says that the model at this address loaded from these files, so that they are kept in place of its earlier ones.
    fn remember(&self, model: &str) {
        _ = model;
    }
}

/// One file of a [`Store`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Object {
    /// Where it is under the store's location, with `/` between the parts.
    pub path: String,
    /// Its length in bytes.
    pub size: u64,
    /// Any text that changes when its contents do, such as an ETag.
    pub revision: String,
}

impl Object {
    /// Describes a file.
    pub fn new(path: impl Into<String>, size: u64, revision: impl Into<String>) -> Self {
        Self { path: path.into(), size, revision: revision.into() }
    }
}
