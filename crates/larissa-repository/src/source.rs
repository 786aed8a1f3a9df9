use std::collections::BTreeMap;

use larissa_config::{ConfigFile, ModelConfig, Problem};

use crate::names::{RESERVED, SAVED_MODEL, is_hidden, is_number, is_worth_mentioning, top_folder};
use crate::tree::{Entries, Entry};
use crate::versions::wanted_versions;
use crate::{ModelFiles, ModelFolder, Object, RepositoryError, Routing, Stamp, flat, parse_version};

/// What a [`ModelFolder`] held when it was opened.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelSource {
    /// The parsed config, if there is one.
    pub config: Option<ConfigFile>,
    /// The versions that should be live, ascending. There is at least one.
    pub versions: Vec<u64>,
    /// Their names, and their shares of the traffic.
    pub routing: Routing,
    /// The file to serve from the version's folder, where the layout decides that and the config does not.
    pub model_file: Option<String>,
    /// Where the config disagrees with the folder. A model with any should not be served.
    pub problems: Vec<Problem>,
    /// Things that have no effect, though the model's owner will have meant them to.
    pub warnings: Vec<String>,
    /// Folders that were skipped, and why.
    pub notes: Vec<String>,
    folder: ModelFolder,
    /// Those that the live versions may read.
    files: Vec<Object>,
    config_path: Option<String>,
    /// Empty for a model with no version level.
    version_folders: BTreeMap<u64, String>,
}

impl ModelSource {
    pub(crate) fn new(
        folder: &ModelFolder,
        entries: &[Entry],
        files: Vec<Object>,
        file: Option<ConfigFile>,
        config_path: Option<String>,
    ) -> Result<Self, RepositoryError> {
        let config = file.as_ref().map(ConfigFile::config).cloned().unwrap_or_default();
        let version_folders = version_folders(entries, &files);
        let mut available: Vec<_> = version_folders.keys().copied().collect();
        let mut source = Self {
            config: file,
            versions: Vec::new(),
            routing: Routing::default(),
            model_file: None,
            problems: Vec::new(),
            warnings: Vec::new(),
            notes: Vec::new(),
            folder: folder.clone(),
            files,
            config_path,
            version_folders,
        };
        if available.is_empty() {
            source.find_model_file(entries, &config)?;
            available.push(1);
        } else {
            source.notes = source.skipped_folders(entries);
        }
        source.choose_versions(&config, available)?;
        source.check_names(entries, &config);
        Ok(source)
    }

    /// The state of the files that one version may read, apart from the config.
    pub fn stamp(&self, version: u64) -> Stamp {
        let is_config =
            |file: &Object| Some(&file.path) == self.config_path.as_ref() || top_folder(&file.path) == Some("configs");
        let is_own = |file: &&Object| self.version_of(file).is_none_or(|own| own == version) && !is_config(file);
        Stamp::of(&self.folder.location(), self.files.iter().filter(is_own))
    }

    /// The size of the files of the versions that should be live.
    pub fn bytes(&self) -> u64 {
        self.files.iter().fold(0, |sum, file| sum.saturating_add(file.size))
    }

