//! A store whose files are rows of a table, as they might be in a database.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use larissa_engine::repository::{Object, Snapshot, Store, StoreError, TempSnapshot};

/// The revision and the contents of each path.
type Rows = BTreeMap<String, (u64, String)>;

/// Clones share the rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table(Arc<Mutex<Rows>>);

impl Table {
    pub(crate) fn put(&self, path: &str, contents: &str) {
        let mut rows = self.rows();
        let revision = rows.get(path).map_or(1, |(earlier, _)| earlier + 1);
        rows.insert(path.to_owned(), (revision, contents.to_owned()));
    }

    fn rows(&self) -> MutexGuard<'_, Rows> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store for Table {
    fn location(&self) -> &str {
        "table://models"
    }

    fn list(&self) -> Result<Vec<Object>, StoreError> {
        let rows = self.rows();
        Ok(rows
            .iter()
            .map(|(path, (revision, text))| Object::new(path, text.len() as u64, revision.to_string()))
            .collect())
    }

    fn fetch(&self, objects: &[Object]) -> Result<Box<dyn Snapshot>, StoreError> {
        let (rows, mut copy) = (self.rows(), TempSnapshot::new()?);
        for Object { path, revision, .. } in objects {
            // Any other revision could mix the files of two models.
            let row = rows.get(path).filter(|(now, _)| now.to_string() == *revision);
            let (_, text) = row.ok_or_else(|| format!("{path} has changed since it was listed"))?;
            copy.write(path, text.as_bytes())?;
        }
        Ok(Box::new(copy))
    }
}
