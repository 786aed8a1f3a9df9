//! The server's side.

mod backend;
mod calls;
mod instance;
mod process;
mod supervisor;

pub use backend::WorkerBackend;
