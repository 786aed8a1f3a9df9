//! A profile of `~/.aws/config` and `~/.aws/credentials`.

use std::collections::HashMap;

use configparser::ini::Ini;

use crate::Error;
use crate::environment::{self, Environment};

pub(super) struct Profile {
    /// Names it in messages.
    pub(super) origin: String,
    values: HashMap<String, String>,
}

impl Profile {
    /// A profile that was asked for by name must exist.
    pub(super) fn read(chosen: Option<&str>, environment: &Environment) -> Result<Self, Error> {
        let name = chosen.unwrap_or("default");
        let origin = format!("the AWS profile {name:?}");
        let (mut values, mut exists) = (HashMap::new(), name == "default");
        // Later files win.
        for (variable, usual) in
            [("AWS_CONFIG_FILE", ".aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")]
        {
            let Some(path) = environment.path(variable).or_else(|| environment.in_home(usual)) else { continue };
            let Some(text) = environment::read_text_if_present(&path)? else { continue };
            let mut parser = Ini::new_cs();
            parser.set_inline_comment_symbols(Some(&[]));
            let unreadable =
                |_| Error::setting(path.display().to_string(), "expected [sections] of name = value lines");
            for (section, entries) in parser.read(text).map_err(unreadable)? {
                if section.strip_prefix("profile ").unwrap_or(&section).trim() == name {
                    exists = true;
                    values.extend(entries.into_iter().filter_map(|(key, value)| Some((key.to_lowercase(), value?))));
                }
            }
        }
        if !exists {
            return Err(Error::setting(origin, "it is in neither ~/.aws/config nor ~/.aws/credentials"));
        }
        Ok(Self { origin, values })
    }

    pub(super) fn get(&self, key: &str) -> Option<String> {
        self.values.get(key).filter(|value| !value.is_empty()).cloned()
    }

    /// Fails if the profile signs in by a way that only AWS's own tools have.
    pub(super) fn check_supported(&self) -> Result<(), Error> {
        let ways = ["role_arn", "credential_process", "sso_session", "sso_start_url", "login_session"];
        ways.into_iter().find(|key| self.get(key).is_some()).map_or(Ok(()), |key| {
            let fix = "`aws configure export-credentials --format env` prints variables to use instead";
            Err(Error::setting(&self.origin, format!("{key} is not supported; {fix}")))
        })
    }
}
