//! Downloads a wheel from the first index that has a correct copy.

use std::path::Path;

use crate::catalog::Wheel;
use crate::client::Client;
use crate::index::Index;
use crate::progress::Observer;
use crate::retry::{Failure, with_retries};
use crate::transfer::Transfer;
use crate::{Error, Runtime};

pub(crate) struct Downloader<'a> {
    pub(crate) runtime: Runtime,
    pub(crate) client: Client,
    pub(crate) index_urls: Vec<String>,
    pub(crate) observer: &'a Observer,
}

impl Downloader<'_> {
    /// On success, `destination` is the wheel, or has each of its parts in place with holes between them.
    pub(crate) fn download(&self, wheel: &Wheel, destination: &Path) -> Result<(), Error> {
        let mut reasons = Vec::new();
        for index_url in &self.index_urls {
            match self.download_from(index_url, wheel, destination) {
                Ok(()) => return Ok(()),
                Err(Failure::Local(error)) => return Err(error),
                Err(
                    Failure::Transient(reason)
                    | Failure::Throttled(reason, _)
                    | Failure::Interrupted(reason)
                    | Failure::Permanent(reason),
                ) => reasons.push(reason),
            }
        }
        Err(Error::Download { runtime: self.runtime, file: wheel.file.to_owned(), reasons: reasons.join("; ") })
    }

    fn download_from(&self, index_url: &str, wheel: &Wheel, destination: &Path) -> Result<(), Failure> {
        let index = Index::new(&self.client, index_url)?;
        let link = with_retries(|| index.find(wheel))?;
        let mut transfer = Transfer::new(wheel, destination, self.observer)?;
        while !transfer.is_complete() {
            with_retries(|| transfer.save(index.open(&link, transfer.wanted())?))?;
        }
        Ok(())
    }
}
