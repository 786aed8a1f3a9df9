#![doc = include_str!("../README.md")]
//!
//! A [`Repository`] lists [`ModelFolder`]s. Opening one gives a [`ModelSource`], and fetching that, its [`ModelFiles`].

mod error;
mod files;
mod flat;
mod folder;
mod layout;
mod local;
mod names;
mod repository;
mod routing;
mod source;
mod stamp;
mod store;
mod temporary;
mod tree;
mod upload;
mod versions;

pub use error::RepositoryError;
pub use files::ModelFiles;
pub use folder::ModelFolder;
pub use larissa_config as config;
pub use names::is_model_file;
pub use repository::{Repository, Scan};
pub use routing::Routing;
pub use source::ModelSource;
pub use stamp::Stamp;
pub use store::{Object, Snapshot, Store, StoreError};
pub use temporary::TempSnapshot;
pub use versions::parse_version;
