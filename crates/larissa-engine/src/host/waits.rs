//! Which models are waiting for which, so that none comes to wait for itself.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use crate::sync::lock;

/// For each caller, how many calls it has open to each model.
#[derive(Default)]
pub(crate) struct Waits(Arc<Mutex<Edges>>);

type Edges = BTreeMap<String, BTreeMap<String, usize>>;

/// One open call.
pub(super) struct Wait {
    edges: Arc<Mutex<Edges>>,
    caller: String,
    callee: String,
}

impl Waits {
    /// Fails with the cycle that this call would close. An ensemble counts as waiting for its `steps`.
    pub(super) fn begin(
        &self,
        caller: &str,
        callee: &str,
        steps: impl Fn(&str) -> Vec<String>,
    ) -> Result<Wait, String> {
        let mut edges = lock(&self.0);
        let (mut paths, mut seen) = (vec![vec![callee.to_owned()]], BTreeSet::new());
        while let Some(path) = paths.pop() {
            let Some(last) = path.last().filter(|last| seen.insert((*last).clone())) else { continue };
            if last == caller {
                return Err(format!("{caller} -> {}", path.join(" -> ")));
            }
            let called = edges.get(last).into_iter().flat_map(BTreeMap::keys).cloned();
            paths.extend(called.chain(steps(last)).map(|next| [&path[..], &[next]].concat()));
        }
        *edges.entry(caller.to_owned()).or_default().entry(callee.to_owned()).or_default() += 1;
        Ok(Wait { edges: Arc::clone(&self.0), caller: caller.to_owned(), callee: callee.to_owned() })
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        let mut edges = lock(&self.edges);
        let Some(called) = edges.get_mut(&self.caller) else { return };
        called.get_mut(&self.callee).into_iter().for_each(|count| *count -= 1);
        called.retain(|_, count| *count > 0);
        if called.is_empty() {
            edges.remove(&self.caller);
        }
    }
}
