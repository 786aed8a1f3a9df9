use std::path::{Path, PathBuf};
use std::time::Duration;

use larissa_backend_python::PythonBackend;

use crate::install::installer;
use crate::interpreter::default_python;

#[derive(clap::Args)]
#[command(next_help_heading = "Python")]
pub(crate) struct PythonFlags {
    /// The Python, or the environment's folder, for models that bring none
    #[arg(long, value_name = "PATH", default_value_os_t = default_python())]
    python: PathBuf,
    /// Install each model's requirements.txt, once, into a cached environment of its own
    #[arg(long, value_parser = clap::builder::BoolishValueParser::new())]
    install_requirements: bool,
    /// Stop at breakpoint() and wait for `larissa attach`; no worker then counts as hung
    #[arg(long, value_parser = clap::builder::BoolishValueParser::new())]
    debug_python: bool,
}

impl PythonFlags {
    pub(crate) fn backend(&self, timeout: Duration, offline: bool) -> PythonBackend {
        let python = PythonBackend::new()
            .interpreter(&self.python)
            .install_requirements(self.install_requirements)
            .stop_at_breakpoints(self.debug_python)
            .offline(offline)
            .timeout(timeout);
        installer(offline).cache_directories().into_iter().fold(python, PythonBackend::cache_directory)
    }
}

/// A backend for each `NAME/model.py` in `directories`.
pub(super) fn written_in_python(python: &PythonBackend, directories: &[PathBuf]) -> Vec<PythonBackend> {
    let folders = directories.iter().flat_map(|directory| directory.read_dir().into_iter().flatten().flatten());
    let backend = |folder: &Path| {
        let (name, file) = (folder.file_name()?.to_str()?, folder.join("model.py"));
        file.is_file().then(|| python.clone().shared_code(name, file))
    };
    folders.filter_map(|folder| backend(&folder.path())).collect()
}
