use std::path::PathBuf;
use std::sync::Arc;

use larissa_config::{ConfigFile, ConfigParser, ModelConfig, Variables};

use crate::names::{CONFIG, is_hidden, is_litter, stem};
use crate::tree::{Entries, Entry, Tree};
use crate::{ModelSource, Object, RepositoryError, Stamp};

/// Where one model's files are.
#[derive(Clone, Debug)]
pub struct ModelFolder {
    pub(crate) name: String,
    pub(crate) tree: Tree,
    pub(crate) lone: Option<LoneFile>,
    pub(crate) config_name: Option<String>,
    pub(crate) variables: Variables,
    pub(crate) config: Option<Arc<ModelConfig>>,
    /// Its name was chosen, and so need not be the one in its config.
    pub(crate) is_renamed: bool,
    pub(crate) namesake: Option<PathBuf>,
    pub(crate) outage: Option<Arc<str>>,
}

/// A model that is one file, in a folder that it may share.
#[derive(Clone, Debug)]
pub(crate) struct LoneFile {
    pub(crate) name: String,
    companions: Vec<String>,
}

impl ModelFolder {
    /// A model in a local folder, with or without versions. It need not be in a [`Repository`](crate::Repository).
    pub fn new(name: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        Self::in_tree(name, Tree::local(path))
    }

    pub(crate) fn in_tree(name: impl Into<String>, tree: Tree) -> Self {
        Self {
            name: name.into(),
            tree,
            lone: None,
            config_name: None,
            variables: Variables::new(),
            config: None,
            is_renamed: false,
            namesake: None,
            outage: None,
        }
    }

    pub(crate) fn of_file(folder: Tree, file: &str, companions: impl Iterator<Item = String>) -> Self {
        let lone = LoneFile { name: file.to_owned(), companions: companions.collect() };
        Self { lone: Some(lone), ..Self::in_tree(stem(file), folder) }
    }

    /// Uses this config in place of any in the folder.
    pub fn with_config(mut self, config: ModelConfig) -> Self {
        self.config = Some(config.into());
        self
    }

    /// The name that it is served under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The path of its folder or its file, or in a store the address.
    pub fn location(&self) -> PathBuf {
        self.lone.iter().fold(self.tree.shown(), |folder, file| folder.join(&file.name))
    }

    /// Why its root could not be read just now, if it is known only from an earlier look or from a store's cache.
    pub fn outage(&self) -> Option<&str> {
        self.outage.as_deref()
    }

    /// The state of all its files. For a store, that is as of the scan that found the model.
    pub fn stamp(&self) -> Result<Stamp, RepositoryError> {
        Ok(Stamp::of(&(self.location(), &self.namesake), &self.list()?.1))
    }

    /// Reads the config and applies its version policy. From a store, only the config is fetched.
    pub fn open(&self) -> Result<ModelSource, RepositoryError> {
        if let Some(second) = self.namesake.clone() {
            return Err(RepositoryError::Duplicate { first: self.location(), second });
        }
        let (entries, files) = self.list()?;
        let config_path = self.config_path(&entries, &files);
        let config = match (&self.config, &config_path) {
            (Some(config), _) => Some(ModelConfig::clone(config).into()),
            (None, Some(path)) => Some(self.read_config(path, &files)?),
            (None, None) => None,
        };
        ModelSource::new(self, &entries, files, config, config_path)
    }

    /// What is at the top of the model, and all its files.
    pub(crate) fn list(&self) -> Result<(Vec<Entry>, Vec<Object>), RepositoryError> {
        let file = |name: &String| Entry { name: name.clone(), is_folder: false };
        let entries = match &self.lone {
            Some(lone) => lone.companions.iter().chain([&lone.name]).map(file).collect(),
            None => self.tree.children()?,
        };
        let counts = |name: &String| self.lone.is_some() || !(is_hidden(name) || is_litter(name));
        let names: Vec<_> = entries.iter().map(|entry| entry.name.clone()).filter(counts).collect();
        Ok((entries, self.tree.files(&names)?))
    }

    pub(crate) fn usual_config_name(&self) -> String {
        self.lone.as_ref().map_or_else(|| CONFIG.to_owned(), |file| format!("{}.pbtxt", stem(&file.name)))
    }

    fn config_path(&self, entries: &[Entry], files: &[Object]) -> Option<String> {
        let named = self.config_name.as_ref().map(|name| format!("configs/{name}.pbtxt"));
        let named = named.filter(|path| files.iter().any(|file| file.path == *path));
        named.or_else(|| entries.file_like(&self.usual_config_name()).map(str::to_owned))
    }

    fn read_config(&self, path: &str, files: &[Object]) -> Result<ConfigFile, RepositoryError> {
        let file: Vec<_> = files.iter().filter(|file| file.path == path).cloned().collect();
        let held = self.tree.hold(&file)?;
        let parser = ConfigParser::new().variables(self.variables.clone()).shown_as(self.tree.shown().join(path));
        Ok(parser.read(held.folder.join(path))?)
    }
}
