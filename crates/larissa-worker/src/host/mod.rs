//! The server's side.

mod backend;
mod instance;
mod process;
mod supervisor;

pub use backend::WorkerBackend;
