#![doc = include_str!("../README.md")]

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
