//! Writes a zip's or a tar's entries into a folder, and nowhere else.

use std::cell::Cell;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use crate::ArchiveError;

const MOST_ENTRIES: u64 = 1_000_000;
const LEAST_ENTRY_BYTES: u64 = 4096;
const LONGEST_LINK: u64 = 4096;
/// What a tar may have between two files' contents. The tar crate reads names and attributes of any length into memory.
const MOST_HEADER_BYTES: u64 = 4 << 20;

/// `folder` is empty, and its path has no links.
pub(crate) fn unpack(file: &Path, folder: &Path, most_bytes: u64) -> Result<(), ArchiveError> {
    let mut writer = Writer { folder, most_bytes, bytes: 0, entries: 0, links: Vec::new() };
    let mut file = BufReader::new(File::open(file)?);
    match file.fill_buf()? {
        [0x1f, 0x8b, ..] => untar(MultiGzDecoder::new(file), &mut writer),
        start if start.get(257..262) == Some(b"ustar") => untar(file, &mut writer),
        _ => unzip(file, &mut writer),
    }?;
    writer.make_links()
}

/// A relative path that stays in its folder.
pub(crate) fn inside(path: &Path) -> Result<PathBuf, ArchiveError> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts
        .map(|part| matches!(part, Component::Normal(_)).then_some(part))
        .collect::<Option<_>>()
        .ok_or_else(|| ArchiveError::Escapes(path.to_owned()))
}

fn damaged(error: impl ToString) -> ArchiveError {
    ArchiveError::Format(error.to_string())
}

fn unzip(file: BufReader<File>, writer: &mut Writer<'_>) -> Result<(), ArchiveError> {
    let mut zip = zip::ZipArchive::new(file).map_err(damaged)?;
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).map_err(damaged)?;
        // Some Windows tools write their own separator.
        let name = PathBuf::from(entry.name().map_err(damaged)?.replace('\\', "/"));
        if entry.is_dir() {
            writer.folder(&name)?;
        } else if entry.is_symlink() {
            let target = io::read_to_string(entry.take(LONGEST_LINK)).map_err(damaged)?;
            writer.link(&name, target.into())?;
        } else {
            let (size, mode) = (entry.size(), entry.unix_mode().unwrap_or(0));
            writer.file(&name, size, mode, &mut entry)?;
        }
    }
    Ok(())
}

fn untar(contents: impl Read, writer: &mut Writer<'_>) -> Result<(), ArchiveError> {
    let left = Cell::new(MOST_HEADER_BYTES);
    let mut tar = tar::Archive::new(Rationed { contents, left: &left });
    for entry in tar.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let name = entry.path().map_err(damaged)?.into_owned();
        let target = entry.link_name().map_err(damaged)?.unwrap_or_default().into_owned();
        let (size, mode) = (entry.size(), entry.header().mode().unwrap_or(0));
        match entry.header().entry_type() {
            EntryType::Directory => writer.folder(&name)?,
            EntryType::Symlink => writer.link(&name, target)?,
            EntryType::Link => fs::hard_link(writer.folder.join(inside(&target)?), writer.place(&name, 0)?)?,
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                left.set(u64::MAX);
                writer.file(&name, size, mode, &mut entry)?
            }
            EntryType::XGlobalHeader => writer.count(size)?,
            kind => return Err(damaged(format_args!("{name:?} is a {kind:?}, not a file, a folder or a link"))),
        }
        left.set(MOST_HEADER_BYTES);
    }
    // gzip's checksum comes after the tar's end. Other faults there are only padding, which some tools add.
    match io::copy(&mut tar.into_inner(), &mut io::sink()) {
        Err(error) if error.to_string().contains("checksum") => Err(damaged(error)),
        _ => Ok(()),
    }
}

