#![doc = include_str!("../README.md")]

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
pub use larissa_repository::{Object, Snapshot, Store, StoreError};
pub use progress::Progress;
pub use stores::Stores;
