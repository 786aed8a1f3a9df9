//! The server's side.

mod backend;
mod calls;
mod dispatch;
mod instance;
mod line;
mod output;
mod pace;
mod process;
mod supervisor;

pub use backend::WorkerBackend;
