/// Where one of TorchServe's ports listens.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Address {
    /// A name or an IP address. `None` if the settings leave it to the server.
    pub host: Option<String>,
    /// Its number.
    pub port: u16,
    /// Whether it speaks TLS.
    pub is_secure: bool,
}

impl Address {
    pub(super) fn port(port: u16) -> Self {
        Self { host: None, port, is_secure: false }
    }

    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        const EXPECTED: &str = "expected http://HOST:PORT or https://HOST:PORT";
        let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(EXPECTED)?;
        let port = url.port_or_known_default().ok_or(EXPECTED)?;
        Ok(Self { host: url.host_str().map(str::to_owned), port, is_secure: url.scheme() == "https" })
    }
}
