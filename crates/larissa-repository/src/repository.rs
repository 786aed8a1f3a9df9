use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use larissa_config::Variables;

use crate::layout::{self, Found};
use crate::tree::{Entries, Tree};
use crate::{ModelFolder, Object, RepositoryError, Store};

/// The folders, files and stores that models are in. Nothing is read until it is [scanned](Self::scan).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Repository {
    roots: Vec<Arc<Root>>,
    config_name: Option<String>,
    model_name: Option<String>,
    variables: Variables,
}

#[derive(Debug)]
struct Root {
    place: Place,
    /// What the last good look found.
    known: Mutex<Option<Vec<ModelFolder>>>,
}

#[derive(Debug)]
enum Place {
    Local(PathBuf),
    Remote(Arc<dyn Store>),
}

/// What one look at a [`Repository`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Scan {
    /// Every model, by name. A model's own faults, such as a name used twice, appear when it is opened.
    pub models: Vec<ModelFolder>,
    /// What was skipped, and why.
    pub notes: Vec<String>,
    /// Roots that could not be read, whose models are listed as an earlier scan or a store's cache knows them.
    pub outages: Vec<RepositoryError>,
    /// Roots that could not be read, of which nothing is known.
    pub errors: Vec<RepositoryError>,
}

impl Repository {
    /// A repository with no roots yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether it has no store, so that a look costs no request.
    pub fn is_local(&self) -> bool {
        self.roots.iter().all(|root| matches!(root.place, Place::Local(_)))
    }

    /// Adds a local folder or file.
    pub fn path(self, path: impl Into<PathBuf>) -> Self {
        self.root(Place::Local(path.into()))
    }

    /// Adds a bucket, a hub or any other store. One whose type is chosen at run time goes in as an `Arc<dyn Store>`.
    pub fn store(self, store: impl Store) -> Self {
        self.root(Place::Remote(Arc::new(store)))
    }

    /// Reads `configs/NAME.pbtxt` in place of `config.pbtxt` for the models that have it.
    pub fn config_name(mut self, name: impl Into<String>) -> Self {
        self.config_name = Some(name.into());
        self
    }

    /// Names the only model, whatever its folder and its config call it.
    pub fn model_name(mut self, name: impl Into<String>) -> Self {
        self.model_name = Some(name.into());
        self
    }

    /// What `${NAME}` stands for in configs.
    pub fn variables(mut self, variables: Variables) -> Self {
        self.variables = variables;
        self
    }

    /// Every model, or why some root could not be read.
    pub fn models(&self) -> Result<Vec<ModelFolder>, RepositoryError> {
        let scan = self.scan();
        scan.errors.into_iter().chain(scan.outages).next().map_or(Ok(scan.models), Err)
    }

    /// Looks at every root. One that cannot be read does not hide the others, nor seem to have lost its models.
    pub fn scan(&self) -> Scan {
        let mut scan = Scan::default();
        let mut models = BTreeMap::<String, ModelFolder>::new();
        for folder in self.roots.iter().flat_map(|root| root.look(&mut scan)).collect::<Vec<_>>() {
            match models.get_mut(folder.name()) {
                Some(first) if is_same(&first.location(), &folder.location()) => {}
                Some(first) => first.namesake = Some(folder.location()),
                None => _ = models.insert(folder.name.clone(), folder),
            }
        }
        scan.models.extend(models.into_values().map(|folder| self.dress(folder)));
        if let Some(name) = self.model_name.clone().filter(|_| scan.models.len() > 1) {
            scan.errors.push(RepositoryError::NotOneModel { name, count: scan.models.len() });
            scan.models.clear();
        }
        scan
    }

    fn root(mut self, place: Place) -> Self {
        self.roots.push(Arc::new(Root { place, known: Mutex::new(None) }));
        self
    }

    fn dress(&self, folder: ModelFolder) -> ModelFolder {
        ModelFolder {
            name: self.model_name.clone().unwrap_or(folder.name),
            is_renamed: self.model_name.is_some(),
            config_name: self.config_name.clone(),
            variables: self.variables.clone(),
            ..folder
        }
    }
}

impl Root {
    fn look(&self, scan: &mut Scan) -> Vec<ModelFolder> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let had_loose_files = known().iter().flatten().any(|model| model.lone.is_some());
        let found = match &self.place {
            Place::Local(path) => in_path(path, had_loose_files),
            Place::Remote(store) => {
                let listing = store.list().map_err(|error| RepositoryError::of_store(store, error));
                listing.and_then(|listing| in_store(store, listing, had_loose_files))
            }
        };
        let error = match found {
            Ok(found) => {
                scan.notes.extend(found.notes);
                return known().insert(found.models).clone();
            }
            Err(error) => error,
        };
        let earlier = known().clone();
        let Some(models) = earlier.or_else(|| self.cached()) else {
            scan.errors.push(error);
            return Vec::new();
        };
        let outage = Some(Arc::from(error.to_string()));
        scan.outages.push(error);
        models.into_iter().map(|model| ModelFolder { outage: outage.clone(), ..model }).collect()
    }

    fn cached(&self) -> Option<Vec<ModelFolder>> {
        let Place::Remote(store) = &self.place else { return None };
        // Whatever is in the cache was served before, loose file or not.
        in_store(store, store.remembered(), true).ok().map(|found| found.models).filter(|models| !models.is_empty())
    }
}

fn in_path(path: &Path, had_loose_files: bool) -> Result<Found, RepositoryError> {
    let own_name =
        path.file_name().map(ToOwned::to_owned).or_else(|| Some(path.canonicalize().ok()?.file_name()?.into()));
    let name = own_name.map_or_else(|| "model".to_owned(), |name| name.to_string_lossy().into_owned());
    if !path.is_file() {
        return layout::in_folder(&Tree::local(path), &name, had_loose_files);
    }
    let folder = Tree::local(path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new(".")));
    let model = layout::of_file(&folder, &name, &folder.children().unwrap_or_default());
    Ok(Found { models: vec![model], notes: Vec::new() })
}

fn in_store(store: &Arc<dyn Store>, listing: Vec<Object>, had_loose_files: bool) -> Result<Found, RepositoryError> {
    if listing.is_empty() {
        return Ok(Found { models: Vec::new(), notes: vec![format!("there are no files under {}", store.location())] });
    }
    let (root, name) = (Tree::remote(Arc::clone(store), listing), store.name());
    let entries = root.children()?;
    if entries.has_file(name) && entries.folder_names().next().is_none() {
        return Ok(Found { models: vec![layout::of_file(&root, name, &entries)], notes: Vec::new() });
    }
    layout::in_folder(&root, name, had_loose_files)
}

fn is_same(first: &Path, second: &Path) -> bool {
    first == second || first.canonicalize().is_ok_and(|first| second.canonicalize().is_ok_and(|second| first == second))
}
