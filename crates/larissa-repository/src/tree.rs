//! One view of a local folder and of a store's listing, so that layouts are understood once.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::names::{is_litter, join};
use crate::{Object, RepositoryError, Snapshot, Store, local};

/// A folder, and all that is under it.
#[derive(Clone, Debug)]
pub(crate) enum Tree {
    Local {
        folder: PathBuf,
        /// Whatever would delete the folder on being dropped.
        owner: Option<Arc<dyn Any + Send + Sync>>,
    },
    Remote {
        store: Arc<dyn Store>,
        /// The whole store's, in order of path.
        listing: Arc<[Object]>,
        /// Empty, or ends in a slash.
        prefix: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) is_folder: bool,
}

/// Keeps files in place on this machine.
#[derive(Debug)]
pub(crate) struct Held {
    pub(crate) folder: PathBuf,
    pub(crate) snapshot: Option<Box<dyn Snapshot>>,
    _owner: Option<Arc<dyn Any + Send + Sync>>,
}

impl Tree {
    pub(crate) fn local(folder: impl Into<PathBuf>) -> Self {
        Self::Local { folder: folder.into(), owner: None }
    }

    pub(crate) fn remote(store: Arc<dyn Store>, mut listing: Vec<Object>) -> Self {
        listing.retain(|object| object.path.split('/').all(|part| !matches!(part, "" | "." | "..")));
        listing.sort();
        listing.dedup_by(|a, b| a.path == b.path);
        Self::Remote { store, listing: listing.into(), prefix: String::new() }
    }

    pub(crate) fn enter(&self, name: &str) -> Self {
        let mut inner = self.clone();
        match &mut inner {
            Self::Local { folder, .. } => folder.push(name),
            Self::Remote { prefix, .. } => prefix.extend([name, "/"]),
        }
        inner
    }

    /// Its path or its address, for messages.
    pub(crate) fn shown(&self) -> PathBuf {
        match self {
            Self::Local { folder, .. } => folder.clone(),
            Self::Remote { store, prefix, .. } => join(store.location(), prefix).trim_end_matches('/').into(),
        }
    }

    /// In order of name.
    pub(crate) fn children(&self) -> Result<Vec<Entry>, RepositoryError> {
        let mut entries = match self {
            Self::Local { folder, .. } => local::children(folder)?,
            Self::Remote { listing, prefix, .. } => {
                let entry = |object: &Object| {
                    let path = &object.path[prefix.len()..];
                    let top = path.split('/').next().unwrap_or(path);
                    Entry { name: top.to_owned(), is_folder: top.len() < path.len() }
                };
                starting_with(listing, prefix).iter().map(entry).collect()
            }
        };
        entries.sort();
        entries.dedup();
        Ok(entries)
    }

    /// The files at or under each of `names`, by their paths from this folder, in order.
    pub(crate) fn files(&self, names: &[String]) -> Result<Vec<Object>, RepositoryError> {
        let mut files = match self {
            Self::Local { folder, .. } => local::files(folder, names)?,
            Self::Remote { listing, prefix, .. } => {
                let at_or_under = |name: &String| {
                    let path = format!("{prefix}{name}");
                    let itself = starting_with(listing, &path).first().filter(|object| object.path == path);
                    itself.into_iter().chain(starting_with(listing, &format!("{path}/")))
                };
                let found = names.iter().flat_map(at_or_under).filter(|object| !object.path.split('/').any(is_litter));
                found.map(|object| Object { path: object.path[prefix.len()..].to_owned(), ..object.clone() }).collect()
            }
        };
        files.sort();
        files.dedup();
        Ok(files)
    }

    /// Brings some of [`files`](Self::files) to this machine, unless they are here.
    pub(crate) fn hold(&self, files: &[Object]) -> Result<Held, RepositoryError> {
        match self {
            Self::Local { folder, owner } => Ok(Held { folder: folder.clone(), snapshot: None, _owner: owner.clone() }),
            Self::Remote { store, prefix, .. } => {
                let in_store = |file: &Object| Object { path: format!("{prefix}{}", file.path), ..file.clone() };
                let fetched = store.fetch(&files.iter().map(in_store).collect::<Vec<_>>());
                let snapshot = fetched.map_err(|error| RepositoryError::of_store(store, error))?;
                let folder = snapshot.folder().join(Path::new(prefix)).components().collect();
                Ok(Held { folder, snapshot: Some(snapshot), _owner: None })
            }
        }
    }
}

fn starting_with<'a>(listing: &'a [Object], prefix: &str) -> &'a [Object] {
    let from = &listing[listing.partition_point(|object| object.path.as_str() < prefix)..];
    &from[..from.partition_point(|object| object.path.starts_with(prefix))]
}

/// The entries of a folder, with the questions that layouts ask of them.
pub(crate) trait Entries {
    fn file_names(&self) -> impl Iterator<Item = &str>;
    fn folder_names(&self) -> impl Iterator<Item = &str>;

    fn has_file(&self, name: &str) -> bool {
        self.file_names().any(|file| file == name)
    }

    /// The file of this name, or else of this name in another letter case.
    fn file_like(&self, name: &str) -> Option<&str> {
        let mut alike = self.file_names().filter(|file| file.eq_ignore_ascii_case(name));
        self.file_names().find(|file| *file == name).or_else(|| alike.next())
    }
}

impl Entries for [Entry] {
    fn file_names(&self) -> impl Iterator<Item = &str> {
        self.iter().filter(|entry| !entry.is_folder && !entry.name.starts_with('.')).map(|entry| entry.name.as_str())
    }

    fn folder_names(&self) -> impl Iterator<Item = &str> {
        let visible = |name: &&str| !name.starts_with('.') && !is_litter(name);
        self.iter().filter(|entry| entry.is_folder).map(|entry| entry.name.as_str()).filter(visible)
    }
}
