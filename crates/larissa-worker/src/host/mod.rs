//! The server's side.

mod backend;
mod calls;
mod instance;
mod line;
mod output;
mod process;
mod supervisor;

pub use backend::WorkerBackend;
