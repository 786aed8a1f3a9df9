use std::collections::BTreeMap;

use larissa_config::{ModelConfig, Problem, closest};

use crate::parse_version;

const NAME_PREFIX: &str = "larissa.version.";
const TRAFFIC: &str = "larissa.traffic";

/// Names for a model's versions, and how requests that name none are shared between them.
///
/// Both are set in the config's `parameters`, so that the file stays valid for Triton:
///
/// ```text
/// parameters { key: "larissa.version.stable" value { string_value: "3" } }
/// parameters { key: "larissa.version.canary" value { string_value: "4" } }
/// parameters { key: "larissa.traffic" value { string_value: "stable=95, canary=5" } }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Routing {
    /// The version that each name stands for.
    pub names: BTreeMap<String, u64>,
    /// The weight of each version. If there are any, one is above 0.
    pub weights: BTreeMap<u64, u64>,
}

impl Routing {
    /// Whether a key of `parameters` is one of these, and so nothing to do with the backend.
    pub fn is_parameter(key: &str) -> bool {
        key == TRAFFIC || key.starts_with(NAME_PREFIX)
    }

    pub(crate) fn read(config: &ModelConfig, available: &[u64]) -> (Self, Vec<Problem>) {
        let (mut routing, mut problems) = (Self::default(), Vec::new());
        let value = |key: &str| config.parameter(key).unwrap_or_default().trim();
        let at = |key: &str, message: String| Problem::new(format!("parameters[{key:?}]"), message);
        for (key, name) in config.parameters.keys().filter_map(|key| Some((key, key.strip_prefix(NAME_PREFIX)?))) {
            match check_name(name).and_then(|()| existing(value(key), available)) {
                Ok(version) => _ = routing.names.insert(name.to_owned(), version),
                Err(why) => problems.push(at(key, format!("the version named {name:?}: {why}"))),
            }
        }
        if config.parameter(TRAFFIC).is_some() && problems.is_empty() {
            match routing.weights(value(TRAFFIC), available) {
                Ok(weights) => routing.weights = weights,
                Err(why) => problems.push(at(TRAFFIC, format!("{TRAFFIC}: {why}"))),
            }
        }
        (routing, problems)
    }

    pub(crate) fn versions(&self) -> impl Iterator<Item = u64> {
        self.names.values().chain(self.weights.keys()).copied()
    }

    fn weights(&self, text: &str, available: &[u64]) -> Result<BTreeMap<u64, u64>, String> {
        let mut weights = BTreeMap::new();
        for share in text.split(',').map(str::trim).filter(|share| !share.is_empty()) {
            let malformed = || format!("expected a version and a whole number, as in \"stable=95\", found {share:?}");
            let (name, weight) = share.split_once('=').ok_or_else(malformed)?;
            let weight: u32 = weight.trim().trim_end_matches('%').parse().map_err(|_| malformed())?;
            *weights.entry(self.resolve(name.trim(), available)?).or_default() += u64::from(weight);
        }
        if weights.values().all(|&weight| weight == 0) {
            return Err("some version needs a weight above 0".to_owned());
        }
        Ok(weights)
    }

    fn resolve(&self, name: &str, available: &[u64]) -> Result<u64, String> {
        if check_name(name).is_err() {
            return existing(name, available);
        }
        self.names.get(name).copied().ok_or_else(|| match closest(name, self.names.keys().map(String::as_str)) {
            Some(near) => format!("no version is named {name:?}; did you mean {near:?}?"),
            None => format!("no version is named {name:?}; add the parameter \"{NAME_PREFIX}{name}\""),
        })
    }
}

fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    let fits = is_plain && name.starts_with(|c: char| c.is_ascii_alphabetic());
    if fits { Ok(()) } else { Err("a name is a letter, then letters, digits, - and _".to_owned()) }
}

fn existing(text: &str, available: &[u64]) -> Result<u64, String> {
    let version = parse_version(text).filter(|version| available.contains(version));
    version.ok_or_else(|| format!("expected one of the versions {available:?}, found {text:?}"))
}
