//! The Python packages that are embedded in this crate.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

/// Each file's path, which starts with the package's name, and its text.
pub(crate) struct Package(&'static [(&'static str, &'static str)]);

pub(crate) const UTILS: Package = Package(include!(concat!(env!("OUT_DIR"), "/triton_python_backend_utils.rs")));
pub(crate) const HANDLERS: Package = Package(include!(concat!(env!("OUT_DIR"), "/ts.rs")));
pub(crate) const FORMATS: Package = Package(include!(concat!(env!("OUT_DIR"), "/larissa_formats.rs")));

impl Package {
    /// Makes it importable from `folder`.
    pub(crate) fn write_into(&self, folder: &Path) -> io::Result<()> {
        self.0.iter().try_for_each(|(name, text)| {
            let file = folder.join(name);
            file.parent().map(fs::create_dir_all).transpose()?;
            fs::write(file, text)
        })
    }

    /// As `boot.py` reads it.
    pub(crate) fn to_json(&self) -> String {
        serde_json::json!(self.0.iter().copied().collect::<BTreeMap<_, _>>()).to_string()
    }
}
