//! The handshake, whose form never changes.

use std::io::{self, ErrorKind};

use serde::{Deserialize, Serialize};

/// The newest version. Each from 1 up to it is spoken for good.
///
/// A new field that a peer may ignore needs no new version, and is `#[serde(default)]`. Anything else does: a message,
/// a data type, a device, a longer tuple. It is then sent only to a peer that agreed to that version.
const NEWEST: u32 = 1;

/// The first frame in each direction.
#[derive(Serialize, Deserialize)]
pub(crate) struct Hello {
    /// From the server, the newest that it speaks. From the worker, the one that both will.
    larissa_worker_protocol: u32,
    /// Of this crate, which tells a later server what config fields a worker knows.
    #[serde(default)]
    release: String,
    #[serde(default)]
    pub(crate) wants_line: bool,
}

impl Hello {
    fn new(version: u32) -> Self {
        Self { larissa_worker_protocol: version, release: env!("CARGO_PKG_VERSION").to_owned(), wants_line: false }
    }

    pub(crate) fn offer() -> Self {
        Self::new(NEWEST)
    }

    pub(crate) fn reply(&self) -> Self {
        Self::new(self.larissa_worker_protocol.min(NEWEST))
    }

    pub(crate) fn check_reply(&self) -> io::Result<()> {
        let chosen = self.larissa_worker_protocol;
        if (1..=NEWEST).contains(&chosen) {
            return Ok(());
        }
        let message = format!("it speaks worker protocol {chosen}, and this server speaks {NEWEST} at most");
        Err(io::Error::new(ErrorKind::InvalidData, message))
    }
}
