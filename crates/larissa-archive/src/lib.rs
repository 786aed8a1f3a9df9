#![doc = include_str!("../README.md")]

mod archive;
mod error;
mod manifest;
mod scratch;
mod settings;
mod text;
mod tuning;
mod unpack;

pub use archive::Archive;
pub use error::ArchiveError;
pub use larissa_config::ModelConfig;
pub use manifest::Manifest;
pub use scratch::Scratch;
/// Manifests and settings are given whole as its values.
pub use serde_json;
pub use settings::{Devices, ModelSettings};
pub use tuning::Tuning;

/// The name of the backend that runs archives.
pub const BACKEND: &str = "torchserve";

/// The most that an archive may unpack to. Each entry counts as 4 KiB at least.
pub const MAX_UNPACKED_BYTES: u64 = if cfg!(fuzzing) { 256 << 10 } else { 64 << 30 };
