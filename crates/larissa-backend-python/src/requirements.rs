//! An environment made from a `requirements.txt`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use larissa_backend::BackendError;

use crate::interpreter::{Interpreter, last_lines};
use crate::{PythonBackend, cache};

/// Returns the environment's folder. Models with the same file and the same Python share one.
pub(crate) fn install(backend: &PythonBackend, base: &Interpreter, file: &Path) -> Result<PathBuf, BackendError> {
    let refuse = |why: String| BackendError::internal(format_args!("cannot install {}: {why}", file.display()));
    let python = format!("{} {:?}\n", base.program.display(), base.version);
    let key = std::fs::File::open(file).and_then(|file| cache::key(python.as_bytes().chain(file)));
    cache::get(&backend.cache_directories, &key.map_err(|error| refuse(error.to_string()))?, |folder| {
        if backend.is_offline {
            return Err(refuse("it is not in the cache, and the server is offline".to_owned()));
        }
        tracing::info!("installing {} into {}", file.display(), folder.display());
        let (mut create, mut install) = commands(base, folder);
        // Paths in the file are meant from its own folder.
        install.arg("--requirement").arg(file).arg("numpy").current_dir(file.parent().unwrap_or(folder));
        run(create.arg(folder)).and_then(|()| run(&mut install)).map_err(refuse)
    })
}

fn commands(base: &Interpreter, folder: &Path) -> (Command, Command) {
    let python = folder.join("bin/python");
    if run(Command::new("uv").arg("--version")).is_ok() {
        let (mut create, mut install) = (Command::new("uv"), Command::new("uv"));
        create.args(["venv", "--no-project", "--python"]).arg(&base.program);
        install.args(["pip", "install", "--compile-bytecode", "--python"]).arg(python);
        return (create, install);
    }
    let (mut create, mut install) = (base.command(), Command::new(python));
    create.args(["-m", "venv"]);
    install.args(["-m", "pip", "install", "--no-input", "--disable-pip-version-check"]);
    (create, install)
}

fn run(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output().map_err(|error| format!("cannot run {program}: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    let said = if output.stderr.is_empty() { output.stdout } else { output.stderr };
    Err(format!("{program} ended with {}\n{}", output.status, last_lines(&said)))
}
