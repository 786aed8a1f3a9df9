//! What is asked of a store.
#![allow(clippy::unwrap_used)]

mod support;

use std::sync::{Arc, Mutex};

use larissa_repository::{Object, Repository, Snapshot, Store, StoreError, TempSnapshot};
use support::open_only;

/// Holds empty files, and records which are fetched.
#[derive(Debug)]
struct Shelf {
    name: &'static str,
    paths: &'static [&'static str],
    fetched: Mutex<Vec<String>>,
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
        let mut copy = TempSnapshot::new()?;
        paths.iter().try_for_each(|path| copy.write(path, std::io::empty()))?;
        Ok(Box::new(copy))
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

#[test]
fn a_stores_failure_names_it_once() {
    #[derive(Debug)]
    struct Broken(&'static str);

    impl Store for Broken {
        fn location(&self) -> &str {
            "shelf://top/iris"
        }

        fn list(&self) -> Result<Vec<Object>, StoreError> {
            Err(self.0.into())
        }

        fn fetch(&self, _: &[Object]) -> Result<Box<dyn Snapshot>, StoreError> {
            Err(self.0.into())
        }
    }

    let failure = |why| Repository::new().store(Broken(why)).models().unwrap_err().to_string();
    assert_eq!(failure("it fell"), "cannot read shelf://top/iris: it fell");
    assert_eq!(failure("shelf://top/iris fell"), "shelf://top/iris fell");
    assert_eq!(Broken("").name(), "iris");
}
