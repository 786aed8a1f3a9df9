//! Which package indexes to ask, and asking one where a wheel is.

use std::io::Read;
use std::ops::Range;

use url::Url;

use crate::catalog::Wheel;
use crate::client::{Client, Reply, Wanted, broken_off};
use crate::credentials::{Credentials, redact};
use crate::environment::Environment;
use crate::index_page;
use crate::pip_config::PipConfig;
use crate::retry::Failure;

const PYPI: &str = "https://pypi.org/simple";
const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";
const MAX_PAGE_BYTES: u64 = 32 << 20;

/// The main index, then the extra ones.
pub(crate) fn configured_urls(chosen: Option<&str>, pip: &PipConfig, environment: &Environment) -> Vec<String> {
    let main = chosen
        .or_else(|| environment.text("PIP_INDEX_URL"))
        .or_else(|| environment.text("UV_DEFAULT_INDEX").map(without_uv_name))
        .or_else(|| environment.text("UV_INDEX_URL"))
        .map(str::to_owned)
        .or_else(|| pip.get("index-url").map(|setting| setting.value))
        .unwrap_or_else(|| PYPI.to_owned());
    let extra = pip.get("extra-index-url").map(|setting| setting.value).unwrap_or_default();
    std::iter::once(main).chain(extra.split_whitespace().map(str::to_owned)).collect()
}

/// uv takes `name=URL` as well as a bare URL.
fn without_uv_name(index: &str) -> &str {
    index.split_once('=').filter(|(name, _)| !name.contains(':')).map_or(index, |(_, url)| url)
}

pub(crate) struct Index<'a> {
    client: &'a Client,
    url: Url,
    credentials: Option<Credentials>,
}

impl<'a> Index<'a> {
    pub(crate) fn new(client: &'a Client, text: &str) -> Result<Self, Failure> {
        let mut url = Url::parse(text).map_err(|cause| {
            Failure::Permanent(format!("expected an index URL such as {PYPI}, found `{}` ({cause})", redact(text)))
        })?;
        let credentials = Credentials::take_from(&mut url);
        Ok(Self { client, url, credentials })
    }

    /// The URL of the wheel, from its project's page.
    pub(crate) fn find(&self, wheel: &Wheel) -> Result<Url, Failure> {
        let mut project = self.url.clone();
        project.set_path(&format!("{}/{}/", self.url.path().trim_end_matches('/'), wheel.project));
        let Reply { url, body, .. } = self.client.get(&project, Wanted::All(ACCEPT), self.credentials.as_ref())?;
        let unusable = |problem| Failure::Permanent(format!("{} {problem}", redact(url.as_str())));

        let mut page = Vec::new();
        body.into_reader()
            .take(MAX_PAGE_BYTES + 1)
            .read_to_end(&mut page)
            .map_err(|cause| Failure::Transient(broken_off(&url, &cause)))?;
        if page.len() as u64 > MAX_PAGE_BYTES {
            return Err(unusable(format!("is larger than the {} MiB allowed for an index page", MAX_PAGE_BYTES >> 20)));
        }
        let link = index_page::find_link(&String::from_utf8_lossy(&page), &url, wheel.file)
            .map_err(|cause| unusable(format!("is not a package index page of version 1 ({cause})")))?
            .ok_or_else(|| unusable("does not list the file".to_owned()))?;
        // PEP 592 allows a yanked file where it is pinned exactly.
        if link.is_yanked {
            tracing::warn!("Its publisher has yanked {}; a later release of Larissa may replace it", wheel.file);
        }
        Ok(link.url)
    }

    /// Asks for a range of a file, which is not empty, or for all of it.
    pub(crate) fn open(&self, link: &Url, range: Option<Range<u64>>) -> Result<Reply, Failure> {
        let range = range.map(|range| Wanted::Range { first: range.start, last: range.end - 1 });
        self.client.get(link, range.unwrap_or(Wanted::All("*/*")), self.credentials.as_ref())
    }
}
