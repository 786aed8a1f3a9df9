//! Where an Azure container is, and who asks for it.

use std::collections::HashMap;

use object_store::azure::{AzureAccessKey, AzureConfigKey as Key, MicrosoftAzure, MicrosoftAzureBuilder};

use super::bucket::Cloud;
use super::session::{ANONYMOUS, Signed};
use super::transport::{Transport, no_retries};
use super::triton::Entry;
use crate::Error;
use crate::address::{Address, Service, is_label};
use crate::environment::{self, Environment};
use crate::fault::Fault;
use crate::network::Network;

const CONNECTION: &str = "AZURE_STORAGE_CONNECTION_STRING";
const NONE_FOUND: &str = "no credentials; set AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN";

pub(super) struct Settings {
    account: String,
    overruled_account: Option<String>,
    container: String,
    endpoint: String,
    /// Each is tried in turn, and the last is used without a try.
    identities: Vec<Identity>,
}

/// Where credentials come from, and the options that say so.
type Identity = (String, Vec<(Key, String)>);

impl Cloud for Settings {
    type Client = MicrosoftAzure;

    const CERTIFICATE_VARIABLES: &[&str] = &[];

    fn read(address: &Address, environment: &Environment) -> Result<Self, Error> {
        let (named, signature) = match &address.service {
            Service::Azure { account, signature } => (account.clone(), signature.clone()),
            _ => (None, None),
        };
        let entry = Entry::find("as", address, environment)?;
        let variables =
            ["AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_KEY", "AZURE_STORAGE_AUTH_TYPE", "AZURE_STORAGE_CLIENT_ID"];
        let (origin, [account, key, way, client], mut connection) = match &entry {
            Some(entry) => (
                &*entry.origin,
                entry.fields(["account_str", "account_key", "auth_type", "client_id"])?,
                HashMap::new(),
            ),
            None => ("AZURE_STORAGE_KEY", variables.map(|name| environment.text(name)), connection(environment)?),
        };
        // A signature must not be sent to another account's endpoint.
        if signature.is_some() && named.is_some() && connection.get("accountname") != named.as_ref() {
            connection.clear();
        }
        let way = way.filter(|_| signature.is_none());
        let part = |name: &str| connection.get(name).cloned();

        // As in Triton, the credentials' account wins. An address with a signature has its own credentials.
        let account = (named.clone().filter(|_| signature.is_some()))
            .or_else(|| part("accountname").or(account).or(named.clone()))
            .filter(|account| is_label(account))
            .ok_or_else(|| Error::setting("AZURE_STORAGE_ACCOUNT", "expected the storage account's name"))?;
        let endpoint = (part("blobendpoint").map(|url| (CONNECTION, url)))
            .or_else(|| environment.first(&["AZURE_STORAGE_SERVICE_ENDPOINT", "AZURE_STORAGE_ENDPOINT"]))
            .unwrap_or_else(|| {
                let protocol = part("defaultendpointsprotocol").unwrap_or_else(|| "https".to_owned());
                let suffix = part("endpointsuffix").unwrap_or_else(|| "core.windows.net".to_owned());
                (CONNECTION, format!("{protocol}://{account}.blob.{suffix}"))
            });

        let secrets = [
            ("the address's signature", Key::SasKey, signature),
            (CONNECTION, Key::AccessKey, part("accountkey")),
            (CONNECTION, Key::SasKey, part("sharedaccesssignature")),
            (origin, Key::AccessKey, key),
            (
                "AZURE_STORAGE_KEY",
                Key::AccessKey,
                environment.text("AZURE_STORAGE_ACCOUNT_KEY").filter(|_| entry.is_none()),
            ),
            ("AZURE_STORAGE_SAS_TOKEN", Key::SasKey, environment.text("AZURE_STORAGE_SAS_TOKEN")),
        ];
        let secret = secrets.into_iter().find_map(|(origin, kind, value)| Some((origin, kind, value?)));
        let may_need_application = way.as_deref().map_or(secret.is_none(), |way| way == "default");
        let application = if may_need_application { application(environment)? } else { None };
        let machine = managed_identity(client, environment);
        let identities = match (way.as_deref(), secret, application) {
            _ if environment.is_anonymous()? => vec![unsigned(ANONYMOUS)],
            (None | Some("key"), Some((origin, kind, value)), _) => {
                if kind == Key::AccessKey && AzureAccessKey::try_new(&value).is_err() {
                    return Err(Error::setting(origin, "expected the account key in Base64"));
                }
                vec![(origin.to_owned(), vec![(kind, value)])]
            }
            (Some("key"), None, _) => vec![unsigned(NONE_FOUND)],
            (Some("managed_identity"), ..) => vec![machine],
            (None | Some("default"), _, Some(application)) => vec![application],
            (Some("default"), _, None) => {
                let login = ("the account of `az login`".to_owned(), vec![(Key::UseAzureCli, "true".to_owned())]);
                vec![machine, login, unsigned(NONE_FOUND)]
            }
            (None, None, None) => vec![machine, unsigned(NONE_FOUND)],
            (Some(_), ..) => {
                let name = entry.as_ref().map_or("AZURE_STORAGE_AUTH_TYPE", |entry| &entry.origin);
                return Err(Error::setting(name, "expected the auth type key, managed_identity or default"));
            }
        };
        Ok(Self {
            overruled_account: named.filter(|named| *named != account),
            account,
            container: address.bucket.clone(),
            endpoint: environment::endpoint(endpoint.0, &endpoint.1)?,
            identities,
        })
    }

