//! Where an S3 bucket is, and who asks for it.

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};

use super::aws_profile::Profile;
use super::bucket::Cloud;
use super::session::{ANONYMOUS, Signed};
use super::transport::{Transport, no_retries};
use super::triton::Entry;
use crate::Error;
use crate::address::{Address, Service, is_label};
use crate::environment::{self, Environment, header_text};
use crate::fault::Fault;
use crate::network::Network;

const NONE_FOUND: &str = "no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
const INSTANCE: &str = "the instance's role";

pub(super) struct Settings {
    bucket: String,
    endpoint: Option<String>,
    region: String,
    requester_pays: bool,
    identity: Identity,
}

/// Where credentials come from, and the options that say so.
type Identity = (String, Vec<(Key, String)>);

impl Cloud for Settings {
    type Client = AmazonS3;

    const CERTIFICATE_VARIABLES: &[&str] = &["AWS_CA_BUNDLE"];

    fn read(address: &Address, environment: &Environment) -> Result<Self, Error> {
        let entry = Entry::find("s3", address, environment)?;
        let fields = entry.as_ref().map(|it| it.fields(["key_id", "secret_key", "session_token", "region", "profile"]));
        let [id, secret, token, region, entry_profile] = fields.transpose()?.unwrap_or_default();
        let name = entry_profile.clone().or_else(|| environment.text("AWS_PROFILE"));
        let profile = Profile::read(name.as_deref(), environment)?;

        let identity = if environment.is_anonymous()? {
            unsigned(ANONYMOUS)
        } else if let Some(keys) = keys(entry.as_ref().map_or("", |entry| &entry.origin), [id, secret, token])? {
            keys
        } else if entry_profile.is_some() {
            of_profile(&profile, environment)?.map_or_else(|| of_machine(environment), Ok)?
        } else {
            usual_identity(&profile, environment)?
        };

        let region = region
            .or_else(|| environment.first(&["AWS_REGION", "AWS_DEFAULT_REGION"]).map(|(_, region)| region))
            .or_else(|| profile.get("region"))
            .unwrap_or_else(|| "us-east-1".to_owned());
        if !is_label(&region) {
            return Err(Error::setting("the AWS region", format!("expected a name such as us-east-1, not {region:?}")));
        }
        let endpoint = match &address.service {
            Service::S3 { endpoint: Some(endpoint) } => Some(endpoint.clone()),
            _ => (environment.first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]))
                .or_else(|| Some((&profile.origin, profile.get("endpoint_url")?)))
                .map(|(name, url)| environment::endpoint(name, &url))
                .transpose()?,
        };
        let wants_fips = environment.is_on("AWS_USE_FIPS_ENDPOINT")?;
        if endpoint.is_none() && (wants_fips || profile.get("services").is_some()) {
            let name = if wants_fips { "AWS_USE_FIPS_ENDPOINT" } else { "`services` in the AWS profile" };
            return Err(Error::setting(name, "it is not supported; give the endpoint in AWS_ENDPOINT_URL_S3"));
        }
        let requester_pays = environment.text("AWS_REQUEST_PAYER").is_some_and(|payer| payer == "requester")
            || environment.is_on("AWS_REQUEST_PAYER")?;
        Ok(Self { bucket: address.bucket.clone(), endpoint, region, requester_pays, identity })
    }

    fn endpoint(&self) -> String {
        self.endpoint.clone().unwrap_or_default()
    }

    fn connect(self, network: &Network, region: Option<String>) -> Result<Signed<AmazonS3>, Fault> {
        let region = region.unwrap_or(self.region);
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let builder = AmazonS3Builder::new()
            .with_http_connector(Transport::new(network)?)
            .with_retry(no_retries())
            .with_bucket_name(self.bucket)
            .with_endpoint(self.endpoint.unwrap_or_else(|| format!("https://s3.{region}.{domain}")))
            .with_config(Key::StsEndpoint, format!("https://sts.{region}.{domain}"))
            .with_region(region)
            .with_request_payer(self.requester_pays);
        let build = |(origin, options): Identity| {
            let builder = options.into_iter().fold(builder.clone(), |it, (key, value)| it.with_config(key, value));
            Ok(Signed { client: builder.build()?, origin })
        };
        build(self.identity).and_then(|signed| {
            let is_absent = signed.origin == INSTANCE && !network.finds(&**signed.client.credentials());
            if is_absent { build(unsigned(NONE_FOUND)) } else { Ok(signed) }
        })
    }
}

