//! Environments that come as a tar file, as conda-pack and venv-pack make them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use larissa_backend::BackendError;

use crate::cache;

const MOST_BYTES: u64 = 64 << 30;
const GZIP: [u8; 2] = [0x1f, 0x8b];

/// Returns the environment's folder in the cache.
pub(crate) fn unpack(caches: &[PathBuf], archive: &Path) -> Result<PathBuf, BackendError> {
    let refuse = |error: io::Error| {
        let help = "an environment is a folder, a .tar or a .tar.gz";
        BackendError::internal(format_args!("cannot unpack {}: {error}\nhelp: {help}", archive.display()))
    };
    let key = File::open(archive).and_then(cache::key).map_err(refuse)?;
    let folder = cache::get(caches, &key, |folder| {
        tracing::info!("unpacking {}", archive.display());
        extract(archive, folder, MOST_BYTES).map_err(refuse)
    })?;
    // `tar czf env.tar.gz env` puts it one level down.
    let inner = folder.read_dir().map_err(refuse)?.flatten().map(|entry| entry.path());
    let root = [folder.clone()].into_iter().chain(inner).find(|root| root.join("bin").is_dir());
    Ok(root.unwrap_or(folder))
}

fn extract(archive: &Path, folder: &Path, most_bytes: u64) -> io::Result<()> {
    let mut file = BufReader::new(File::open(archive)?);
    let is_gzip = file.fill_buf()?.starts_with(&GZIP);
    let contents: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let (mut tar, mut bytes) = (tar::Archive::new(contents), 0u64);
    for entry in tar.entries()? {
        let mut entry = entry?;
        bytes = bytes.saturating_add(entry.size().max(4096));
        if bytes > most_bytes {
            return Err(io::Error::other(format!("it holds more than {most_bytes} bytes")));
        }
        if !entry.unpack_in(folder)? {
            return Err(io::Error::other(format!("{} would lie outside its folder", entry.path()?.display())));
        }
    }
    Ok(())
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;

    /// Each entry is a name, and a link's target or else a file's size.
    fn extracting(entries: &[(&str, Result<&str, usize>)]) -> (io::Result<()>, tempfile::TempDir) {
        let (scratch, mut tar) = (tempfile::tempdir().unwrap(), tar::Builder::new(Vec::new()));
        for &(name, contents) in entries {
            let (mut header, size) = (tar::Header::new_old(), contents.err().unwrap_or(0));
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            if let Ok(target) = contents {
                header.set_entry_type(tar::EntryType::Symlink);
                header.set_link_name(target).unwrap();
            }
            header.set_size(size as u64);
            header.set_cksum();
            tar.append(&header, &*vec![0; size]).unwrap();
        }
        let (archive, folder) = (scratch.path().join("env.tar"), scratch.path().join("env"));
        std::fs::write(&archive, tar.into_inner().unwrap()).unwrap();
        std::fs::create_dir(&folder).unwrap();
        (extract(&archive, &folder, 20_000), scratch)
    }

    #[test]
    fn nothing_is_written_outside_the_folder_or_past_the_limit() {
        extracting(&[("bin/python", Ok("/usr/bin/python3")), ("lib/a", Err(10))]).0.unwrap();
        for entries in [&[("../stray", Err(1))][..], &[("up", Ok("..")), ("up/stray", Err(1))]] {
            let (outcome, scratch) = extracting(entries);
            assert!(outcome.is_err() && !scratch.path().join("stray").exists(), "{entries:?}");
        }
        assert!(extracting(&[("large", Err(20_001))]).0.unwrap_err().to_string().contains("more than 20000 bytes"));
    }
}
