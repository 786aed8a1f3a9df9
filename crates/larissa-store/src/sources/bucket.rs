//! S3 and Azure, through `object_store`.

use std::iter;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use futures_util::TryStreamExt;
use larissa_repository::Object;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore};

use super::session::{Session, Signed};
use super::transport::{self, IsListing};
use super::{Body, Page, Source};
use crate::Error;
use crate::address::Address;
use crate::environment::Environment;
use crate::fault::{Fault, Kind};
use crate::network::{self, Network};

/// Starts the revision of an object that has no ETag.
const TIME: &str = "time:";

/// A cloud's settings for one bucket.
pub(super) trait Cloud: Sized {
    type Client: ObjectStore + PaginatedListStore;

    const CERTIFICATE_VARIABLES: &[&str];

    fn read(address: &Address, environment: &Environment) -> Result<Self, Error>;

    fn endpoint(&self) -> String;

    /// Logs the settings that are overruled.
    fn report(&self) {}

    /// `region` is where the service has said that the bucket is.
    fn connect(self, network: &Network, region: Option<String>) -> Result<Signed<Self::Client>, Fault>;
}

pub(super) struct Bucket<C: Cloud> {
    address: Address,
    environment: Environment,
    endpoint: String,
    region: Mutex<Option<String>>,
    session: Session<C::Client>,
    network: Network,
    cloud: PhantomData<fn() -> C>,
}

impl<C: Cloud> Bucket<C> {
    pub(super) fn open(address: &Address, environment: &Environment) -> Result<Self, Error> {
        let settings = C::read(address, environment)?;
        settings.report();
        Ok(Self {
            address: address.clone(),
            environment: environment.clone(),
            endpoint: settings.endpoint(),
            region: Mutex::default(),
            session: Session::new(),
            network: Network::new(environment, C::CERTIFICATE_VARIABLES, network::READ_TIMEOUT)?,
            cloud: PhantomData,
        })
    }

    fn request<T>(&self, request: impl AsyncFn(&C::Client) -> object_store::Result<T>) -> Result<T, Fault> {
        let region = || self.region.lock().unwrap_or_else(PoisonError::into_inner);
        let connect = || C::read(&self.address, &self.environment)?.connect(&self.network, region().clone());
        let attempt = || self.session.with(connect, |client| self.network.wait(request(client)));
        attempt().or_else(|fault| {
            let Kind::Elsewhere(found) = fault.kind else { return Err(fault) };
            *region() = Some(found);
            attempt()
        })
    }
}

impl<C: Cloud> Source for Bucket<C> {
    fn endpoint(&self) -> &str {
        &self.endpoint
    }

    fn page(&self, prefix: &str, token: Option<&str>) -> Result<Page, Fault> {
        let mut options = PaginatedListOptions { page_token: token.map(str::to_owned), ..Default::default() };
        options.extensions.insert(IsListing);
        let prefix = Some(prefix).filter(|prefix| !prefix.is_empty());
        let page = self.request(async |client| client.list_paginated(prefix, options.clone()).await)?;
        let object = |meta: &ObjectMeta| Object::new(transport::unwrap_name(&meta.location), meta.size, revision(meta));
        Ok(Page { objects: page.result.objects.iter().map(object).collect(), next: page.page_token })
    }

    fn read(&self, object: &Object, range: Range<u64>) -> Result<Body<'_>, Fault> {
        let key = Path::parse(&object.path).map_err(Fault::lasting)?;
        let etag = (!object.revision.starts_with(TIME)).then(|| format!("\"{}\"", object.revision));
        let options = GetOptions::new()
            .with_if_match(etag.clone())
            .with_range(Some(range).filter(|range| *range != (0..object.size)));
        let answer = self.request(async |client| client.get_opts(&key, options.clone()).await)?;
        // Not every server that speaks these protocols honours If-Match.
        let found = if etag.is_some() { revision(&answer.meta) } else { time(&answer.meta) };
        if found != object.revision || answer.meta.size != object.size {
            return Err(Fault::changed());
        }
        let mut chunks = answer.into_stream();
        Ok(Box::new(iter::from_fn(move || self.network.wait(chunks.try_next()).transpose())))
    }
}

/// Azure quotes an ETag in a header, and not in a listing.
fn revision(meta: &ObjectMeta) -> String {
    let etag = meta.e_tag.as_deref().map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
    etag.filter(|etag| !etag.is_empty()).map_or_else(|| time(meta), str::to_owned)
}

fn time(meta: &ObjectMeta) -> String {
    format!("{TIME}{}", meta.last_modified.timestamp())
}
