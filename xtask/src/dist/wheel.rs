//! The wheel: the programs as scripts, which pip puts side by side in the environment's `bin`.

use std::{
    env::consts::{ARCH, OS},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use super::{Contents, VERSION, file_name};
use crate::{process::Run, python::Venv, workspace::Workspace};

pub(super) fn write(workspace: &Workspace, contents: &Contents, staging: &Path, folder: &Path) -> Result<()> {
    // Python spells the pre-release 1.0.0-rc.1 as 1.0.0rc1.
    let version =
        VERSION.split_once('-').map_or(VERSION.to_owned(), |(base, pre)| base.to_owned() + &pre.replace('.', ""));
    let tree = staging.join("wheel");
    let about = tree.join(format!("larissa-{version}.dist-info"));
    copy(&contents.programs, &tree.join(format!("larissa-{version}.data/scripts")))?;
    copy(&contents.licences, &about.join("licenses"))?;
    fs::write(about.join("METADATA"), metadata(&version, contents)?)?;
    let platform = platform(&contents.programs)?;
    let format = format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: py3-none-{platform}\n");
    fs::write(about.join("WHEEL"), format)?;

    let venv = Venv::prepare(workspace, "dist", &["xtask/dist-requirements.txt"])?;
    venv.module("wheel").arg("pack").arg(tree).arg("--dest-dir").arg(folder).run()
}

fn copy(files: &[PathBuf], folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for file in files {
        fs::copy(file, folder.join(file_name(file)?)).with_context(|| format!("cannot copy {}", file.display()))?;
    }
    Ok(())
}

fn metadata(version: &str, contents: &Contents) -> Result<String> {
    let mut text = format!(
        "Metadata-Version: 2.4\n\
         Name: larissa\n\
         Version: {version}\n\
         Summary: An inference server for Triton model repositories and TorchServe archives\n\
         License-Expression: {}\n\
         Requires-Python: >=3.9\n\
         Requires-Dist: numpy\n\
         Description-Content-Type: text/markdown\n",
        env!("CARGO_PKG_LICENSE")
    );
    for licence in &contents.licences {
        text += &format!("License-File: {}\n", file_name(licence)?);
    }
    Ok(text + "\n" + &fs::read_to_string(&contents.readme)?)
}

fn platform(programs: &[PathBuf]) -> Result<String> {
    match (OS, ARCH) {
        ("linux", _) => {
            let images = programs.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
            let minor = images.iter().filter_map(|image| newest_glibc(image)).max();
            Ok(format!("manylinux_2_{}_{ARCH}", minor.context("the programs do not link to glibc")?))
        }
        // The oldest that ONNX Runtime's wheel runs on.
        ("macos", "aarch64") => Ok("macosx_14_0_arm64".to_owned()),
        _ => bail!("no wheel is defined for {OS} on {ARCH}"),
    }
}

/// The highest N among the `GLIBC_2.N` symbol versions that a program asks for.
fn newest_glibc(image: &[u8]) -> Option<u32> {
    let versions = image.split(|&byte| byte == 0).filter_map(|name| name.strip_prefix(b"GLIBC_2."));
    versions.filter_map(|version| str::from_utf8(version).ok()?.split('.').next()?.parse().ok()).max()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_newest_glibc_is_found_by_number() {
        let image = b"\0GLIBC_2.9\0GLIBC_2.34\0GLIBC_2.3.4\0GLIBCXX_3.4.40\0needs GLIBC_2.99\0";
        assert_eq!(super::newest_glibc(image), Some(34));
        assert_eq!(super::newest_glibc(b"musl\0"), None);
    }
}