/// In the order of AWS's own tools.
fn usual_identity(profile: &Profile, environment: &Environment) -> Result<Identity, Error> {
    let variables = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
    let role = ["AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_SESSION_NAME"];
    if let Some(keys) = keys("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", variables.map(|it| environment.text(it)))? {
        return Ok(keys);
    }
    if let [(set, Some(_)), (unset, None)] | [(unset, None), (set, Some(_))] =
        [role[0], role[1]].map(|name| (name, environment.text(name)))
    {
        return Err(Error::setting(set, format!("needs {unset}")));
    }
    if let Some(role) = web_identity("the role in AWS_ROLE_ARN", role.map(|it| environment.text(it)), environment)? {
        return Ok(role);
    }
    of_profile(profile, environment)?.map_or_else(|| of_machine(environment), Ok)
}

fn of_profile(profile: &Profile, environment: &Environment) -> Result<Option<Identity>, Error> {
    let role = ["role_arn", "web_identity_token_file", "role_session_name"].map(|key| profile.get(key));
    if let Some(role) = web_identity(&profile.origin, role, environment)? {
        return Ok(Some(role));
    }
    let values = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"].map(|key| profile.get(key));
    match keys(&profile.origin, values)? {
        Some(keys) if profile.get("role_arn").is_none() => Ok(Some(keys)),
        _ => profile.check_supported().map(|()| None),
    }
}

fn of_machine(environment: &Environment) -> Result<Identity, Error> {
    const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
    const TOKEN_FILE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
    const METADATA: &str = "AWS_EC2_METADATA_SERVICE_ENDPOINT";
    let container = "the container's role".to_owned();
    if let Some(uri) = environment.text("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") {
        return Ok((container, vec![(Key::ContainerCredentialsRelativeUri, uri)]));
    }
    if let Some(uri) = environment.text(FULL_URI) {
        let file =
            environment.text(TOKEN_FILE).ok_or_else(|| Error::setting(FULL_URI, format!("needs {TOKEN_FILE}")))?;
        let options = vec![(Key::ContainerCredentialsFullUri, uri), (Key::ContainerAuthorizationTokenFile, file)];
        return Ok((container, options));
    }
    if environment.is_on("AWS_EC2_METADATA_DISABLED")? {
        return Ok(unsigned(NONE_FOUND));
    }
    let endpoint = environment.text(METADATA).map(|url| environment::endpoint(METADATA, &url)).transpose()?;
    Ok((INSTANCE.to_owned(), endpoint.map(|url| (Key::MetadataEndpoint, url)).into_iter().collect()))
}

fn keys(origin: &str, values: [Option<String>; 3]) -> Result<Option<Identity>, Error> {
    match values {
        [None, None, _] => Ok(None),
        [Some(id), Some(secret), token] => {
            let mut options = vec![(Key::AccessKeyId, header_text(origin, id)?), (Key::SecretAccessKey, secret)];
            options.extend(token.map(|token| header_text(origin, token)).transpose()?.map(|token| (Key::Token, token)));
            Ok(Some((origin.to_owned(), options)))
        }
        _ => Err(Error::setting(origin, "expected both a key id and a secret key")),
    }
}

fn web_identity(origin: &str, role: [Option<String>; 3], environment: &Environment) -> Result<Option<Identity>, Error> {
    const STS: &str = "AWS_ENDPOINT_URL_STS";
    let [Some(role), Some(token_file), session] = role else { return Ok(None) };
    let mut options = vec![(Key::RoleArn, role), (Key::WebIdentityTokenFile, token_file)];
    options.extend(session.map(|name| (Key::RoleSessionName, name)));
    if let Some(url) = environment.text(STS) {
        options.push((Key::StsEndpoint, environment::endpoint(STS, &url)?));
    }
    Ok(Some((origin.to_owned(), options)))
}

fn unsigned(origin: &str) -> Identity {
    (origin.to_owned(), vec![(Key::SkipSignature, "true".to_owned())])
}
