use std::path::{Path, PathBuf};

use larissa_config::ConfigFile;

use crate::listing::{Entry, list};
use crate::{RepositoryError, parse_version, wanted_versions};

const CONFIG: &str = "config.pbtxt";

/// Folders that Triton's layout has beside the versions.
const RESERVED: [&str; 3] = ["configs", "warmup", "initial_state"];

/// Where one model's files are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelFolder {
    name: String,
    path: PathBuf,
    pub(crate) config_name: Option<String>,
    pub(crate) namesake: Option<PathBuf>,
}

/// What a [`ModelFolder`] held when it was opened.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelSource {
    /// The parsed config, if there is one.
    pub config: Option<ConfigFile>,
    /// The versions that should be live, ascending. There is at least one.
    pub versions: Vec<u64>,
    /// Things that were passed over and that the model's owner may have meant to count.
    pub notes: Vec<String>,
}

impl ModelFolder {
    /// A model that need not be in a [`Repository`](crate::Repository).
    pub fn new(name: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        Self { name: name.into(), path: path.into(), config_name: None, namesake: None }
    }

    /// The name that it is served under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The folder that holds its config and its versions.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder of one version.
    pub fn version_path(&self, version: u64) -> PathBuf {
        self.path.join(version.to_string())
    }

    /// Reads the config and applies its version policy.
    pub fn open(&self) -> Result<ModelSource, RepositoryError> {
        if let Some(second) = self.namesake.clone() {
            return Err(RepositoryError::Duplicate { first: self.path.clone(), second });
        }
        let entries = list(&self.path)?;
        let config = self.config_path(&entries).map(ConfigFile::read).transpose()?;
        let (mut available, mut notes) = (Vec::new(), Vec::new());
        for Entry { name, is_folder, .. } in &entries {
            match parse_version(name) {
                Some(version) if *is_folder => available.push(version),
                None if *is_folder && !RESERVED.contains(&name.as_str()) => {
                    notes.push(format!("folder {name:?} is not a version, because its name is not a plain number"));
                }
                _ if config.is_none() && name.to_lowercase().contains(".pbtxt") => {
                    notes.push(format!("{name:?} is not read, because a config must be named {CONFIG}"));
                }
                _ => {}
            }
        }
        if available.is_empty() {
            return Err(RepositoryError::NoVersions { path: self.path.clone() });
        }
        available.sort_unstable();
        let policy = config.as_ref().and_then(|file| file.config().version_policy.as_ref());
        let versions = wanted_versions(policy, &available);
        if versions.is_empty() {
            return Err(RepositoryError::NoneWanted { path: self.path.clone(), available });
        }
        let asked = policy.and_then(|policy| policy.specific.as_ref()).into_iter().flat_map(|list| &list.versions);
        let absent = asked.filter(|&&asked| !u64::try_from(asked).is_ok_and(|asked| versions.contains(&asked)));
        notes.extend(absent.map(|version| format!("version_policy names version {version}, which has no folder")));
        Ok(ModelSource { config, versions, notes })
    }

    fn config_path(&self, entries: &[Entry]) -> Option<PathBuf> {
        let named = self.config_name.as_ref().map(|name| self.path.join(format!("configs/{name}.pbtxt")));
        let exact = entries.iter().find(|entry| entry.name == CONFIG);
        let usual = exact.or_else(|| entries.iter().find(|entry| entry.name.eq_ignore_ascii_case(CONFIG)));
        named.filter(|path| path.exists()).or_else(|| usual.map(|entry| entry.path.clone()))
    }
}
