use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock here guards a rule that a panic could leave half kept.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
