//! The forms that a store's address takes.

use percent_encoding::percent_decode_str;

use crate::{Error, environment, names};

/// Not `Debug`, because an Azure address may hold a signature.
#[derive(Clone)]
pub(crate) struct Address {
    pub(crate) service: Service,
    /// The bucket, the container, or the hub's `owner/name`.
    pub(crate) bucket: String,
    /// With no slash at either end.
    pub(crate) path: String,
    /// The whole address, tidied and without secrets.
    pub(crate) location: String,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Service {
    S3 { endpoint: Option<String> },
    Google,
    Azure { account: Option<String>, signature: Option<String> },
    Hub { revision: String },
}

type Parsed<'a> = Result<(Service, String, &'a [&'a str]), &'static str>;

impl Address {
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        Self::read(text).map_err(|reason| Error::Address { address: without_secrets(text), reason: reason.to_owned() })
    }

    fn read(text: &str) -> Result<Self, &'static str> {
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let scheme = scheme.to_ascii_lowercase();
        let (rest, signature) = rest.split_once('?').map_or((rest, None), |(rest, query)| (rest, Some(query)));
        let protocol = ["http://", "https://"].into_iter().find(|start| scheme == "s3" && rest.starts_with(start));
        let rest = &rest[protocol.map_or(0, str::len)..];
        let parts: Vec<_> = rest.split('/').filter(|part| !part.is_empty()).collect();
        let (service, bucket, path) = match scheme.as_str() {
            "s3" => s3(protocol, &parts),
            "gs" => bucket(Service::Google, &parts, "expected gs://bucket/path"),
            "as" => azure(&parts, signature),
            "az" => {
                let service = Service::Azure { account: None, signature: signature.map(str::to_owned) };
                bucket(service, &parts, "expected az://container/path")
            }
            "hf" => hub(&parts),
            _ => Err("expected it to start with s3://, gs://, as://, az:// or hf://"),
        }?;
        if signature.is_some() && !matches!(service, Service::Azure { .. }) {
            return Err("only an Azure address takes a query");
        }
        let path = path.join("/");
        if !path.is_empty() {
            names::check(&path)?;
        }
        let location = format!("{scheme}://{}{}", protocol.unwrap_or_default(), parts.join("/"));
        Ok(Self { service, bucket, path, location })
    }

    pub(crate) fn name(&self) -> &str {
        names::split(if self.path.is_empty() { &self.bucket } else { &self.path }).1
    }
}

fn bucket<'a>(service: Service, parts: &'a [&'a str], expected: &'static str) -> Parsed<'a> {
    match parts {
        [bucket, path @ ..] if is_label(bucket) => Ok((service, (*bucket).to_owned(), path)),
        _ => Err(expected),
    }
}

fn s3<'a>(protocol: Option<&str>, parts: &'a [&'a str]) -> Parsed<'a> {
    const EXPECTED: &str =
        "expected s3://bucket/path, s3://host:port/bucket/path or s3://https://host:port/bucket/path";
    match parts {
        [host, ..] if host.contains('@') => Err("credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        [host, rest @ ..] if protocol.is_some() || host.contains(':') => {
            // As in Triton, a host with no protocol is plain HTTP.
            let url = format!("{}{host}", protocol.unwrap_or("http://"));
            let endpoint = environment::endpoint("", &url).map_err(|_| EXPECTED)?;
            bucket(Service::S3 { endpoint: Some(endpoint) }, rest, EXPECTED)
        }
        _ => bucket(Service::S3 { endpoint: None }, parts, EXPECTED),
    }
}

fn azure<'a>(parts: &'a [&'a str], signature: Option<&str>) -> Parsed<'a> {
    const EXPECTED: &str = "expected as://account/container/path";
    let (host, rest) = parts.split_first().ok_or(EXPECTED)?;
    let account = host.strip_suffix(".blob.core.windows.net").unwrap_or(host);
    if !account.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(EXPECTED);
    }
    let service = Service::Azure { account: Some(account.to_owned()), signature: signature.map(str::to_owned) };
    bucket(service, rest, EXPECTED)
}

fn hub<'a>(parts: &'a [&'a str]) -> Parsed<'a> {
    const EXPECTED: &str = "expected hf://owner/name, with an optional @revision and /path";
    let parts = match parts {
        ["models", rest @ ..] => rest,
        ["datasets" | "spaces" | "kernels" | "buckets", ..] => return Err("only the Hub's models can be read"),
        _ => parts,
    };
    let [owner, name, path @ ..] = parts else { return Err(EXPECTED) };
    let (name, revision) = name.split_once('@').unwrap_or((name, "main"));
    let (revision, path) = match (revision, path) {
        ("refs", [kind @ ("pr" | "convert"), which, path @ ..]) => (format!("refs/{kind}/{which}"), path),
        _ => (percent_decode_str(revision).decode_utf8_lossy().into_owned(), path),
    };
    if !is_label(owner) || !is_label(name) || names::check(&revision).is_err() {
        return Err(EXPECTED);
    }
    Ok((Service::Hub { revision }, format!("{owner}/{name}"), path))
}

/// Whether this can go into a URL as it is. Azure's own containers start with a dollar sign.
pub(crate) fn is_label(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.$".contains(&byte))
}

fn without_secrets(text: &str) -> String {
    let text = text.split('?').next().unwrap_or_default();
    let is_revision =
        |rest: &str| !rest.contains(':') && rest.find('/').is_some_and(|slash| Some(slash) < rest.find('@'));
    match (text.split_once("://"), text.rsplit_once('@')) {
        (Some((scheme, rest)), Some((_, after))) if scheme != "hf" || !is_revision(rest) => {
            format!("{scheme}://***@{after}")
        }
        _ => text.to_owned(),
    }
}
