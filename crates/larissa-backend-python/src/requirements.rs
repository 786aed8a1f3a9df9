//! An environment made from a `requirements.txt`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use larissa_backend::BackendError;

use crate::interpreter::{Interpreter, last_lines};
use crate::{PythonBackend, cache};

/// `--system-site-packages` would skip a base that is itself a virtual environment.
const LAYER: &str = r#"
import pathlib, sys, venv
venv.create(sys.argv[1], symlinks=True)
lines = [f"import site; site.addsitedir({path!a})\n" for path in sys.path if path.endswith("-packages")]
next(pathlib.Path(sys.argv[1]).glob("lib/python*/site-packages")).joinpath("base.pth").write_text("".join(lines))
"#;

/// Whether the new environment also has the packages of the Python that it is made from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Base {
    Hidden,
    Visible,
}

/// Returns the environment's folder. Models with the same requirements and the same Python share one.
pub(crate) fn install(
    backend: &PythonBackend,
    python: &Interpreter,
    file: &Path,
    base: Base,
) -> Result<PathBuf, BackendError> {
    let refuse = |why: String| BackendError::internal(format_args!("cannot install {}: {why}", file.display()));
    let key = key(format!("{} {:?} {base:?}\n", python.program.display(), python.version), file);
    cache::get(&backend.cache_directories, &key.map_err(|error| refuse(error.to_string()))?, |folder| {
        if backend.is_offline {
            return Err(refuse("it is not in the cache, and the server is offline".to_owned()));
        }
        tracing::info!("installing {} into {}", file.display(), folder.display());
        let mut install = create(python, folder, base).map_err(refuse)?;
        // Paths in the file are meant from its own folder.
        install.arg("--requirement").arg(file).arg("numpy").current_dir(file.parent().unwrap_or(folder));
        run(&mut install).map_err(refuse)
    })
}

/// Covers the wheels and folders beside it that the file names, since a rebuilt one often keeps its name.
fn key(mut about: String, file: &Path) -> io::Result<String> {
    let (bytes, folder) = (std::fs::read(file)?, file.parent().unwrap_or(file));
    let text = larissa_backend::config::decode_text(&bytes);
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let words = lines.flat_map(|line| line.split([' ', '\t', '=', '['])).filter(|word| !word.is_empty());
    let named = words.filter(|word| !word.starts_with('/') && !word.contains("..")).map(|word| folder.join(word));
    for entry in named.flat_map(|path| walkdir::WalkDir::new(path).sort_by_file_name()).flatten() {
        if entry.file_type().is_file() {
            about += &cache::key(File::open(entry.path())?)?;
        }
    }
    cache::key(about.as_bytes().chain(&*bytes))
}

/// Makes the environment, and returns the command that installs into it.
fn create(python: &Interpreter, folder: &Path, base: Base) -> Result<Command, String> {
    let own = folder.join("bin/python");
    let has_uv = || run(Command::new("uv").arg("--version")).is_ok();
    let uses_uv = match base {
        Base::Hidden if has_uv() => {
            run(Command::new("uv").args(["venv", "--no-project", "--python"]).arg(&python.program).arg(folder))?;
            true
        }
        Base::Hidden => run(python.command().args(["-m", "venv"]).arg(folder)).map(|()| false)?,
        // uv is the last choice, because it does not see the base's packages, and would fetch PyTorch again.
        Base::Visible => {
            run(python.command().args(["-c", LAYER]).arg(folder))?;
            let module = |arguments: [&str; 2]| run(Command::new(&own).arg("-m").args(arguments));
            let pip = module(["pip", "--version"]).or_else(|_| module(["ensurepip", "--default-pip"]));
            pip.map(|()| false).or_else(|why| has_uv().then_some(true).ok_or(why))?
        }
    };
    let mut install = Command::new(if uses_uv { Path::new("uv") } else { &own });
    match uses_uv {
        true => install.args(["pip", "install", "--compile-bytecode", "--python"]).arg(own),
        false => install.args(["-m", "pip", "install", "--no-input", "--disable-pip-version-check"]),
    };
    Ok(install)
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
