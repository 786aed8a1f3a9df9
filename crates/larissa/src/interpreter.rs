//! The Python that is used unless `--python` names one.

use std::env;
use std::path::PathBuf;

/// pip puts this program in an environment's `bin`, which users often run without activating it.
pub(crate) fn default_python() -> PathBuf {
    let another_is_active = ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().any(|name| env::var_os(name).is_some());
    let own = || Some(env::current_exe().ok()?.canonicalize().ok()?.ancestors().nth(2)?.to_owned());
    own().filter(|root| !another_is_active && root.join("pyvenv.cfg").is_file()).unwrap_or_else(|| "python3".into())
}
