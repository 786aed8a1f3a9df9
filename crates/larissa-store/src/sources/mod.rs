//! The services that hold files, behind one small interface.

mod aws_profile;
mod azure;
mod bucket;
mod google;
mod hub;
mod s3;
mod session;
mod transport;
mod triton;

use std::ops::Range;

use bytes::Bytes;
use larissa_repository::Object;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use self::bucket::Bucket;
use crate::Error;
use crate::address::{Address, Service};
use crate::environment::Environment;
use crate::fault::Fault;

/// Each call is one try. An [`Object::path`] here is the whole key, exactly as the service has it.
pub(crate) trait Source: Send + Sync {
    /// Tells apart stores that have the same address.
    fn endpoint(&self) -> &str;

    /// One page of the keys that start with `prefix`, and perhaps others.
    fn page(&self, prefix: &str, token: Option<&str>) -> Result<Page, Fault>;

    /// A range, never empty, of exactly this revision.
    fn read(&self, object: &Object, range: Range<u64>) -> Result<Body<'_>, Fault>;
}

pub(crate) struct Page {
    pub(crate) objects: Vec<Object>,
    pub(crate) next: Option<String>,
}

pub(crate) type Body<'a> = Box<dyn Iterator<Item = Result<Bytes, Fault>> + 'a>;

pub(crate) fn open(address: &Address, environment: &Environment) -> Result<Box<dyn Source>, Error> {
    triton::report_mount_directory(address, environment);
    Ok(match &address.service {
        Service::S3 { .. } => Box::new(Bucket::<s3::Settings>::open(address, environment)?),
        Service::Azure { .. } => Box::new(Bucket::<azure::Settings>::open(address, environment)?),
        Service::Google => Box::new(google::Google::open(address, environment)?),
        Service::Hub { revision } => Box::new(hub::Hub::open(&address.bucket, revision, environment)?),
    })
}

/// Makes text one part of a URL's path or query.
fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
