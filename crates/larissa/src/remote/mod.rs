//! The commands that call a running server.

mod argument;
mod connection;
mod fit;
pub(crate) mod infer;
pub(crate) mod models;
mod npy;
mod output;
mod upload;
