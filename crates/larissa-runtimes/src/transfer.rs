//! Writes the bytes of one wheel to a file as they arrive, checking them and reporting progress.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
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
    /// The parts yet to be checked. The last is the one under way.
    parts: Vec<Part<'a>>,
    /// The hash and the length of what has arrived of that one.
    hash: Context,
    part_bytes: u64,
    /// All that has arrived since `Started`, and the most that ever had.
    done_bytes: u64,
    most_bytes: u64,
    /// Whether a `Started` still lacks its `Finished`.
    is_started: bool,
}

impl<'a> Transfer<'a> {
    pub(crate) fn new(wheel: &'a Wheel, destination: &'a Path, observer: &'a Observer) -> Result<Self, Error> {
        Ok(Self {
            wheel,
            destination,
            file: File::create(destination).map_err(Error::cache("create", destination))?,
            observer,
            parts: if wheel.parts.is_empty() {
                vec![wheel.whole()]
            } else {
                wheel.parts.iter().rev().copied().collect()
            },
            hash: Context::new(&SHA256),
            part_bytes: 0,
            done_bytes: 0,
            most_bytes: 0,
            is_started: false,
        })
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.parts.is_empty()
    }

    /// The range to ask for next, unless that is the whole wheel.
    pub(crate) fn wanted(&self) -> Option<Range<u64>> {
        let part = self.parts.last()?;
        Some(part.start + self.part_bytes..part.start + part.bytes).filter(|range| *range != (0..self.wheel.bytes))
    }

    /// Takes the answer to a request for what is [wanted](Self::wanted). All the parts count as one download.
    pub(crate) fn save(&mut self, reply: Reply) -> Result<(), Failure> {
        if !reply.is_partial {
            self.finish();
            self.parts = vec![self.wheel.whole()];
            (self.hash, self.part_bytes, self.done_bytes) = (Context::new(&SHA256), 0, 0);
        }
        if !std::mem::replace(&mut self.is_started, true) {
            let total_bytes = Some(self.parts.iter().map(|part| part.bytes).sum());
            (self.observer)(Progress::Started { file: self.wheel.file, total_bytes });
        }
        let Some(&part) = self.parts.last() else { return Ok(()) };
        let place = redact(reply.url.as_str());
        self.receive(reply, &part, &place)?;

        let found = hexadecimal(std::mem::replace(&mut self.hash, Context::new(&SHA256)).finish());
        if found != part.sha256 {
            return Err(Failure::Permanent(format!("expected SHA-256 {} from {place}, found {found}", part.sha256)));
        }
        self.parts.pop();
        self.part_bytes = 0;
        Ok(())
    }

    fn finish(&mut self) {
        if std::mem::take(&mut self.is_started) {
            (self.observer)(Progress::Finished);
        }
    }

    fn receive(&mut self, Reply { url, body, .. }: Reply, part: &Part, place: &str) -> Result<(), Failure> {
        let before = self.part_bytes;
        let wrong_size = |found: &str| format!("expected {} bytes from {place}, found {found}", part.bytes - before);
        if let Some(announced) = body.content_length().filter(|&announced| announced != part.bytes - before) {
            return Err(Failure::Permanent(wrong_size(&announced.to_string())));
        }

        self.file.seek(SeekFrom::Start(part.start + before)).map_err(Error::cache("write", self.destination))?;
        let mut reader = body.into_reader();
        let mut buffer = vec![0; CHUNK_BYTES];
        let reason = loop {
            let chunk = match reader.read(&mut buffer) {
                Ok(0) => break wrong_size(&(self.part_bytes - before).to_string()),
                Ok(length) => &buffer[..length],
                Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
                Err(cause) => break broken_off(&url, &cause),
            };
            self.part_bytes += chunk.len() as u64;
            self.done_bytes += chunk.len() as u64;
            if self.part_bytes > part.bytes {
                return Err(Failure::Permanent(wrong_size("more")));
            }
            self.hash.update(chunk);
            self.file.write_all(chunk).map_err(Error::cache("write", self.destination))?;
            (self.observer)(Progress::Advanced { done_bytes: self.done_bytes });
        };

        let has_advanced = self.done_bytes > self.most_bytes;
        self.most_bytes = self.most_bytes.max(self.done_bytes);
        match self.part_bytes == part.bytes {
            true => Ok(()),
            false if has_advanced => Err(Failure::Interrupted(reason)),
            false => Err(Failure::Transient(reason)),
        }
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
