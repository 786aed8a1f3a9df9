//! A copy of the process's variables, so that tests can supply their own.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fs, io};

use url::Url;

use crate::Error;

/// Not `Debug`, because variables hold secrets.
#[derive(Clone)]
pub(crate) struct Environment {
    pub(crate) variables: HashMap<OsString, OsString>,
    pub(crate) home: Option<PathBuf>,
}

impl Environment {
    pub(crate) fn of_this_process() -> Self {
        Self { variables: std::env::vars_os().collect(), home: std::env::home_dir().filter(|home| home.is_absolute()) }
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        let text = self.variables.get(OsStr::new(name))?.to_string_lossy();
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// The name and the value of the first of these that is set.
    pub(crate) fn first<'a>(&self, names: &[&'a str]) -> Option<(&'a str, String)> {
        names.iter().find_map(|&name| Some((name, self.text(name)?)))
    }

    pub(crate) fn is_on(&self, name: &str) -> Result<bool, Error> {
        match self.text(name).map(|text| text.to_ascii_lowercase()).as_deref() {
            Some("1" | "true" | "yes" | "on") => Ok(true),
            None | Some("0" | "false" | "no" | "off") => Ok(false),
            Some(_) => Err(Error::setting(name, "expected true or false")),
        }
    }

    pub(crate) fn is_anonymous(&self) -> Result<bool, Error> {
        self.is_on("LARISSA_STORE_ANONYMOUS")
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        let path = Path::new(self.variables.get(OsStr::new(name)).filter(|value| !value.is_empty())?);
        path.strip_prefix("~").ok().and_then(|relative| self.in_home(relative)).or_else(|| Some(path.to_owned()))
    }

    pub(crate) fn in_home(&self, relative: impl AsRef<Path>) -> Option<PathBuf> {
        self.home.as_ref().map(|home| home.join(relative))
    }

    /// The XDG specification says to ignore a relative path.
    pub(crate) fn xdg_cache(&self) -> Option<PathBuf> {
        self.path("XDG_CACHE_HOME").filter(|path| path.is_absolute())
    }
}

/// A file that a user wrote, without its byte order mark.
pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    read_text_if_present(path)?.ok_or_else(|| Error::setting(path.display().to_string(), "there is no such file"))
}

pub(crate) fn read_text_if_present(path: &Path) -> Result<Option<String>, Error> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())),
        Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(cause) => Err(Error::setting(path.display().to_string(), format!("cannot read it: {cause}"))),
    }
}

/// Checks an endpoint, and gives it without a slash at the end.
pub(crate) fn endpoint(name: &str, text: &str) -> Result<String, Error> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && !url.authority().contains('@')
            && url.query().or(url.fragment()).is_none()
            && url.as_str().parse::<http::Uri>().is_ok()
    };
    let url = Url::parse(text).ok().filter(is_plain);
    url.map(|url| url.as_str().trim_end_matches('/').to_owned())
        .ok_or_else(|| Error::setting(name, "expected an http:// or https:// URL, with no password or query"))
}

/// Checks text that goes into a header.
pub(crate) fn header_text(name: &str, text: String) -> Result<String, Error> {
    if text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(text);
    }
    Err(Error::setting(name, "a key or token holds a space, a line break or a character outside ASCII"))
}
