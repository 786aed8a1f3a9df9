//! The Hugging Face Hub. A file's revision is its hash, so a commit that leaves it alone does not change it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http::HeaderMap;
use larissa_repository::Object;
use serde::Deserialize;

use super::session::{ANONYMOUS, Session, Signed};
use super::{Body, Page, Source, escape};
use crate::environment::{self, Environment, header_text};
use crate::fault::{Fault, Kind};
use crate::network::{self, Network};
use crate::{Error, checksum};

const TIMEOUT: &str = "HF_HUB_DOWNLOAD_TIMEOUT";

pub(super) struct Hub {
    endpoint: String,
    repository: String,
    revision: String,
    environment: Environment,
    /// The last commit in which each file was listed.
    commits: Mutex<HashMap<Object, Arc<str>>>,
    session: Session<Option<String>>,
    network: Network,
}

#[derive(Deserialize)]
struct Revision {
    sha: String,
}

#[derive(Deserialize)]
struct Entry {
    r#type: String,
    path: String,
    oid: String,
    #[serde(default)]
    size: u64,
    lfs: Option<Lfs>,
}

#[derive(Deserialize)]
struct Lfs {
    oid: String,
    size: u64,
}

impl Hub {
    pub(super) fn open(repository: &str, revision: &str, environment: &Environment) -> Result<Self, Error> {
        token(environment)?;
        let endpoint = environment.text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
        let timeout = environment.text(TIMEOUT).map_or(Ok(network::READ_TIMEOUT), |text| {
            let seconds = text.parse::<u32>().ok().filter(|&seconds| seconds > 0);
            seconds.map(|it| Duration::from_secs(it.into())).ok_or_else(|| Error::setting(TIMEOUT, "expected seconds"))
        })?;
        Ok(Self {
            endpoint: environment::endpoint("HF_ENDPOINT", &endpoint)?,
            repository: repository.to_owned(),
            revision: revision.to_owned(),
            environment: environment.clone(),
            commits: Mutex::default(),
            session: Session::new(),
            network: Network::new(environment, &[], timeout)?,
        })
    }

    fn request<T>(&self, request: impl Fn(Option<&str>) -> Result<T, Fault>) -> Result<T, Fault> {
        let outcome = self.session.with(|| Ok(token(&self.environment)?), |token| request(token.as_deref()));
        // The Hub does not tell a stranger whether a repository exists.
        outcome.map_err(|fault| fault.advise(&Kind::Denied, "the model may be gated, private or misspelt"))
    }
}

impl Source for Hub {
    fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// A token is the commit and the query of the next page.
    fn page(&self, prefix: &str, token: Option<&str>) -> Result<Page, Fault> {
        let api = format!("{}/api/models/{}", self.endpoint, self.repository);
        let (commit, query): (Arc<str>, _) = match token.and_then(|token| token.split_once('?')) {
            Some((commit, query)) => (commit.into(), query),
            None => {
                let url = format!("{api}/revision/{}", escape(&self.revision));
                let (revision, _) = self.request(|token| self.network.json::<Revision>(&url, token))?;
                (escape(&revision.sha).into(), "recursive=true&expand=false")
            }
        };
        let url = format!("{api}/tree/{commit}?{query}");
        let (entries, headers) = self.request(|token| self.network.json::<Vec<Entry>>(&url, token))?;
        let files = entries.into_iter().filter(|entry| entry.r#type == "file" && entry.path.starts_with(prefix));
        let objects: Vec<_> = files
            .map(|entry| match entry.lfs {
                Some(lfs) => Object::new(entry.path, lfs.size, format!("{}{}", checksum::LFS, lfs.oid)),
                None => Object::new(entry.path, entry.size, format!("{}{}", checksum::GIT, entry.oid)),
            })
            .collect();
        let pins = objects.iter().map(|object| (object.clone(), commit.clone()));
        self.commits.lock().unwrap_or_else(PoisonError::into_inner).extend(pins);
        Ok(Page { objects, next: next_query(&headers).map(|query| format!("{commit}?{query}")) })
    }

    fn read(&self, object: &Object, range: Range<u64>) -> Result<Body<'_>, Fault> {
        let commit = self.commits.lock().unwrap_or_else(PoisonError::into_inner).get(object).cloned();
        let path = object.path.split('/').map(escape).collect::<Vec<_>>().join("/");
        let url =
            format!("{}/{}/resolve/{}/{path}", self.endpoint, self.repository, commit.ok_or_else(Fault::changed)?);
        self.request(|token| self.network.read(&url, token, range.clone(), object.size))
    }
}

/// Only the link's query is used, since a mirror may pass on a link to the Hub itself.
fn next_query(headers: &HeaderMap) -> Option<&str> {
    let links = headers.get_all(http::header::LINK).iter().filter_map(|value| value.to_str().ok());
    let mut links = links.flat_map(|links| links.split('<')).filter_map(|link| link.split_once('>'));
    let (url, _) = links.find(|(_, parameters)| parameters.replace('"', "").contains("rel=next"))?;
    Some(url.split_once('?').map_or("", |(_, query)| query))
}

fn token(environment: &Environment) -> Result<Signed<Option<String>>, Error> {
    let none = |origin: &str| Ok(Signed { client: None, origin: origin.to_owned() });
    let some = |origin: String, token| Ok(Signed { client: Some(header_text(&origin, token)?), origin });
    if environment.is_anonymous()? {
        return none(ANONYMOUS);
    }
    if environment.is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")? {
        return none("no token, as HF_HUB_DISABLE_IMPLICIT_TOKEN asks");
    }
    if let Some((name, token)) = environment.first(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]) {
        return some(name.to_owned(), token);
    }
    let cache = environment.xdg_cache().or_else(|| environment.in_home(".cache"));
    let home = environment.path("HF_HOME").or_else(|| Some(cache?.join("huggingface")));
    if let Some(path) = environment.path("HF_TOKEN_PATH").or_else(|| Some(home?.join("token")))
        && let Some(token) = environment::read_text_if_present(&path)?.filter(|token| !token.trim().is_empty())
    {
        return some(format!("the token in {}", path.display()), token.trim().to_owned());
    }
    none("no token; set HF_TOKEN")
}
