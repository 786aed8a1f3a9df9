use std::fs::File;
use std::io::Read;
use std::path::Path;

use larissa_config::decode_text;

use crate::ArchiveError;
use crate::unpack::inside;

const MOST_BYTES: u64 = 1 << 20;

pub(crate) fn read(folder: &Path, file: &str) -> Result<String, ArchiveError> {
    let mut bytes = Vec::new();
    File::open(folder.join(inside(file.as_ref())?))
        .and_then(|opened| opened.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| ArchiveError::file(file, format_args!("cannot read it: {error}")))?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(ArchiveError::file(file, format_args!("it is over the limit of {MOST_BYTES} bytes")));
    }
    Ok(decode_text(&bytes))
}
