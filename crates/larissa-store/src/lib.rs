//! Reads model repositories from S3, Google Cloud Storage, Azure and the Hugging Face Hub, through a cache.
//!
//! Each is a [`larissa_repository::Store`]. Credentials come from each cloud's usual variables and files, and from
//! Triton's. Every call blocks, and may be made from any thread, inside an async runtime or not.
//!
//! ```no_run
//! use larissa_store::Stores;
//!
//! let store = Stores::new().open("s3://bucket/models/iris")?;
//! let snapshot = store.fetch(&store.list()?)?;
//! println!("The files are in {}", snapshot.folder().display());
//! # Ok::<(), larissa_repository::StoreError>(())
//! ```

mod address;
mod cache;
mod checksum;
mod download;
mod environment;
mod error;
mod fault;
mod listing;
mod names;
mod network;
mod progress;
mod remote;
mod retry;
mod sources;
mod stores;
#[cfg(test)]
mod tests;

pub use error::Error;
pub use progress::Progress;
pub use stores::Stores;
