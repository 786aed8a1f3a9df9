//! Finds models in a Triton model repository and says which versions should be live.
//!
//! ```text
//! repository/
//!   resnet/              a model, named after its folder
//!     config.pbtxt       optional
//!     configs/gpu.pbtxt  read instead when the config name is "gpu"
//!     1/model.onnx       version 1
//! ```
//!
//! ```no_run
//! for model in larissa_repository::Repository::new(["models"]).models()? {
//!     println!("{}: versions {:?}", model.name(), model.open()?.versions);
//! }
//! # Ok::<(), larissa_repository::RepositoryError>(())
//! ```

mod error;
mod folder;
mod listing;
mod repository;
mod store;
mod versions;

pub use error::RepositoryError;
pub use folder::{ModelFolder, ModelSource};
pub use repository::Repository;
pub use store::{Object, Snapshot, Store, StoreError};
pub use versions::{parse_version, wanted_versions};