    fn endpoint(&self) -> String {
        self.endpoint.clone()
    }

    fn report(&self) {
        if let Some(named) = &self.overruled_account {
            tracing::warn!("Using the Azure account {} of the credentials, not {named} of the address", self.account);
        }
    }

    fn connect(self, network: &Network, _: Option<String>) -> Result<Signed<MicrosoftAzure>, Fault> {
        let builder = MicrosoftAzureBuilder::new()
            .with_http_connector(Transport::new(network)?)
            .with_retry(no_retries())
            .with_account(self.account)
            .with_container_name(self.container)
            .with_endpoint(self.endpoint);
        let mut identities = self.identities.into_iter();
        loop {
            let (origin, options) = identities.next().unwrap_or_else(|| unsigned(NONE_FOUND));
            let builder = options.into_iter().fold(builder.clone(), |it, (key, value)| it.with_config(key, value));
            // The error would quote the signature.
            let client = builder.build().map_err(|_| Error::setting(&origin, "it is not well formed"))?;
            if identities.len() == 0 || network.finds(&**client.credentials()) {
                return Ok(Signed { client, origin });
            }
        }
    }
}

/// Its parts, by their names in lower case.
fn connection(environment: &Environment) -> Result<HashMap<String, String>, Error> {
    let text = environment.text(CONNECTION).unwrap_or_default();
    let parts = text.split(';').map(str::trim).filter(|part| !part.is_empty());
    let parts: Option<HashMap<_, _>> =
        parts.map(|part| part.split_once('=').map(|(name, value)| (name.to_lowercase(), value.to_owned()))).collect();
    parts.filter(|parts| !parts.contains_key("usedevelopmentstorage")).ok_or_else(|| {
        Error::setting(CONNECTION, "expected AccountName=...;AccountKey=..., with BlobEndpoint=... for an emulator")
    })
}

/// A workload identity or a service principal.
fn application(environment: &Environment) -> Result<Option<Identity>, Error> {
    const CERTIFICATE: &str = "AZURE_CLIENT_CERTIFICATE_PATH";
    let Some((name, proof)) = environment.first(&["AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE"]) else {
        let unsupported = |_| Err(Error::setting(CERTIFICATE, "it is not supported; use AZURE_CLIENT_SECRET"));
        return environment.text(CERTIFICATE).map_or(Ok(None), unsupported);
    };
    let needed = |other| environment.text(other).ok_or_else(|| Error::setting(name, format!("needs {other}")));
    let mut options = vec![
        (if name == "AZURE_CLIENT_SECRET" { Key::ClientSecret } else { Key::FederatedTokenFile }, proof),
        (Key::ClientId, needed("AZURE_CLIENT_ID")?),
        (Key::AuthorityId, needed("AZURE_TENANT_ID")?),
    ];
    let host = environment.text("AZURE_AUTHORITY_HOST");
    options.extend(host.map(|host| (Key::AuthorityHost, host.trim_end_matches('/').to_owned())));
    Ok(Some((format!("AZURE_CLIENT_ID and {name}"), options)))
}

fn managed_identity(client: Option<String>, environment: &Environment) -> Identity {
    let client = client.or_else(|| environment.text("AZURE_CLIENT_ID")).map(|id| (Key::ClientId, id));
    let endpoint = environment.text("IDENTITY_ENDPOINT").map(|url| (Key::MsiEndpoint, url));
    ("the managed identity".to_owned(), client.into_iter().chain(endpoint).collect())
}

fn unsigned(origin: &str) -> Identity {
    (origin.to_owned(), vec![(Key::SkipSignature, "true".to_owned())])
}
