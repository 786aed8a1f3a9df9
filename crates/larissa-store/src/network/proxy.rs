//! Chooses the proxy for a URL, by the same rules as `larissa-runtimes`.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

use crate::Error;
use crate::environment::Environment;

/// This machine and the clouds' metadata services, which a proxy cannot reach on our behalf.
const NEVER_PROXIED: &str = "localhost,127.0.0.0/8,::1,169.254.0.0/16,fd00:ec2::/32,metadata.google.internal";
const SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

/// Not `Debug`, because a proxy's URL may hold a password.
#[derive(Clone)]
pub(super) struct Proxies {
    http: Option<Url>,
    https: Option<Url>,
    exempt: String,
}

impl Proxies {
    pub(super) fn read(environment: &Environment) -> Result<Self, Error> {
        let listed = environment.first(&["no_proxy", "NO_PROXY"]).map(|(_, hosts)| hosts).unwrap_or_default();
        let proxy = |own: [&str; 2]| {
            let setting = environment.first(&[own[0], own[1], "all_proxy", "ALL_PROXY"]).filter(|_| listed != "*");
            setting.map(|(name, text)| parse(name, &text)).transpose()
        };
        Ok(Self {
            http: proxy(["http_proxy", "HTTP_PROXY"])?,
            https: proxy(["https_proxy", "HTTPS_PROXY"])?,
            exempt: format!("{NEVER_PROXIED},{}", listed.to_lowercase()),
        })
    }

    pub(super) fn for_url(&self, url: &Url) -> Option<&Url> {
        let proxy = if url.scheme() == "https" { &self.https } else { &self.http };
        proxy.as_ref().filter(|_| !self.exempt.split([',', ' ']).any(|entry| exempts(entry, url)))
    }
}

fn parse(name: &str, text: &str) -> Result<Url, Error> {
    let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
    // reqwest would go round a proxy of any other scheme, in silence.
    let url = url.ok().filter(|url| url.has_host() && SCHEMES.contains(&url.scheme()));
    url.ok_or_else(|| Error::setting(name, "expected a URL such as http://proxy:3128"))
}

/// An entry is `*`, a network, or a host or its domain with an optional port.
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
    use super::*;

    #[test]
    fn no_proxy_takes_wildcards_ports_networks_and_spaces() {
        let variables = [
            ("ALL_PROXY", "any:1"),
            ("https_proxy", "secure:2"),
            ("NO_PROXY", "*.A.example b.example:9000, 10.0.0.0/8"),
        ];
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let proxies = Proxies::read(&Environment { variables, home: None }).unwrap();
        for (url, expected) in [
            ("https://s3.a.example", None),
            ("http://b.example:9000", None),
            ("http://10.1.2.3", None),
            ("http://[::1]:9000", None),
            ("http://b.example", Some("any")),
            ("https://extra.example", Some("secure")),
        ] {
            assert_eq!(proxies.for_url(&url.parse().unwrap()).and_then(Url::host_str), expected, "{url}");
        }
    }
}
