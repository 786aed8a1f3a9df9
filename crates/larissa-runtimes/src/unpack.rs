//! Takes the wanted members out of a wheel.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use zip::ZipArchive;

use crate::Error;
use crate::catalog::Wheel;

/// The names written come from the catalog and never from the archive, so none can lead out of `directory`.
pub(crate) fn unpack(wheel: &Wheel, archive: &Path, directory: &Path) -> Result<(), Error> {
    let error = |problem| Error::Unpack { file: wheel.file.to_owned(), problem };
    let archive = File::open(archive).map_err(Error::cache("read", archive))?;
    let mut archive = ZipArchive::new(BufReader::new(archive)).map_err(|cause| error(cause.to_string()))?;
    for member in wheel.members {
        let entry = archive.by_name(member.path).map_err(|cause| error(format!("{}: {cause}", member.path)))?;
        if entry.size() != member.bytes {
            return Err(error(format!("expected {} bytes in {}, found {}", member.bytes, member.path, entry.size())));
        }
        let path = directory.join(member.file_name());
        // One byte more lets the reader reach the end, where it checks the CRC.
        write_durably(entry.take(member.bytes + 1), &path).map_err(Error::cache("write", &path))?;
    }
    Ok(())
}

fn write_durably(mut contents: impl Read, path: &Path) -> io::Result<()> {
    let mut file = File::create(path)?;
    io::copy(&mut contents, &mut file)?;
    file.sync_all()
}
