//! What is asked of a store.
#![allow(clippy::unwrap_used)]

mod support;

use std::path::Path;
use std::sync::{Arc, Mutex};

use larissa_repository::{Object, Repository, Snapshot, Store, StoreError};
use support::{empty_files, open_only};
use tempfile::TempDir;

/// Holds empty files, and records which are fetched.
#[derive(Debug)]
struct Shelf {
    name: &'static str,
    paths: &'static [&'static str],
    fetched: Mutex<Vec<String>>,
}

#[derive(Debug)]
struct Copy(TempDir);

impl Snapshot for Copy {
    fn folder(&self) -> &Path {
        self.0.path()
    }
}

impl Store for Shelf {
    fn location(&self) -> &str {
        "shelf://top"
    }

    fn name(&self) -> &str {
        self.name
    }

    fn list(&self) -> Result<Vec<Object>, StoreError> {
        Ok(self.paths.iter().map(|path| Object::new(*path, 0, "first")).collect())
    }

    fn fetch(&self, objects: &[Object]) -> Result<Box<dyn Snapshot>, StoreError> {
        let paths: Vec<_> = objects.iter().map(|object| object.path.as_str()).collect();
        *self.fetched.lock().unwrap() = paths.iter().map(ToString::to_string).collect();
        Ok(Box::new(Copy(empty_files(&paths))))
    }
}

fn fetched(name: &'static str, paths: &'static [&'static str]) -> Vec<String> {
    let shelf = Arc::new(Shelf { name, paths, fetched: Mutex::default() });
    let source = open_only(Repository::new().store(shelf.clone())).unwrap();
    assert!(
        shelf.fetched.lock().unwrap().iter().all(|path| path.ends_with(".pbtxt")),
        "opening fetches the config alone"
    );
    source.fetch().unwrap();
    shelf.fetched.lock().unwrap().clone()
}

#[test]
fn versions_that_are_not_live_stay_in_the_store() {
    let paths = &["m/1/model.onnx", "m/2/model.onnx", "m/007/model.onnx", "m/config.pbtxt", "m/labels.txt"];
    assert_eq!(fetched("top", paths), ["m/2/model.onnx", "m/config.pbtxt", "m/labels.txt"]);
}

#[test]
fn of_a_hubs_weights_only_the_served_form_is_fetched() {
    let both = &["config.json", "model.safetensors", "onnx/model.onnx", "onnx/model.onnx_data", "onnx/model_q4.onnx"];
    assert_eq!(fetched("bert", both), ["config.json", "onnx/model.onnx", "onnx/model.onnx_data"]);
    let native = &["config.json", "model.safetensors", "pytorch_model.bin", "tf_model.h5", "tokenizer.json"];
    assert_eq!(fetched("bert", native), ["config.json", "model.safetensors", "tokenizer.json"]);
}

#[test]
fn one_file_comes_with_its_weights() {
    assert_eq!(fetched("net.onnx", &["net.onnx", "net.onnx.data", "net.pt"]), ["net.onnx", "net.onnx.data"]);
}

#[test]
fn names_that_would_leave_the_folder_are_never_fetched() {
    assert_eq!(fetched("top", &["m/1/f", "m/1/../../../g", "/m/1/h", "m//1/i"]), ["m/1/f"]);
}
