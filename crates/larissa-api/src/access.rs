use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use http::{HeaderMap, HeaderName};
use subtle::ConstantTimeEq;

use crate::{ApiError, Status};

/// A group of calls that can be restricted together. It prints and parses under Triton's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Category {
    Health,
    Metadata,
    Inference,
    SharedMemory,
    ModelConfig,
    ModelRepository,
    Statistics,
    Trace,
    Logging,
}

const CATEGORIES: [(Category, &str); 9] = [
    (Category::Health, "health"),
    (Category::Metadata, "metadata"),
    (Category::Inference, "inference"),
    (Category::SharedMemory, "shared-memory"),
    (Category::ModelConfig, "model-config"),
    (Category::ModelRepository, "model-repository"),
    (Category::Statistics, "statistics"),
    (Category::Trace, "trace"),
    (Category::Logging, "logging"),
];

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(CATEGORIES[*self as usize].1)
    }
}

impl FromStr for Category {
    type Err = RestrictionError;

    fn from_str(name: &str) -> Result<Self, RestrictionError> {
        let found = CATEGORIES.iter().find(|(_, known)| *known == name);
        found.map(|(category, _)| *category).ok_or_else(|| RestrictionError::UnknownCategory(name.to_owned()))
    }
}

/// A restriction that cannot be set up.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum RestrictionError {
    #[error("there is no API category {0:?}; expected one of {known}", known = CATEGORIES.map(|(_, name)| name).join(", "))]
    UnknownCategory(String),
    #[error("the {0} API is restricted twice")]
    Twice(Category),
    #[error("{0:?} cannot be the name of a header")]
    BadHeader(String),
    #[error("the value for the {0} API is empty")]
    EmptyValue(Category),
}

/// Which calls need a secret header. By default, none.
#[derive(Clone, Default)]
pub struct Restrictions {
    rules: BTreeMap<Category, (HeaderName, String)>,
}

impl Restrictions {
    /// Restricts nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets only those callers use a category who send this header with this value.
    pub fn require(mut self, category: Category, header: &str, value: &str) -> Result<Self, RestrictionError> {
        let header = header.parse().map_err(|_| RestrictionError::BadHeader(header.to_owned()))?;
        if value.is_empty() {
            return Err(RestrictionError::EmptyValue(category));
        }
        match self.rules.insert(category, (header, value.to_owned())) {
            None => Ok(self),
            Some(_) => Err(RestrictionError::Twice(category)),
        }
    }

    /// Whether a caller with these headers may use a category. Values are compared in constant time.
    pub fn check(&self, category: Category, headers: &HeaderMap) -> Result<(), ApiError> {
        let Some((header, secret)) = self.rules.get(&category) else { return Ok(()) };
        if headers.get(header).is_some_and(|sent| sent.as_bytes().ct_eq(secret.as_bytes()).into()) {
            return Ok(());
        }
        Err(ApiError::new(
            Status::Forbidden,
            format_args!("the {category} API is restricted; send the header {header}"),
        ))
    }
}

/// Leaves the secrets out.
impl fmt::Debug for Restrictions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.rules.iter().map(|(category, (header, _))| (category, header))).finish()
    }
}
