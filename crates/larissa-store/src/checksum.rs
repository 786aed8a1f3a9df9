//! Hashes, of downloads and of the cache's keys.

use std::fs::File;
use std::io::Read;

use larissa_repository::Object;
use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};

use crate::fault::Fault;

/// Starts a revision that is the SHA-256 of the file.
pub(crate) const LFS: &str = "sha256:";
/// Starts a revision that is the file's Git object id.
pub(crate) const GIT: &str = "git:";

/// Checks a file whose revision is a hash. Any other passes.
pub(crate) fn verify(mut file: &File, object: &Object) -> Result<(), Fault> {
    let (mut hash, expected) = if let Some(expected) = object.revision.strip_prefix(LFS) {
        (Context::new(&SHA256), expected)
    } else if let Some(expected) = object.revision.strip_prefix(GIT) {
        let mut hash = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
        hash.update(format!("blob {}\0", object.size).as_bytes());
        (hash, expected)
    } else {
        return Ok(());
    };
    let mut buffer = vec![0; 1 << 18];
    while let count @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..count]);
    }
    let found = hex(hash.finish().as_ref());
    if found.eq_ignore_ascii_case(expected) {
        return Ok(());
    }
    Err(Fault::lasting(format_args!("its checksum is {found}, and the listing says {expected:?}")))
}

/// A file name that stands for these texts, in this order.
pub(crate) fn key(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut hash = Context::new(&SHA256);
    for text in texts {
        hash.update(&(text.as_ref().len() as u64).to_le_bytes());
        hash.update(text.as_ref().as_bytes());
    }
    hex(&hash.finish().as_ref()[..16])
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
