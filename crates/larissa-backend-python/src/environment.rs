//! Chooses the Python that a model runs in.

use std::path::{Path, PathBuf};

use larissa_backend::config::Problem;
use larissa_backend::{BackendError, LoadContext};

use crate::backend::absolute;
use crate::interpreter::Interpreter;
use crate::{PythonBackend, archive, requirements};

const PARAMETER: &str = "EXECUTION_ENV_PATH";
const MODEL_DIRECTORY: &str = "$$TRITON_MODEL_DIRECTORY";

const REMAKE: &str = "make the environment again on this machine; a virtual one needs the Python that it was made from";

pub(crate) struct Environment {
    pub(crate) interpreter: Interpreter,
    /// What to do about a missing module.
    pub(crate) how_to_install: String,
}

pub(crate) fn choose(backend: &PythonBackend, context: &LoadContext, code: &Path) -> Result<Environment, BackendError> {
    let environment = find(backend, context, code)?;
    let Environment { interpreter, how_to_install } = &environment;
    if !interpreter.has_numpy {
        let (program, how_to_install) = (interpreter.program.display(), how_to_install.replace(" PACKAGE`", " numpy`"));
        return Err(BackendError::internal(format_args!("{program} has no module 'numpy'\nhelp: {how_to_install}")));
    }
    Ok(environment)
}

fn find(backend: &PythonBackend, context: &LoadContext, code: &Path) -> Result<Environment, BackendError> {
    let folders = [context.version_folder(), context.model_folder(), code.parent().unwrap_or(code)];
    let nearest = |names: &[&str], is_it: fn(&Path) -> bool| {
        folders.iter().flat_map(|folder| names.iter().map(|name| absolute(&folder.join(name)))).find(|path| is_it(path))
    };
    let own = named(backend, context)?.or_else(|| nearest(&[".venv", "venv"], |path| path.join("pyvenv.cfg").exists()));
    if let Some(root) = own {
        let how_to_install = "add its package to the model's environment".to_owned();
        return Ok(Environment { interpreter: Interpreter::find(&root, REMAKE)?, how_to_install });
    }
    let interpreter =
        Interpreter::find(&backend.interpreter, "install Python 3.9 or later, or name one with --python")?;
    Ok(match nearest(&["requirements.txt"], Path::is_file) {
        Some(file) if backend.installs_requirements => Environment {
            interpreter: Interpreter::find(
                &requirements::install(backend, &interpreter, &file)?,
                "delete that environment",
            )?,
            how_to_install: format!("add its package to {}", file.display()),
        },
        Some(file) => {
            let how_to_install = format!("pass --install-requirements to have {} installed", file.display());
            Environment { interpreter, how_to_install }
        }
        None => {
            let pip = format!("{} -m pip install", interpreter.program.display());
            Environment { interpreter, how_to_install: format!("run `{pip} PACKAGE`, or pass another --python") }
        }
    })
}

fn named(backend: &PythonBackend, context: &LoadContext) -> Result<Option<PathBuf>, BackendError> {
    let Some(written) = context.parameter::<String>(PARAMETER)?.filter(|path| !path.is_empty()) else {
        return Ok(None);
    };
    let path = PathBuf::from(written.replace(MODEL_DIRECTORY, &absolute(context.model_folder()).to_string_lossy()));
    let field = format!("parameters[{PARAMETER:?}]");
    match path.metadata() {
        Ok(found) if found.is_dir() => Ok(Some(path)),
        Ok(_) => archive::unpack(&backend.cache_directories, &path).map(Some),
        Err(error) => Err(Problem::new(field, format!("cannot use the environment {}: {error}", path.display()))
            .with_help("put it there, or remove this parameter to use the server's Python")
            .into()),
    }
}
