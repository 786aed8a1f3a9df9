//! Model files that a framework's Python package runs.

mod kind;
mod model;

use std::path::{Path, PathBuf};

use larissa_backend::config::Problem;
use larissa_backend::{Backend, BackendError, Device, LoadContext, Model};
use serde_json::json;

pub use self::kind::Format;
use self::kind::{SAVED_MODEL, TREE_FILES};
use self::model::FormatModel;
use crate::adapter::Adapter;
use crate::backend::absolute;
use crate::launch::Launch;
use crate::model::PythonModel;
use crate::package::FORMATS;
use crate::{PythonBackend, environment};

/// The backend for one [`Format`]. A model's environment is found as a Python model's is, and must have the framework.
#[derive(Clone, Debug)]
pub struct FormatBackend {
    format: Format,
    python: PythonBackend,
}

impl FormatBackend {
    /// Takes its interpreter, caches and timeout from a Python backend.
    pub fn new(format: Format, mut python: PythonBackend) -> Self {
        format.description().backend.clone_into(&mut python.name);
        Self { format, python }
    }

    fn usual_file_in(&self, folder: &Path) -> Option<PathBuf> {
        let is_saved_here = self.format == Format::SavedModel && folder.join(SAVED_MODEL).is_file();
        let named = self.format.description().files.iter().map(|file| folder.join(file)).find(|file| file.exists());
        named.or_else(|| is_saved_here.then(|| folder.to_owned()))
    }

    fn model_file(&self, context: &LoadContext) -> Result<PathBuf, BackendError> {
        let (folder, named) = (context.version_folder(), context.config().default_model_filename.as_str());
        let by_type = if self.format == Format::Trees { tree_file(context)? } else { None };
        let chosen = Some(named).filter(|named| !named.is_empty() && Some(*named) != self.default_file()).or(by_type);
        let found = match chosen {
            Some(SAVED_MODEL) => Some(folder.to_owned()),
            Some(file) => Some(folder.join(file)).filter(|file| file.exists()),
            None => self.usual_file_in(folder),
        };
        found.map(|file| absolute(&file)).ok_or_else(|| {
            let expected = chosen.as_ref().map_or(self.format.description().files, std::slice::from_ref);
            BackendError::internal(format_args!(
                "{} holds none of {expected:?}. Rename the model's file, or set default_model_filename",
                folder.display()
            ))
        })
    }
}

fn tree_file(context: &LoadContext) -> Result<Option<&'static str>, BackendError> {
    let Some(written) = context.parameter::<String>("model_type")? else { return Ok(None) };
    let known = TREE_FILES.iter().find(|(kind, _)| kind.eq_ignore_ascii_case(&written));
    let kinds = TREE_FILES.map(|(kind, _)| kind);
    let unknown =
        || Problem::new(r#"parameters["model_type"]"#, format!("model_type is one of {kinds:?}, not {written:?}"));
    Ok(Some(known.ok_or_else(unknown)?.1))
}

impl Backend for FormatBackend {
    fn name(&self) -> &str {
        self.python.name()
    }

    fn platform(&self) -> Option<&str> {
        self.format.description().platform
    }

    fn default_file(&self) -> Option<&str> {
        if let [only] = self.format.description().files { Some(only) } else { None }
    }

    fn recognises(&self, version_folder: &Path) -> bool {
        self.usual_file_in(version_folder).is_some()
    }

    fn reads(&self, file_name: &str) -> bool {
        let file_name = file_name.to_ascii_lowercase();
        self.format.description().endings.iter().any(|ending| file_name.ends_with(ending))
    }

    fn gpus(&self) -> Result<u32, BackendError> {
        match self.format {
            Format::Trees => Err(BackendError::internal("the fil backend runs on the CPU only")),
            _ => self.python.gpus(),
        }
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        let file = self.model_file(context)?;
        let gpu = if let Device::Cuda(ordinal) = context.device() { Some(ordinal) } else { None };
        if self.format == Format::TensorRt && gpu.is_none() {
            let why = self.gpus().map_or_else(|why| why.to_string(), |_| "it is placed on the CPU".to_owned());
            return Err(BackendError::internal(format_args!("a TensorRT plan runs only on a GPU, but {why}")));
        }
        let environment = environment::of_model(&self.python, context, &file)?;
        let settings = json!({
            "module": self.format.description().module,
            "file": file.to_string_lossy(),
            "gpu": gpu,
            "threads": (context.cpus() / context.instances()).max(1),
        });
        let adapter = Adapter::write(&FORMATS, "larissa_formats/model.py", &settings)?;
        let mut launch = Launch::new(self.python.clone(), environment, adapter.model_file());
        launch.package_folder = Some(adapter.folder().to_owned());
        Ok(Box::new(FormatModel { workers: PythonModel::start(&launch, context, None)?, _adapter: adapter }))
    }
}
