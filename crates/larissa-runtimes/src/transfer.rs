//! Writes the bytes of one wheel to a file as they arrive, checking them and reporting progress.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;

use ring::digest::{Context, Digest, SHA256};

use crate::catalog::{Part, Wheel};
use crate::client::{Reply, broken_off};
use crate::credentials::redact;
use crate::progress::Observer;
use crate::retry::Failure;
use crate::{Error, Progress};

const CHUNK_BYTES: usize = 128 << 10;

pub(crate) struct Transfer<'a> {
    wheel: &'a Wheel<'a>,
    destination: &'a Path,
    file: File,
    observer: &'a Observer,
    /// The bytes that are checked and in the file.
    kept_bytes: u64,
    /// Whether a `Started` still lacks its `Finished`.
    is_started: bool,
}

impl<'a> Transfer<'a> {
    pub(crate) fn new(wheel: &'a Wheel, destination: &'a Path, observer: &'a Observer) -> Result<Self, Error> {
        let file = File::create(destination).map_err(Error::cache("create", destination))?;
        Ok(Self { wheel, destination, file, observer, kept_bytes: 0, is_started: false })
    }

    pub(crate) fn save_whole(&mut self, reply: Reply) -> Result<(), Failure> {
        self.finish();
        self.kept_bytes = 0;
        self.start(self.wheel.bytes);
        self.save(reply, &self.wheel.whole())
    }

    /// All the parts count as one download.
    pub(crate) fn save_part(&mut self, reply: Reply, part: &Part) -> Result<(), Failure> {
        if !self.is_started {
            self.start(self.wheel.parts.iter().map(|part| part.bytes).sum());
        }
        self.save(reply, part)
    }

    fn start(&mut self, total_bytes: u64) {
        self.is_started = true;
        (self.observer)(Progress::Started { file: self.wheel.file, total_bytes: Some(total_bytes) });
    }

    fn finish(&mut self) {
        if std::mem::take(&mut self.is_started) {
            (self.observer)(Progress::Finished);
        }
    }

    fn save(&mut self, Reply { url, body, .. }: Reply, part: &Part) -> Result<(), Failure> {
        let place = redact(url.as_str());
        let wrong_size = |found: &str| format!("expected {} bytes from {place}, found {found}", part.bytes);
        if let Some(announced) = body.content_length().filter(|&announced| announced != part.bytes) {
            return Err(Failure::Permanent(wrong_size(&announced.to_string())));
        }

        self.file.seek(SeekFrom::Start(part.start)).map_err(Error::cache("write", self.destination))?;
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
            if done_bytes > part.bytes {
                return Err(Failure::Permanent(wrong_size("more")));
            }
            hash.update(chunk);
            self.file.write_all(chunk).map_err(Error::cache("write", self.destination))?;
            (self.observer)(Progress::Advanced { done_bytes: self.kept_bytes + done_bytes });
        }

        if done_bytes < part.bytes {
            return Err(Failure::Transient(wrong_size(&done_bytes.to_string())));
        }
        let found = hexadecimal(hash.finish());
        if found != part.sha256 {
            return Err(Failure::Permanent(format!("expected SHA-256 {} from {place}, found {found}", part.sha256)));
        }
        self.kept_bytes += done_bytes;
        Ok(())
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        self.finish();
    }
}

pub(crate) fn hexadecimal(digest: Digest) -> String {
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
