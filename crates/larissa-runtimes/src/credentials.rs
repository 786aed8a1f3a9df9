//! Keeps the secrets in URLs away from other servers and out of messages.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use url::{Origin, Url};

/// A user name and password, bound to the scheme, host and port that they were given for.
pub(crate) struct Credentials {
    origin: Origin,
    authorization: String,
}

impl Credentials {
    /// Removes the credentials from `url` and returns them.
    pub(crate) fn take_from(url: &mut Url) -> Option<Self> {
        if url.username().is_empty() && url.password().is_none() {
            return None;
        }
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let authorization = format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>()));
        url.set_username("").and(url.set_password(None)).ok()?;
        Some(Self { origin: url.origin(), authorization })
    }

    /// The value of the `Authorization` header, if `url` is entitled to it.
    pub(crate) fn authorization_for(&self, url: &Url) -> Option<&str> {
        (url.origin() == self.origin).then_some(&self.authorization)
    }
}

/// A URL without its credentials, or its query, which may hold a signature.
///
/// This works on the text, because a password with a bare `/` or `#` does not parse as a password.
pub(crate) fn redact(url: &str) -> String {
    let scheme =
        url.split_once("://").map(|(scheme, _)| scheme).filter(|scheme| scheme.chars().all(char::is_alphanumeric));
    let shown = match (url.rsplit_once('@'), scheme) {
        (Some((_, rest)), Some(scheme)) => format!("{scheme}://****@{rest}"),
        (Some((_, rest)), None) => format!("****@{rest}"),
        (None, _) => url.to_owned(),
    };
    shown.split(['?', '#']).next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::redact;

    #[test]
    fn secrets_are_hidden_even_in_malformed_urls() {
        assert_eq!(redact("https://ann:secret@host/simple"), "https://****@host/simple");
        assert_eq!(redact("https://token@host/simple"), "https://****@host/simple");
        assert_eq!(redact("https://ann:se/c#r@et@host/simple"), "https://****@host/simple");
        assert_eq!(redact("ann:se://cret@host:3128"), "****@host:3128");
        assert_eq!(redact("https://host/a.whl?signature=secret"), "https://host/a.whl");
    }
}