    /// The files that the live versions may read, apart from the config, from [`ModelFiles::folder`].
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.path.as_str()).filter(|path| Some(*path) != self.config_path.as_deref())
    }

    /// Whether its files are still as they were. Those of a store always are, since they are fetched by revision.
    pub fn is_current(&self) -> bool {
        let paths: Vec<_> = self.files.iter().map(|file| file.path.clone()).collect();
        self.folder.tree.files(&paths).is_ok_and(|now| now == self.files)
    }

    /// Brings the files of the versions that should be live to this machine, unless they are here.
    pub fn fetch(&self) -> Result<ModelFiles, RepositoryError> {
        let location = self.folder.location();
        Ok(ModelFiles::new(
            &location.to_string_lossy(),
            self.folder.tree.hold(&self.files)?,
            self.version_folders.clone(),
        ))
    }

    fn version_of(&self, file: &Object) -> Option<u64> {
        self.version_in(top_folder(&file.path)?)
    }

    fn version_in(&self, folder: &str) -> Option<u64> {
        folder.parse().ok().filter(|version| self.version_folders.get(version).is_some_and(|name| name == folder))
    }

    fn find_model_file(&mut self, entries: &[Entry], config: &ModelConfig) -> Result<(), RepositoryError> {
        let tree = &self.folder.tree;
        if let Some(file) = &self.folder.lone {
            let labels = config.output.iter().map(|output| output.label_filename.clone());
            let samples = config.model_warmup.iter().flat_map(|sample| sample.inputs.values());
            let samples = samples.filter_map(|input| Some(format!("warmup/{}", input.input_data_file.as_ref()?)));
            let named = labels.chain(samples).filter(|path| !path.is_empty() && !path.contains(".."));
            let own = self.files.iter().map(|file| file.path.clone());
            self.files = tree.files(&own.chain(named).collect::<Vec<_>>())?;
            self.model_file = Some(file.name.clone());
            return Ok(());
        }
        // These have no files of their own, and neither Git nor a bucket keeps an empty folder.
        if config.ensemble_scheduling.is_some() || config.backend.eq_ignore_ascii_case("builtin") {
            return Ok(());
        }
        let is_named = self.files.iter().any(|file| file.path == config.default_model_filename);
        if !is_named && !flat::holds_a_model(entries) {
            return Err(RepositoryError::NoVersions { path: tree.shown(), notes: self.skipped_folders(entries) });
        }
        self.model_file = flat::model_file(tree, entries, config)?;
        if flat::is_hugging_face(entries) && !flat::is_unpacked_archive(entries) {
            self.files.retain(|file| !flat::is_spare(&file.path, self.model_file.as_deref()));
        }
        Ok(())
    }

    fn choose_versions(&mut self, config: &ModelConfig, available: Vec<u64>) -> Result<(), RepositoryError> {
        (self.routing, self.problems) = Routing::read(config, &available);
        let policy = config.version_policy.as_ref();
        self.versions = wanted_versions(policy, &available).into_iter().chain(self.routing.versions()).collect();
        self.versions.sort_unstable();
        self.versions.dedup();
        if self.versions.is_empty() {
            return Err(RepositoryError::NoneWanted { path: self.folder.location(), available });
        }
        let asked = policy.and_then(|policy| policy.specific.as_ref()).into_iter().flat_map(|list| &list.versions);
        let absent = asked.filter(|&&asked| !u64::try_from(asked).is_ok_and(|asked| available.contains(&asked)));
        let absent = absent.map(|version| format!("version_policy names version {version}, which has no folder"));
        self.warnings.extend(absent);

        // A folder such as 007 is no version, but is as large as one.
        let is_other_version = |folder: &str| {
            let is_live = self.version_in(folder).is_some_and(|version| self.versions.binary_search(&version).is_ok());
            !self.version_folders.is_empty() && !is_live && is_number(folder)
        };
        self.files =
            self.files.iter().filter(|file| !top_folder(&file.path).is_some_and(is_other_version)).cloned().collect();
        Ok(())
    }

    fn check_names(&mut self, entries: &[Entry], config: &ModelConfig) {
        let name = self.folder.name();
        if !config.name.is_empty() && config.name != name && !self.folder.is_renamed {
            let what = if self.folder.lone.is_some() { "file" } else { "folder" };
            let message = format!("the config names the model {:?}, but its {what} is {name:?}", config.name);
            self.problems.push(Problem::new("name", message).with_help("remove `name`, or make the two the same"));
        }
        let usual = self.folder.usual_config_name();
        let misnamed =
            entries.file_names().filter(|file| self.config.is_none() && file.to_lowercase().contains(".pbtxt"));
        self.warnings
            .extend(misnamed.map(|file| format!("{file:?} is not read, because a config must be named {usual}")));
    }

    fn skipped_folders(&self, entries: &[Entry]) -> Vec<String> {
        let folders = entries.iter().filter(|entry| entry.is_folder).map(|entry| entry.name.as_str());
        let skipped = folders.filter(|name| self.version_in(name).is_none() && !RESERVED.contains(name));
        let explain = |name: &str| {
            let why = match name {
                _ if is_hidden(name) => "it is hidden",
                _ if name.starts_with('0') && name.parse::<u64>().is_ok() => "its name starts with a zero",
                _ => "its name is not a plain number",
            };
            format!("folder {name:?} is not a version, because {why}")
        };
        skipped.filter(|name| is_worth_mentioning(name)).map(explain).collect()
    }
}

/// Triton passes over a number with leading zeros, and TensorFlow Serving does not.
fn version_folders(entries: &[Entry], files: &[Object]) -> BTreeMap<u64, String> {
    if flat::is_unpacked_archive(entries) {
        return BTreeMap::new();
    }
    let saved = files.iter().filter_map(|file| file.path.strip_suffix(SAVED_MODEL)?.strip_suffix('/'));
    let saved = saved.filter(|folder| is_number(folder)).filter_map(|folder| Some((folder.parse().ok()?, folder)));
    let plain = entries.folder_names().filter_map(|folder| Some((parse_version(folder)?, folder)));
    saved.chain(plain).map(|(version, folder)| (version, folder.to_owned())).collect()
}