struct Rationed<'a, R> {
    contents: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.contents.read(buffer)?;
        let too_long = || io::Error::other(format!("an entry's header is over the limit of {MOST_HEADER_BYTES} bytes"));
        self.left.set(self.left.get().checked_sub(count as u64).ok_or_else(too_long)?);
        Ok(count)
    }
}

struct Writer<'a> {
    folder: &'a Path,
    most_bytes: u64,
    bytes: u64,
    entries: u64,
    /// Made last, so that nothing is written through one.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Writer<'_> {
    fn count(&mut self, size: u64) -> Result<(), ArchiveError> {
        (self.bytes, self.entries) = (self.bytes.saturating_add(size.max(LEAST_ENTRY_BYTES)), self.entries + 1);
        if self.entries > MOST_ENTRIES {
            return Err(ArchiveError::TooManyEntries(MOST_ENTRIES));
        }
        if self.bytes > self.most_bytes { Err(ArchiveError::TooLarge(self.most_bytes)) } else { Ok(()) }
    }

    /// Counts an entry, and makes the folders above it.
    fn place(&mut self, name: &Path, size: u64) -> Result<PathBuf, ArchiveError> {
        self.count(size)?;
        let path = self.folder.join(inside(name)?);
        let missing: Vec<_> = path.ancestors().skip(1).take_while(|folder| !folder.is_dir()).collect();
        for folder in missing.into_iter().rev() {
            self.count(0)?;
            fs::create_dir(folder)?;
        }
        Ok(path)
    }

    fn folder(&mut self, name: &Path) -> Result<(), ArchiveError> {
        Ok(fs::create_dir_all(self.place(name, 0)?)?)
    }

    fn file(&mut self, name: &Path, size: u64, mode: u32, contents: &mut impl Read) -> Result<(), ArchiveError> {
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true).mode(if mode & 0o100 == 0 { 0o644 } else { 0o755 });
        let mut file = options.open(self.place(name, size)?)?;
        // The stated size is what was counted, so no more than that is taken.
        match io::copy(&mut contents.take(size.saturating_add(1)), &mut file) {
            Ok(copied) if copied == size => Ok(()),
            Ok(_) => Err(damaged(format_args!("{name:?} does not have the {size} bytes that it states"))),
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::InvalidData | ErrorKind::InvalidInput | ErrorKind::UnexpectedEof
                ) =>
            {
                Err(damaged(format_args!("{name:?}: {error}")))
            }
            Err(error) => Err(error.into()),
        }
    }

    fn link(&mut self, name: &Path, target: PathBuf) -> Result<(), ArchiveError> {
        let path = self.place(name, 0)?;
        // With every `..` in front, a link climbs only through real folders, so counting them is exact.
        let climbs = target.components().take_while(|part| matches!(part, Component::ParentDir | Component::CurDir));
        let ups = climbs.clone().filter(|part| *part == Component::ParentDir).count();
        let rest: PathBuf = target.components().skip(climbs.count()).collect();
        if ups >= inside(name)?.components().count() || inside(&rest).is_err() {
            return Err(ArchiveError::Escapes(name.to_owned()));
        }
        self.links.push((path, target));
        Ok(())
    }

    /// Every link's own folder exists by now, so a link that stands in for one fails here.
    fn make_links(self) -> Result<(), ArchiveError> {
        self.links.into_iter().try_for_each(|(path, target)| Ok(std::os::unix::fs::symlink(target, path)?))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// A name, and a link's target or else a file's size.
    type Entry<'a> = (&'a str, Result<&'a str, usize>);

    fn as_tar(entries: &[Entry<'_>]) -> Vec<u8> {
        let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        for &(name, contents) in entries {
            let (mut header, size) = (tar::Header::new_gnu(), contents.err().unwrap_or(0));
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            if let Ok(target) = contents {
                header.set_entry_type(EntryType::Symlink);
                header.set_link_name_literal(target).unwrap();
            }
            header.set_size(size as u64);
            header.set_cksum();
            tar.append(&header, &*vec![0; size]).unwrap();
        }
        tar.into_inner().unwrap().finish().unwrap()
    }

    fn as_zip(entries: &[Entry<'_>]) -> Vec<u8> {
        let (mut zip, options) =
            (zip::ZipWriter::new(io::Cursor::new(Vec::new())), zip::write::SimpleFileOptions::default());
        for &(name, contents) in entries {
            match contents {
                Ok(target) => zip.add_symlink(name, target, options).unwrap(),
                Err(size) => zip.start_file(name, options).map(|()| zip.write_all(&vec![0; size]).unwrap()).unwrap(),
            }
        }
        zip.finish().unwrap().into_inner()
    }

    fn unpacking(bytes: &[u8]) -> (Result<(), ArchiveError>, tempfile::TempDir) {
        let scratch = tempfile::tempdir().unwrap();
        let (file, folder) = (scratch.path().join("in"), scratch.path().join("out"));
        fs::write(&file, bytes).unwrap();
        fs::create_dir(&folder).unwrap();
        (unpack(&file, &folder, 50_000), scratch)
    }

    #[test]
    fn links_that_stay_inside_are_kept() {
        for pack in [as_tar, as_zip] {
            let (outcome, scratch) = unpacking(&pack(&[("a/weights", Ok("../blobs/1")), ("./blobs/1", Err(7))]));
            outcome.unwrap();
            assert_eq!(fs::read(scratch.path().join("out/a/weights")).unwrap().len(), 7);
        }
    }

    #[test]
    fn nothing_leads_outside_the_folder() {
        let escapes: [&[Entry<'_>]; 7] = [
            &[("../stray", Err(1))],
            &[("a/../../stray", Err(1))],
            &[("/stray", Err(1))],
            &[("up", Ok(".."))],
            &[("secret", Ok("/etc/hostname"))],
            &[("a/top", Ok("..")), ("up", Ok("a/top/.."))],
            &[("here", Ok(".")), ("here/up", Ok(".."))],
        ];
        for (entries, pack) in escapes.into_iter().flat_map(|it| [as_tar, as_zip].map(|pack| (it, pack))) {
            let (outcome, scratch) = unpacking(&pack(entries));
            assert!(outcome.is_err() && !scratch.path().join("stray").exists(), "{entries:?}");
        }
    }

    #[test]
    fn a_tgz_is_held_to_its_checksum_and_may_be_padded() {
        let mut packed = as_tar(&[("a", Err(7))]);
        unpacking(&[&packed[..], &[0; 512]].concat()).0.unwrap();
        let checksum = packed.len() - 8;
        packed[checksum] ^= 1;
        assert!(matches!(unpacking(&packed).0, Err(ArchiveError::Format(_))));
    }

    #[test]
    fn an_endless_name_is_not_read_into_memory() {
        let (mut tar, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        header.set_entry_type(EntryType::GNULongName);
        header.set_size(2 * MOST_HEADER_BYTES);
        header.set_cksum();
        tar.append(&header, &*vec![b'n'; 2 * MOST_HEADER_BYTES as usize]).unwrap();
        let error = unpacking(&tar.into_inner().unwrap()).0.unwrap_err();
        assert!(error.to_string().contains("header is over the limit"), "{error}");
    }

    #[test]
    fn unpacking_stops_at_the_limit_and_at_damage() {
        let deep = "a/".repeat(20) + "file";
        for pack in [as_tar, as_zip] {
            for entries in [&[("a", Err(30_000)), ("b", Err(30_000))][..], &[(&deep, Err(1))]] {
                assert!(matches!(unpacking(&pack(entries)).0, Err(ArchiveError::TooLarge(50_000))));
            }
            let whole = pack(&[("a", Err(30_000))]);
            assert!(matches!(unpacking(&whole[..whole.len() / 2]).0, Err(ArchiveError::Format(_))));
        }
    }
}
