#![doc = include_str!("../README.md")]

#[cfg(fuzzing)]
pub mod fuzzing;
mod guest;
mod host;
mod wire;

pub use guest::serve;
pub use host::WorkerBackend;
pub use larissa_backend as backend;

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
