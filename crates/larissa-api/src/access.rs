use std::borrow::Cow;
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
    #[error("a key has at least {SHORTEST_KEY} characters, all printable ASCII, and no spaces")]
    WeakKey,
}

const SHORTEST_KEY: usize = 16;

/// A proxy on this machine makes every caller look local, but says so in one of these.
const PROXY_HEADERS: [&str; 5] = ["forwarded", "via", "x-forwarded-for", "x-forwarded-proto", "x-real-ip"];

/// In a request's extensions, says that its connection comes from the server's own machine, so that it may
/// [upload](Restrictions::check_upload) without a key.
///
/// `larissa-server` adds it. Under another server every caller counts as remote. Add it there only if web pages are
/// refused too: a browser is on this machine, whoever wrote the page.
#[derive(Clone, Copy, Debug)]
pub struct FromThisMachine;

/// What an API key allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Calling models, and asking about them.
    Inference,
    /// That, and the repository, trace and logging APIs.
    Management,
}

/// Which calls need a key or a secret header. By default, none.
#[derive(Clone, Default)]
pub struct Restrictions {
    rules: BTreeMap<Category, (HeaderName, String)>,
    keys: Vec<(Role, String)>,
    allows_remote_uploads: bool,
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

    /// Adds a key. Once there is any, every call but health needs one, as `Authorization: Bearer` or `X-API-Key`.
    pub fn key(mut self, role: Role, key: &str) -> Result<Self, RestrictionError> {
        if key.len() < SHORTEST_KEY || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(RestrictionError::WeakKey);
        }
        self.keys.push((role, key.to_owned()));
        Ok(self)
    }

    /// Whether another machine may send a config or files with a load, which is to run code, without a management key.
    pub fn remote_uploads(mut self, allowed: bool) -> Self {
        self.allows_remote_uploads = allowed;
        self
    }

    /// Whether a caller that may load models may also send a config or files with them.
    pub fn check_upload(&self, headers: &HeaderMap, extensions: &http::Extensions) -> Result<(), ApiError> {
        let is_local =
            extensions.get::<FromThisMachine>().is_some() && !PROXY_HEADERS.iter().any(|&it| headers.contains_key(it));
        if is_local || self.allows_remote_uploads || self.role(headers) == Some(Role::Management) {
            return Ok(());
        }
        let why = "a config or files sent with a load can run code, so from another machine they need a management key, \
                   or a server started with --allow-remote-uploads";
        Err(ApiError::new(Status::Forbidden, why))
    }

    /// The headers, without any that may hold one of the server's secrets.
    pub fn without_secrets<'a>(&self, headers: &'a HeaderMap) -> Cow<'a, HeaderMap> {
        let keys = ["authorization", "x-api-key"].into_iter().filter(|_| !self.keys.is_empty());
        let secret = keys.chain(self.rules.values().map(|(header, _)| header.as_str()));
        secret.fold(Cow::Borrowed(headers), |mut headers, name| {
            headers.to_mut().remove(name);
            headers
        })
    }

    fn role(&self, headers: &HeaderMap) -> Option<Role> {
        let bearer = headers.get(http::header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let bearer =
            bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, key)| key.trim().as_bytes());
        let sent = headers.get("x-api-key").map(|key| key.as_bytes()).or(bearer)?;
        let matching = self.keys.iter().filter(|(_, key)| sent.ct_eq(key.as_bytes()).into());
        matching.map(|(role, _)| *role).max_by_key(|&role| role == Role::Management)
    }

    fn check_key(&self, category: Category, headers: &HeaderMap) -> Result<(), ApiError> {
        let manages = matches!(category, Category::ModelRepository | Category::Trace | Category::Logging);
        match self.role(headers) {
            None => Err(ApiError::new(Status::Unauthenticated, "send a valid API key, as `Authorization: Bearer KEY`")),
            Some(Role::Inference) if manages => {
                Err(ApiError::new(Status::Forbidden, format_args!("the {category} API needs a management key")))
            }
            Some(_) => Ok(()),
        }
    }

    /// Whether a caller with these headers may use a category. Secrets are compared in constant time.
    pub fn check(&self, category: Category, headers: &HeaderMap) -> Result<(), ApiError> {
        if !self.keys.is_empty() && category != Category::Health {
            self.check_key(category, headers)?;
        }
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
