//! Finds models in a folder or a [`Store`], and says which versions should be live.
//!
//! ```text
//! repository/
//!   resnet/              a model, named after its folder
//!     config.pbtxt       optional
//!     configs/gpu.pbtxt  read instead when the config name is "gpu"
//!     1/model.onnx       version 1
//! ```
//!
//! That is Triton's layout. A root may also be one model's folder, with or without versions, a Hugging Face folder, a
//! folder of model files, or one file.
//!
//! ```no_run
//! for model in larissa_repository::Repository::new().path("models").models()? {
//!     let source = model.open()?;
//!     let files = source.fetch()?;
//!     for &version in &source.versions {
//!         println!("{} {version} is in {}", model.name(), files.version_folder(version).display());
//!     }
//! }
//! # Ok::<(), larissa_repository::RepositoryError>(())
//! ```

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
mod tree;
mod upload;
mod versions;

pub use error::RepositoryError;
pub use files::ModelFiles;
pub use folder::ModelFolder;
pub use names::is_model_file;
pub use repository::{Repository, Scan};
pub use routing::Routing;
pub use source::ModelSource;
pub use stamp::Stamp;
pub use store::{Object, Snapshot, Store, StoreError};
pub use versions::{parse_version, wanted_versions};
