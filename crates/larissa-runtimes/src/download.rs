//! Downloads a wheel from the first index that has a correct copy.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use ring::digest::{Context, Digest, SHA256};

use crate::catalog::Wheel;
use crate::client::{Client, Reply, broken_off};
use crate::credentials::redact;
use crate::index::Index;
use crate::progress::Observer;
use crate::retry::{Failure, with_retries};
use crate::{Error, Progress, Runtime};

const CHUNK_BYTES: usize = 128 << 10;

pub(crate) struct Downloader<'a> {
    pub(crate) runtime: Runtime,
    pub(crate) client: Client,
    pub(crate) index_urls: Vec<String>,
    pub(crate) observer: &'a Observer,
}

impl Downloader<'_> {
    /// On success, `destination` has the pinned size and hash.
    pub(crate) fn download(&self, wheel: &Wheel, destination: &Path) -> Result<(), Error> {
        let mut reasons = Vec::new();
        for index_url in &self.index_urls {
            match self.download_from(index_url, wheel, destination) {
                Ok(()) => return Ok(()),
                Err(Failure::Local(error)) => return Err(error),
                Err(Failure::Transient(reason) | Failure::Permanent(reason)) => reasons.push(reason),
            }
        }
        Err(Error::Download { runtime: self.runtime, file: wheel.file.to_owned(), reasons: reasons.join("; ") })
    }

    fn download_from(&self, index_url: &str, wheel: &Wheel, destination: &Path) -> Result<(), Failure> {
        let index = Index::new(&self.client, index_url)?;
        let link = with_retries(|| index.find(wheel))?;
        with_retries(|| {
            let reply = index.open(&link)?;
            (self.observer)(Progress::Started { file: wheel.file, total_bytes: Some(wheel.bytes) });
            let outcome = self.save(reply, wheel, destination);
            (self.observer)(Progress::Finished);
            outcome
        })
    }

    fn save(&self, Reply { url, body }: Reply, wheel: &Wheel, destination: &Path) -> Result<(), Failure> {
        let place = redact(url.as_str());
        let wrong_size = |found: &str| format!("expected {} bytes from {place}, found {found}", wheel.bytes);
        if let Some(announced) = body.content_length().filter(|&announced| announced != wheel.bytes) {
            return Err(Failure::Permanent(wrong_size(&announced.to_string())));
        }

        let mut file = File::create(destination).map_err(Error::cache("create", destination))?;
        let mut reader = body.into_reader();
        let mut hash = Context::new(&SHA256);
        let mut buffer = vec![0; CHUNK_BYTES];
        let mut done_bytes = 0;
        loop {
            let chunk = match reader.read(&mut buffer) {
                Ok(0) => break,
                Ok(length) => &buffer[..length],
                Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
                Err(cause) => return Err(broken_off(&url, &cause)),
            };
            done_bytes += chunk.len() as u64;
            if done_bytes > wheel.bytes {
                return Err(Failure::Permanent(wrong_size("more")));
            }
            hash.update(chunk);
            file.write_all(chunk).map_err(Error::cache("write", destination))?;
            (self.observer)(Progress::Advanced { done_bytes });
        }

        if done_bytes < wheel.bytes {
            return Err(Failure::Transient(wrong_size(&done_bytes.to_string())));
        }
        let found = hexadecimal(hash.finish());
        if found != wheel.sha256 {
            return Err(Failure::Permanent(format!("expected SHA-256 {} from {place}, found {found}", wheel.sha256)));
        }
        Ok(())
    }
}

pub(crate) fn hexadecimal(digest: Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
