use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::sync::lock;

/// Lets one thread at a time load or unload each model.
#[derive(Default)]
pub(crate) struct Turns {
    taken: Mutex<BTreeSet<String>>,
    returned: Condvar,
}

pub(crate) struct Turn<'a> {
    turns: &'a Turns,
    pub(crate) name: &'a str,
}

impl Turns {
    pub(crate) fn take<'a>(&'a self, name: &'a str) -> Turn<'a> {
        let waited = self.returned.wait_while(lock(&self.taken), |taken| !taken.insert(name.to_owned()));
        drop(waited.unwrap_or_else(PoisonError::into_inner));
        Turn { turns: self, name }
    }

    pub(crate) fn try_take<'a>(&'a self, name: &'a str) -> Option<Turn<'a>> {
        let is_free = lock(&self.taken).insert(name.to_owned());
        is_free.then(|| Turn { turns: self, name })
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        lock(&self.turns.taken).remove(self.name);
        self.turns.returned.notify_all();
    }
}
