use std::net::ToSocketAddrs;
use std::time::Duration;

use anyhow::Context;
use larissa_api::{Api, DEFAULT_MAX_INPUT_BYTES, Restrictions};
use larissa_server::{Endpoint, GrpcService, HttpService, ServerBuilder};
use larissa_torchserve::TorchServeHttp;
use regex::{Regex, RegexBuilder};

use super::Switch;
use super::security::SecurityFlags;
use crate::cli::Persona;

const UNIX: &str = "unix:";

#[derive(clap::Args)]
#[command(next_help_heading = "HTTP and gRPC")]
pub(crate) struct NetworkFlags {
    /// The address of all three ports; 0.0.0.0 serves other machines [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    pub(crate) host: Option<String>,

    /// Serve HTTP
    #[arg(long, default_value = "true")]
    allow_http: Switch,
    /// The address for HTTP, and for metrics unless they have their own; or unix:PATH
    #[arg(long, value_name = "ADDRESS")]
    http_address: Option<String>,
    /// The port for HTTP
    #[arg(long, value_name = "PORT", default_value_t = 8000)]
    pub(crate) http_port: u16,
    /// Let other processes listen on the HTTP port too
    #[arg(long, default_value = "false")]
    reuse_http_port: Switch,
    /// The largest HTTP body, before and after decompression
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_MAX_INPUT_BYTES)]
    http_max_input_size: usize,
    /// Require a header for some of: health, metadata, inference, model-config, statistics, model-repository,
    /// shared-memory, trace, logging; may repeat
    #[arg(long, value_name = "API,...:HEADER=VALUE", value_delimiter = '\n')]
    http_restricted_api: Vec<String>,
    /// Give models the headers whose names match, as parameters
    #[arg(long, value_name = "REGEX", value_parser = header_pattern)]
    http_header_forward_pattern: Option<Regex>,
    /// Threads for HTTP and gRPC together, up to one for each processor [default: 8]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..))]
    pub(crate) http_thread_count: Option<u16>,
    /// While requests follow each other this closely, poll for the next in place of sleeping; 0 is never
    #[arg(long, value_name = "MICROSECONDS", default_value_t = 200)]
    pub(crate) busy_poll_micros: u16,

    /// Serve gRPC
    #[arg(long, default_value = "true")]
    allow_grpc: Switch,
    /// The address for gRPC, or unix:PATH
    #[arg(long, value_name = "ADDRESS")]
    grpc_address: Option<String>,
    /// The port for gRPC
    #[arg(long, value_name = "PORT", default_value_t = 8001)]
    pub(crate) grpc_port: u16,
    /// Let other processes listen on the gRPC port too
    #[arg(long, default_value = "false")]
    reuse_grpc_port: Switch,
    /// The largest gRPC message, before and after decompression
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_MAX_INPUT_BYTES)]
    grpc_max_input_size: usize,
    /// As --http-restricted-api; callers send triton-grpc-protocol-HEADER
    #[arg(long, value_name = "API,...:HEADER=VALUE", value_delimiter = '\n')]
    grpc_restricted_protocol: Vec<String>,
    /// Give models the metadata whose names match, as parameters
    #[arg(long, value_name = "REGEX", value_parser = header_pattern)]
    grpc_header_forward_pattern: Option<Regex>,
    /// Compress responses; the three levels are alike
    #[arg(long, value_name = "LEVEL", default_value = "none", value_parser = ["none", "low", "medium", "high"], ignore_case = true)]
    grpc_infer_response_compression_level: String,
    /// Ping a connection that has been silent this long
    #[arg(long, value_name = "MS", default_value_t = 7_200_000, value_parser = clap::value_parser!(u32).range(1..))]
    grpc_keepalive_time: u32,
    /// Close it if the ping goes unanswered this long
    #[arg(long, value_name = "MS", default_value_t = 20_000)]
    grpc_keepalive_timeout: u32,
    /// Ask clients to reconnect after about this long; 0 is never
    #[arg(long, value_name = "MS", default_value_t = 0)]
    grpc_max_connection_age: u32,
    /// Cut off the calls that are still open this long after that; 0 is never
    #[arg(long, value_name = "MS", default_value_t = 0)]
    grpc_max_connection_age_grace: u32,
}

