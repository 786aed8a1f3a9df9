//! The `.tar.gz`: one folder, which works wherever it is unpacked.

use std::{
    env::consts::{ARCH, OS},
    fs::File,
    path::Path,
};

use anyhow::{Context, Result};
use flate2::{Compression, write::GzEncoder};

use super::{Contents, VERSION, file_name};

pub(super) fn write(contents: &Contents, folder: &Path) -> Result<()> {
    let name = format!("larissa-{VERSION}-{OS}-{ARCH}");
    let file = File::create(folder.join(format!("{name}.tar.gz")))?;
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::default()));
    // No owner or time from the machine that built it.
    archive.mode(tar::HeaderMode::Deterministic);
    for path in contents.programs.iter().chain(&contents.licences).chain([&contents.readme]) {
        let member = format!("{name}/{}", file_name(path)?);
        archive.append_path_with_name(path, member).with_context(|| format!("cannot pack {}", path.display()))?;
    }
    archive.into_inner()?.finish()?;
    Ok(())
}
