use std::fmt;

use http::Uri;
use http::uri::Authority;

use crate::ClientError;

/// Where a server is, and how it is spoken to.
#[derive(Clone, Debug)]
pub(crate) struct Address {
    pub(crate) grpc: bool,
    pub(crate) tls: bool,
    pub(crate) authority: Authority,
    /// Empty, or a path with no slash at its end.
    prefix: String,
}

impl Address {
    pub(crate) fn parse(text: &str) -> Result<Self, ClientError> {
        // The text is quoted only once it is known to hold no password or token.
        if text.contains(['@', '?', '#']) {
            let problem = "an address cannot have `@`, `?` or `#`; send credentials in a header";
            return Err(ClientError::setting(problem));
        }
        let wrong = |problem: &str| ClientError::setting(format_args!("address {text:?}: {problem}"));
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
        let (grpc, tls) = match scheme.to_ascii_lowercase().as_str() {
            "http" => (false, false),
            "https" => (false, true),
            "grpc" => (true, false),
            "grpcs" => (true, true),
            _ => return Err(wrong("expected it to start with http://, https://, grpc:// or grpcs://")),
        };
        let uri = format!("http://{rest}").parse::<Uri>().ok();
        let parts = uri.as_ref().and_then(|uri| Some((uri.authority().filter(|found| is_whole(found))?, uri.path())));
        let (authority, path) = parts.ok_or_else(|| wrong("expected HOST[:PORT][/PREFIX], as in localhost:8000"))?;
        Ok(Self { grpc, tls, authority: authority.clone(), prefix: path.trim_end_matches('/').to_owned() })
    }

    /// What a call's path is appended to.
    pub(crate) fn base(&self) -> String {
        format!("http{}://{}{}", if self.tls { "s" } else { "" }, self.authority, self.prefix)
    }

    pub(crate) fn uri(&self) -> Result<Uri, ClientError> {
        self.base().parse().map_err(|error| ClientError::setting(format_args!("address {self}: {error}")))
    }
}

/// `Authority` takes a port that is no number as no port, which would send the call to port 80.
fn is_whole(authority: &Authority) -> bool {
    !authority.host().is_empty() && (authority.port_u16().is_some() || authority.as_str() == authority.host())
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, secure) = (if self.grpc { "grpc" } else { "http" }, if self.tls { "s" } else { "" });
        write!(formatter, "{scheme}{secure}://{}{}", self.authority, self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_or_refused() {
        let good = [
            ("host:8000", "http://host:8000"),
            ("HTTPS://host/a/b/", "https://host/a/b"),
            (" grpcs://[::1]:1\n", "grpcs://[::1]:1"),
        ];
        for (text, expected) in good {
            assert_eq!(Address::parse(text).unwrap().to_string(), expected);
        }
        for text in ["", ":80", "host:", "host:99999", "host:x", "ftp://host", "a b", "u:secret@host", "host?secret"] {
            assert!(!Address::parse(text).unwrap_err().to_string().contains("secret"), "{text}");
        }
    }
}
