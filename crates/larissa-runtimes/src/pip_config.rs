//! Reads pip's settings from its files and variables, with pip's precedence.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use configparser::ini::{Ini, IniDefault};

use crate::Error;
use crate::environment::Environment;

/// The sections that `pip install` reads, strongest first.
const SECTIONS: [&str; 2] = ["install", "global"];

pub(crate) struct PipConfig<'a> {
    environment: &'a Environment,
    by_section_and_key: HashMap<(String, String), Setting>,
}

#[derive(Clone)]
pub(crate) struct Setting {
    pub(crate) value: String,
    /// Where the value was set, for messages.
    source: String,
}

impl Setting {
    pub(crate) fn from_variable(name: &str, environment: &Environment) -> Option<Self> {
        environment.text(name).map(|value| Self { value: value.to_owned(), source: name.to_owned() })
    }

    pub(crate) fn error(&self, problem: String) -> Error {
        Error::Setting { setting: self.source.clone(), problem }
    }
}

impl<'a> PipConfig<'a> {
    pub(crate) fn load(environment: &'a Environment) -> Result<Self, Error> {
        let mut config = Self { environment, by_section_and_key: HashMap::new() };
        for file in files(environment) {
            config.read(&file)?;
        }
        Ok(config)
    }

    /// The setting with a key such as `index-url`, from its `PIP_` variable or else from the files.
    pub(crate) fn get(&self, key: &str) -> Option<Setting> {
        let variable = format!("PIP_{}", key.to_uppercase().replace('-', "_"));
        Setting::from_variable(&variable, self.environment).or_else(|| {
            SECTIONS
                .iter()
                .filter_map(|&section| self.by_section_and_key.get(&(section.to_owned(), key.to_owned())))
                .find(|setting| !setting.value.is_empty())
                .cloned()
        })
    }

    fn read(&mut self, file: &Path) -> Result<(), Error> {
        let error =
            |problem| Error::Setting { setting: format!("pip's configuration file {}", file.display()), problem };
        let bytes = match std::fs::read(file) {
            Ok(bytes) => bytes,
            Err(cause) if is_skipped_by_pip(cause.kind()) => return Ok(()),
            Err(cause) => return Err(error(cause.to_string())),
        };
        let text = decode(&bytes);

        let mut syntax = IniDefault::default();
        syntax.multiline = true;
        syntax.enable_inline_comments = false;
        for (section, entries) in Ini::new_from_defaults(syntax).read(text).map_err(error)? {
            for (key, value) in entries {
                let key = key.trim_start_matches("--").replace('_', "-");
                let value = value.unwrap_or_default().trim().to_owned();
                let source = format!("`{key}` in {}", file.display());
                self.by_section_and_key.insert((section.clone(), key), Setting { value, source });
            }
        }
        Ok(())
    }
}

fn is_skipped_by_pip(kind: ErrorKind) -> bool {
    matches!(
        kind,
        ErrorKind::NotFound | ErrorKind::PermissionDenied | ErrorKind::NotADirectory | ErrorKind::IsADirectory
    )
}

/// Editors on Windows start a file with a byte order mark, and PowerShell writes UTF-16.
fn decode(bytes: &[u8]) -> String {
    match bytes {
        [0xFF, 0xFE, rest @ ..] => {
            let units: Vec<_> = rest.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect();
            String::from_utf16_lossy(&units)
        }
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

/// pip's configuration files, weakest first.
fn files(environment: &Environment) -> Vec<PathBuf> {
    let named = environment.path("PIP_CONFIG_FILE");
    if named.as_deref() == Some(Path::new("/dev/null")) {
        return Vec::new();
    }
    let mut files = system_files(environment);
    if !named.as_deref().is_some_and(Path::exists) {
        files.extend(environment.in_home(".pip/pip.conf"));
        files.extend(user_directory(environment).map(|directory| directory.join("pip.conf")));
    }
    let prefix = environment.path("VIRTUAL_ENV").or_else(|| environment.path("CONDA_PREFIX"));
    files.extend(prefix.map(|prefix| prefix.join("pip.conf")));
    files.extend(named);
    files
}

fn system_files(environment: &Environment) -> Vec<PathBuf> {
    if environment.is_macos {
        return vec![environment.root.join("Library/Application Support/pip/pip.conf")];
    }
    let directories = match environment.path("XDG_CONFIG_DIRS") {
        Some(list) => std::env::split_paths(&list).filter(|path| path.is_absolute()).collect(),
        None => vec![environment.root.join("etc/xdg")],
    };
    let in_directories = directories.into_iter().map(|directory| directory.join("pip/pip.conf"));
    in_directories.chain([environment.root.join("etc/pip.conf")]).collect()
}

fn user_directory(environment: &Environment) -> Option<PathBuf> {
    let preferred = if environment.is_macos {
        environment.in_home("Library/Application Support/pip").filter(|directory| directory.is_dir())
    } else {
        environment.xdg_directory("XDG_CONFIG_HOME").map(|directory| directory.join("pip"))
    };
    preferred.or_else(|| environment.in_home(".config/pip"))
}
