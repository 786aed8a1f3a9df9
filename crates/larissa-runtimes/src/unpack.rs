//! Takes the wanted files out of a wheel.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;

use zip::ZipArchive;

use crate::Error;
use crate::catalog::{HEADERS, Package, Wheel};

type Archive = ZipArchive<BufReader<File>>;

/// Only the wanted entries are read, so the rest of `archive` may be holes.
pub(crate) fn unpack(package: &Package, wheel: &Wheel, archive: &Path, directory: &Path) -> Result<(), Error> {
    let archive = File::open(archive).map_err(Error::cache("read", archive))?;
    let mut archive = ZipArchive::new(BufReader::new(archive)).map_err(|cause| damaged(wheel, cause))?;
    for member in wheel.members {
        let entry =
            archive.by_name(member.path).map_err(|cause| damaged(wheel, format!("{}: {cause}", member.path)))?;
        if entry.size() != member.bytes {
            let problem = format!("expected {} bytes in {}, found {}", member.bytes, member.path, entry.size());
            return Err(damaged(wheel, problem));
        }
        let path = package.place(directory, member.file_name());
        // One byte more lets the reader reach the end, where it checks the CRC.
        write(entry.take(member.bytes + 1), &path)?.sync_all().map_err(Error::cache("write", &path))?;
    }
    if let Some(license) = wheel.license {
        let entry = archive.by_name(license).map_err(|cause| damaged(wheel, format!("{license}: {cause}")))?;
        write(entry, &directory.join("licenses").join(wheel.project))?;
    }
    let Some(headers) = &wheel.headers else { return Ok(()) };
    unpack_folder(&mut archive, wheel, headers.path, &directory.join(HEADERS))
}

/// Thousands of files are too many to sync one by one. The cache notices a loss by their total size.
fn unpack_folder(archive: &mut Archive, wheel: &Wheel, folder: &str, destination: &Path) -> Result<(), Error> {
    let is_wanted = |name: &String| name.starts_with(folder) && !name.ends_with('/');
    let names: Vec<_> = archive.file_names().flatten().map(String::from).filter(is_wanted).collect();
    for name in names {
        let entry = archive.by_name(&name).map_err(|cause| damaged(wheel, format!("{name}: {cause}")))?;
        let enclosed = entry.enclosed_name();
        let relative = enclosed.as_deref().and_then(|path| path.strip_prefix(folder).ok());
        let relative = relative.ok_or_else(|| damaged(wheel, format!("{name} leads out of {folder}")))?;
        write(entry, &destination.join(relative))?;
    }
    Ok(())
}

fn damaged(wheel: &Wheel, problem: impl Display) -> Error {
    Error::Unpack { file: wheel.file.to_owned(), problem: problem.to_string() }
}

fn write(mut contents: impl Read, path: &Path) -> Result<File, Error> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).map_err(Error::cache("create", parent))?;
    let mut file = File::create(path).map_err(Error::cache("create", path))?;
    io::copy(&mut contents, &mut file).map_err(Error::cache("write", path))?;
    Ok(file)
}
