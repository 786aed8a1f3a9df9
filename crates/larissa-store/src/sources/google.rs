//! Google Cloud Storage.
//!
//! `object_store` signs in. Requests use the JSON API, because the XML API that `object_store` speaks is missing from
//! emulators, and its listings drop the generation that pins a download.

use std::io::Write;
use std::ops::Range;

use larissa_repository::Object;
use object_store::gcp::{GcpCredentialProvider, GoogleCloudStorageBuilder};
use serde::Deserialize;

use super::session::{ANONYMOUS, Session, Signed};
use super::transport::{Transport, no_retries};
use super::triton::Entry;
use super::{Body, Page, Source, escape};
use crate::Error;
use crate::address::Address;
use crate::environment::{self, Environment};
use crate::fault::Fault;
use crate::network::{self, Network};

const EMULATOR: &str = "STORAGE_EMULATOR_HOST";
const CREDENTIALS: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const NONE_FOUND: &str = "no credentials; set GOOGLE_APPLICATION_CREDENTIALS";

pub(super) struct Google {
    address: Address,
    environment: Environment,
    endpoint: String,
    session: Session<Option<GcpCredentialProvider>>,
    network: Network,
}

enum Identity {
    Nobody(&'static str),
    File { origin: String, json: String, is_user: bool },
    Machine,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    /// Required, so that another server's JSON is not taken for an empty bucket.
    #[serde(rename = "kind")]
    _kind: String,
    #[serde(default)]
    items: Vec<Item>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Item {
    name: String,
    size: String,
    generation: String,
}

impl Google {
    pub(super) fn open(address: &Address, environment: &Environment) -> Result<Self, Error> {
        identity(address, environment)?;
        let endpoint = match environment.text(EMULATOR) {
            Some(url) if url.contains("://") => environment::endpoint(EMULATOR, &url)?,
            Some(host) => environment::endpoint(EMULATOR, &format!("http://{host}"))?,
            None => "https://storage.googleapis.com".to_owned(),
        };
        let network = Network::new(environment, &[], network::READ_TIMEOUT)?;
        Ok(Self {
            address: address.clone(),
            environment: environment.clone(),
            endpoint,
            session: Session::new(),
            network,
        })
    }

    fn request<T>(&self, request: impl Fn(Option<&str>) -> Result<T, Fault>) -> Result<T, Fault> {
        self.session.with(
            || self.connect(),
            |provider| {
                let credential = provider.as_ref().map(|it| self.network.wait(it.get_credential())).transpose()?;
                request(credential.as_ref().map(|credential| &*credential.bearer))
            },
        )
    }

    fn connect(&self) -> Result<Signed<Option<GcpCredentialProvider>>, Fault> {
        let builder = GoogleCloudStorageBuilder::new()
            .with_http_connector(Transport::new(&self.network)?)
            .with_retry(no_retries())
            .with_bucket_name(&self.address.bucket);
        let (client, origin) = match identity(&self.address, &self.environment)? {
            Identity::Nobody(origin) => (None, origin.to_owned()),
            Identity::File { origin, json, is_user } => {
                let store = if is_user {
                    // `object_store` takes a user's credentials only as a file, and not with a byte order mark.
                    let mut copy = tempfile::NamedTempFile::new()?;
                    copy.write_all(json.as_bytes())?;
                    builder.with_application_credentials(copy.path().to_string_lossy()).build()
                } else {
                    builder.with_service_account_key(json).build()
                };
                let store =
                    store.map_err(|_| Error::setting(&origin, "a field or the private key is missing or bad"))?;
                (Some(store.credentials().clone()), origin)
            }
            Identity::Machine => match builder.build()?.credentials() {
                found if self.network.finds(&**found) => (Some(found.clone()), "the machine's account".to_owned()),
                _ => (None, NONE_FOUND.to_owned()),
            },
        };
        Ok(Signed { client, origin })
    }
}

impl Source for Google {
    fn endpoint(&self) -> &str {
        &self.endpoint
    }

    fn page(&self, prefix: &str, token: Option<&str>) -> Result<Page, Fault> {
        let url = format!(
            "{}/storage/v1/b/{}/o?fields=kind,nextPageToken,items(name,size,generation)&prefix={}{}",
            self.endpoint,
            self.address.bucket,
            escape(prefix),
            token.map(|token| format!("&pageToken={}", escape(token))).unwrap_or_default(),
        );
        let (listing, _) = self.request(|token| self.network.json::<Listing>(&url, token))?;
        let object = |item: Item| Ok(Object::new(item.name, item.size.parse()?, item.generation));
        let objects: Result<_, std::num::ParseIntError> = listing.items.into_iter().map(object).collect();
        let objects = objects.map_err(|_| Fault::lasting("the listing has a size that is not a number"))?;
        Ok(Page { objects, next: listing.next_page_token })
    }

    fn read(&self, object: &Object, range: Range<u64>) -> Result<Body<'_>, Fault> {
        let (bucket, key, generation) = (&self.address.bucket, escape(&object.path), escape(&object.revision));
        let url = format!("{}/download/storage/v1/b/{bucket}/o/{key}?alt=media&generation={generation}", self.endpoint);
        self.request(|token| self.network.read(&url, token, range.clone(), object.size))
    }
}

fn identity(address: &Address, environment: &Environment) -> Result<Identity, Error> {
    if environment.is_anonymous()? {
        return Ok(Identity::Nobody(ANONYMOUS));
    }
    if environment.text(EMULATOR).is_some() {
        return Ok(Identity::Nobody("no credentials, since STORAGE_EMULATOR_HOST is set"));
    }
    let entry = Entry::find("gs", address, environment)?;
    let gcloud = environment.path("CLOUDSDK_CONFIG").or_else(|| environment.in_home(".config/gcloud"));
    let path = (entry.map(|entry| entry.text()).transpose()?.flatten().map(Into::into))
        .or_else(|| environment.path(CREDENTIALS))
        .or_else(|| Some(gcloud?.join("application_default_credentials.json")).filter(|path| path.exists()));
    let Some(path) = path else {
        return Ok(if environment.is_on("NO_GCE_CHECK")? { Identity::Nobody(NONE_FOUND) } else { Identity::Machine });
    };
    let (origin, json) = (format!("the credentials in {}", path.display()), environment::read_text(&path)?);
    match serde_json::from_str::<serde_json::Value>(&json).unwrap_or_default()["type"].as_str() {
        Some(kind @ ("service_account" | "authorized_user")) => {
            Ok(Identity::File { origin, json, is_user: kind == "authorized_user" })
        }
        _ => Err(Error::setting(origin, "expected JSON whose type is service_account or authorized_user")),
    }
}
