//! Finds or installs the native runtimes that backends load.
//!
//! A runtime is taken out of the wheels that its makers publish on PyPI, checked against pinned SHA-256 hashes and
//! kept in a per-user cache. Downloads follow the user's pip settings for the index, proxy and certificates. Neither
//! Python nor pip has to be installed.
//!
//! ```no_run
//! use larissa_runtimes::{Installer, Progress, Runtime};
//!
//! let installer = Installer::new().on_progress(|progress| {
//!     if let Progress::Started { file, .. } = progress {
//!         eprintln!("Downloading {file}");
//!     }
//! });
//! let library = installer.locate(Runtime::Onnx)?;
//! println!("{} is at {}", Runtime::Onnx, library.display());
//! # Ok::<(), larissa_runtimes::Error>(())
//! ```

mod cache;
mod catalog;
mod client;
mod credentials;
mod download;
mod environment;
mod error;
mod index;
mod index_page;
mod installer;
mod pip_config;
mod progress;
mod proxy;
mod retry;
mod runtime;
#[cfg(test)]
mod tests;
mod tls;
mod transfer;
mod unpack;

pub use error::Error;
pub use installer::Installer;
pub use progress::Progress;
pub use runtime::Runtime;
