//! Chooses the proxy for a URL, from pip's setting or else by the same rules as `larissa-store`.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::Proxy;
use url::Url;

use crate::Error;
use crate::credentials::redact;
use crate::environment::Environment;
use crate::pip_config::{PipConfig, Setting};

/// A proxy cannot reach this machine on our behalf.
const NEVER_PROXIED: &str = "localhost,127.0.0.0/8,::1";

pub(crate) struct Proxies {
    http: Option<Setting>,
    https: Option<Setting>,
    no_proxy: String,
}

impl Proxies {
    pub(crate) fn new(pip: &PipConfig, environment: &Environment) -> Self {
        // pip's own setting overrides all the usual variables, NO_PROXY too.
        if let Some(proxy) = pip.get("proxy") {
            return Self { http: Some(proxy.clone()), https: Some(proxy), no_proxy: String::new() };
        }
        let variable = |name: &str| {
            Setting::from_variable(name, environment)
                .or_else(|| Setting::from_variable(&name.to_uppercase(), environment))
        };
        let listed = variable("no_proxy").map(|list| list.value.to_lowercase()).unwrap_or_default();
        Self {
            http: variable("http_proxy").or_else(|| variable("all_proxy")),
            https: variable("https_proxy").or_else(|| variable("all_proxy")),
            no_proxy: format!("{NEVER_PROXIED},{listed}"),
        }
    }

    pub(crate) fn for_url(&self, url: &Url) -> Result<Option<Proxy>, Error> {
        if self.no_proxy.split([',', ' ']).any(|entry| exempts(entry, url)) {
            return Ok(None);
        }
        let setting = if url.scheme() == "https" { &self.https } else { &self.http };
        setting.as_ref().map(parse).transpose()
    }
}

fn parse(setting: &Setting) -> Result<Proxy, Error> {
    let text = &setting.value;
    let with_scheme = if text.contains("://") { text.clone() } else { format!("http://{text}") };
    // `Url` refuses a bad port, which `Proxy` would replace with the default one.
    Url::parse(&with_scheme)
        .ok()
        .and_then(|url| Proxy::new(url.as_str()).ok())
        .ok_or_else(|| setting.error(format!("expected a proxy such as http://host:3128, found `{}`", redact(text))))
}

/// Whether an entry of `NO_PROXY` covers a URL: `*`, a network, or a host or its domain with an optional port.
fn exempts(entry: &str, url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>()
        && let Ok(network) = entry.parse::<IpNet>().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from))
    {
        return network.contains(&address);
    }
    let port = format!(":{}", url.port_or_known_default().unwrap_or_default());
    let domain = entry.strip_suffix(&port).unwrap_or(entry).trim_start_matches(['*', '.']);
    let is_in_domain = host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    entry == "*" || (!domain.is_empty() && is_in_domain)
}

#[cfg(test)]
mod tests {
    use super::exempts;

    #[test]
    fn no_proxy_entries_cover_hosts_domains_ports_and_networks() {
        for (entry, url, expected) in [
            ("*", "https://a.example", true),
            ("", "https://a.example.", false),
            ("a.example", "https://a.example", true),
            ("a.example", "https://files.a.example", true),
            (".a.example", "https://a.example", true),
            ("*.a.example", "https://files.a.example", true),
            ("a.example", "https://extra.example", false),
            ("a.example:443", "https://a.example", true),
            ("a.example:8443", "https://a.example", false),
            ("10.0.0.0/8", "http://10.1.2.3", true),
            ("10.0.0.0/8", "http://11.1.2.3", false),
            ("10.1.2.3:81", "http://10.1.2.3:81", true),
            ("::1", "http://[::1]:81", true),
        ] {
            assert_eq!(exempts(entry, &url.parse().unwrap()), expected, "{entry} and {url}");
        }
    }
}
