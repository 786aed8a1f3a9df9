//! A Python that is known to start.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use larissa_backend::BackendError;

use crate::backend::absolute;

const OLDEST: (u32, u32) = (3, 9);

/// Python 2 can run it too, and so be told that it is too old.
const QUESTIONS: &str = "
import json, sys
sys.path[:] = [folder for folder in sys.path if folder]
numpy = sys.version_info >= (3, 4) and bool(__import__('importlib.util').util.find_spec('numpy'))
print('\\n' + json.dumps([sys.executable, sys.version_info[0], sys.version_info[1], numpy]))
";

#[derive(Clone, Debug)]
pub(crate) struct Interpreter {
    /// The real one, if what was named is a version manager's script.
    pub(crate) program: PathBuf,
    pub(crate) version: (u32, u32),
    pub(crate) has_numpy: bool,
    /// The environment to activate.
    root: Option<PathBuf>,
}

impl Interpreter {
    /// `named` is a program, or an environment's folder. `help` says what to do if it is no good.
    pub(crate) fn find(named: &Path, help: &str) -> Result<Self, BackendError> {
        let root = named.is_dir().then(|| absolute(named));
        let program = root.as_ref().map_or_else(|| named.to_owned(), |root| program_in(root));
        let refuse = |why: &dyn std::fmt::Display| {
            BackendError::internal(format_args!("cannot use {} as Python: {why}\nhelp: {help}", program.display()))
        };
        let unasked = Self { program: program.clone(), version: OLDEST, has_numpy: false, root };
        let output =
            unasked.command().args(["-B", "-c", QUESTIONS]).stdin(Stdio::null()).output().map_err(|e| refuse(&e))?;
        let answer = String::from_utf8_lossy(&output.stdout);
        let answer = serde_json::from_str::<(PathBuf, u32, u32, bool)>(answer.lines().last().unwrap_or_default());
        let (program, major, minor, has_numpy) = answer
            .map_err(|_| refuse(&format_args!("it ended with {}\n{}", output.status, last_lines(&output.stderr))))?;
        if (major, minor) < OLDEST {
            return Err(refuse(&format_args!(
                "it is {major}.{minor}, and models need {}.{} or later",
                OLDEST.0, OLDEST.1
            )));
        }
        Ok(Self { program, version: (major, minor), has_numpy, root: unasked.root })
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        let Some(root) = &self.root else { return command };
        command.env("PATH", in_front(&root.join("bin"), "PATH")).env_remove("PYTHONHOME");
        if root.join("pyvenv.cfg").exists() {
            command.env("VIRTUAL_ENV", root);
        } else {
            // A packed conda environment has native libraries of its own.
            command.env("CONDA_PREFIX", root).env("LD_LIBRARY_PATH", in_front(&root.join("lib"), "LD_LIBRARY_PATH"));
        }
        command
    }
}

fn program_in(root: &Path) -> PathBuf {
    Some(root.join("bin/python3")).filter(|program| program.exists()).unwrap_or_else(|| root.join("bin/python"))
}

fn in_front(folder: &Path, variable: &str) -> OsString {
    let mut list = folder.as_os_str().to_owned();
    list.extend(
        std::env::var_os(variable).filter(|rest| !rest.is_empty()).into_iter().flat_map(|rest| [":".into(), rest]),
    );
    list
}

pub(crate) fn last_lines(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    let lines: Vec<_> = text.trim().lines().collect();
    lines[lines.len().saturating_sub(20)..].join("\n")
}
