//! The names of a classifier's classes.

use larissa_backend::{BackendError, LoadContext};

use crate::architecture::{self, Architecture};
use crate::folder::Folder;
use crate::parameters::problem;

const USUAL_FILE: &str = "labels.txt";

pub(crate) struct Labels {
    pub(crate) names: Vec<String>,
    pub(crate) file: String,
}

impl Labels {
    /// From the file that `labels` names, or else `id2label`, or else `labels.txt`.
    pub(crate) fn find(context: &LoadContext, architecture: &Architecture) -> Result<Option<Self>, BackendError> {
        let folder = Folder(context.version_folder());
        match context.parameter::<String>("labels")? {
            Some(file) if !Folder::can_hold(&file) || !folder.has(&file) => {
                let what = format!("names {file:?}, which is not a file inside {}", folder.0.display());
                Err(problem("labels", what).into())
            }
            Some(file) => Self::from_lines(folder, file).map(Some),
            None if architecture.id2label.is_none() && folder.has(USUAL_FILE) => {
                Self::from_lines(folder, USUAL_FILE.to_owned()).map(Some)
            }
            None => Self::from_ids(folder, architecture),
        }
    }

    /// Blank lines can be dropped, because the count is checked against the classes.
    fn from_lines(folder: Folder<'_>, file: String) -> Result<Self, BackendError> {
        let text = folder.text(&file)?.unwrap_or_default();
        let names: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect();
        if names.is_empty() {
            return Err(folder.fault(&file, "is empty; expected one label on each line"));
        }
        Ok(Self { names, file })
    }

    fn from_ids(folder: Folder<'_>, architecture: &Architecture) -> Result<Option<Self>, BackendError> {
        let Some(by_id) = architecture.id2label.as_ref().filter(|by_id| !by_id.is_empty()) else { return Ok(None) };
        let name = |id| match by_id.get(&id) {
            Some(label) => Ok(label.as_str().map_or_else(|| label.to_string(), str::to_owned)),
            None => Err(folder.fault(architecture::FILE, format_args!("has no label for class {id} in id2label"))),
        };
        let names = (0..by_id.len()).map(name).collect::<Result<_, _>>()?;
        Ok(Some(Self { names, file: architecture::FILE.to_owned() }))
    }
}