impl NetworkFlags {
    pub(crate) fn add_apis(
        &self,
        mut server: ServerBuilder,
        api: &Api,
        security: &SecurityFlags,
        persona: Persona,
    ) -> anyhow::Result<ServerBuilder> {
        let keys = security.restrictions()?;
        anyhow::ensure!(self.allow_http.0 || self.allow_grpc.0, "--allow-http and --allow-grpc cannot both be false");
        if self.allow_http.0 {
            let restrictions =
                restrictions(keys.clone(), &self.http_restricted_api, "").context("--http-restricted-api")?;
            let service = HttpService::new(forwarding(api, &self.http_header_forward_pattern))
                .restrictions(restrictions.clone())
                .max_input_bytes(self.http_max_input_size);
            let service = TorchServeHttp::in_front_of(service, api.clone(), restrictions, self.http_max_input_size);
            let endpoint = endpoint(self.host_for(&self.http_address, persona), self.http_port)?;
            server = server.http(endpoint.reuse_port(self.reuse_http_port.0).tls(security.tls()?), service);
        }
        if self.allow_grpc.0 {
            let restrictions = restrictions(keys, &self.grpc_restricted_protocol, "triton-grpc-protocol-");
            let service = GrpcService::new(forwarding(api, &self.grpc_header_forward_pattern))
                .restrictions(restrictions.context("--grpc-restricted-protocol")?)
                .max_input_bytes(self.grpc_max_input_size)
                .compress_responses(!self.grpc_infer_response_compression_level.eq_ignore_ascii_case("none"));
            server = server.grpc(self.grpc_endpoint(persona)?.tls(security.grpc_tls()?), service);
        }
        Ok(server)
    }

    /// Where metrics go when they have no address of their own.
    pub(crate) fn metrics_host(&self, persona: Persona) -> &str {
        self.host_for(
            if self.http_address.as_ref().is_some_and(|it| it.starts_with(UNIX)) { &None } else { &self.http_address },
            persona,
        )
    }

    pub(crate) fn host_was_chosen(&self) -> bool {
        self.host.is_some() || (self.http_address.is_some() && self.grpc_address.is_some())
    }

    fn host_for<'a>(&'a self, own: &'a Option<String>, persona: Persona) -> &'a str {
        let default = if persona == Persona::Triton { "0.0.0.0" } else { "127.0.0.1" };
        own.as_deref().or(self.host.as_deref()).unwrap_or(default)
    }

    fn grpc_endpoint(&self, persona: Persona) -> anyhow::Result<Endpoint> {
        let millis = |count: u32| Duration::from_millis(count.into());
        let unless_zero = |count| Some(millis(count)).filter(|duration| !duration.is_zero());
        let endpoint = endpoint(self.host_for(&self.grpc_address, persona), self.grpc_port)?
            .reuse_port(self.reuse_grpc_port.0)
            .keep_alive(millis(self.grpc_keepalive_time), millis(self.grpc_keepalive_timeout));
        let grace = unless_zero(self.grpc_max_connection_age_grace);
        Ok(unless_zero(self.grpc_max_connection_age)
            .into_iter()
            .fold(endpoint, |it, age| it.max_connection_age(age, grace)))
    }
}

/// A name with several addresses, such as `localhost`, gives its first IPv4 one.
pub(crate) fn endpoint(host: &str, port: u16) -> anyhow::Result<Endpoint> {
    if let Some(path) = host.strip_prefix(UNIX) {
        return Ok(Endpoint::unix(path.strip_prefix("//").unwrap_or(path)));
    }
    let addresses = (host.trim_matches(['[', ']']), port).to_socket_addrs();
    let address = addresses.ok().and_then(|addresses| addresses.min_by_key(|address| address.is_ipv6()));
    address.map(Endpoint::new).with_context(|| format!("{host:?} is neither an IP address nor a known host name"))
}

/// No error quotes a rule, since it holds a secret.
fn restrictions(mut restrictions: Restrictions, rules: &[String], header_prefix: &str) -> anyhow::Result<Restrictions> {
    for rule in rules {
        let parts = rule.split_once('=').and_then(|(target, value)| Some((target.split_once(':')?, value)));
        let ((categories, header), value) = parts.context("expected API,...:HEADER=VALUE")?;
        for category in categories.split(',') {
            restrictions =
                restrictions.require(category.trim().parse()?, &format!("{header_prefix}{header}"), value)?;
        }
    }
    Ok(restrictions)
}

fn header_pattern(text: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(text).case_insensitive(true).build()
}

/// As in Triton, an empty pattern forwards nothing.
fn forwarding(api: &Api, pattern: &Option<Regex>) -> Api {
    let pattern = pattern.clone().filter(|pattern| !pattern.as_str().is_empty());
    pattern.into_iter().fold(api.clone(), |api, pattern| api.forward_headers(move |name| pattern.is_match(name)))
}
