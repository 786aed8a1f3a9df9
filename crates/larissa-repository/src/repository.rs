use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::listing::list;
use crate::{ModelFolder, RepositoryError};

/// Folders that file systems and archivers leave behind.
const LITTER: [&str; 3] = ["lost+found", "__MACOSX", "__pycache__"];

/// One or more local folders of models.
#[derive(Clone, Debug)]
pub struct Repository {
    roots: Vec<PathBuf>,
    config_name: Option<String>,
}

impl Repository {
    /// Nothing is read until [`models`](Self::models) is called.
    pub fn new(roots: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { roots: roots.into_iter().map(Into::into).collect(), config_name: None }
    }

    /// Reads `configs/NAME.pbtxt` in place of `config.pbtxt` for the models that have it.
    pub fn config_name(mut self, name: impl Into<String>) -> Self {
        self.config_name = Some(name.into());
        self
    }

    /// Every model, by name. A model's own faults, such as a name used twice, appear when it is opened.
    pub fn models(&self) -> Result<Vec<ModelFolder>, RepositoryError> {
        let mut models = BTreeMap::<String, ModelFolder>::new();
        for root in &self.roots {
            if root.to_string_lossy().contains("://") {
                return Err(RepositoryError::Remote { path: root.clone() });
            }
            for entry in list(root)?.into_iter().filter(|entry| entry.is_folder && !LITTER.contains(&&*entry.name)) {
                let folder =
                    models.entry(entry.name.clone()).or_insert_with(|| ModelFolder::new(entry.name, &entry.path));
                folder.config_name.clone_from(&self.config_name);
                if folder.path() != entry.path && folder.path().canonicalize().ok() != entry.path.canonicalize().ok() {
                    folder.namesake = Some(entry.path);
                }
            }
        }
        Ok(models.into_values().collect())
    }
}
