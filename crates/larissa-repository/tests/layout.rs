//! What a root is taken for.
#![allow(clippy::unwrap_used)]

mod support;

use std::os::unix::fs::symlink;

use larissa_repository::{ModelFolder, Repository, RepositoryError};
use support::{empty_files, lay_out, open, open_only, write};
use tempfile::TempDir;

/// Each model's name, and the file that its layout chose.
fn found(root: &str, files: &[&str]) -> Vec<String> {
    let folder = empty_files(files);
    let describe =
        |model: &ModelFolder| format!("{}:{}", model.name(), model.open().unwrap().model_file.unwrap_or_default());
    Repository::new().path(folder.path().join(root)).models().unwrap().iter().map(describe).collect()
}

#[test]
fn every_layout_is_recognised() {
    let cases: [(&str, &[&str], &[&str]); 11] = [
        ("r", &["r/a/1/model.onnx", "r/b/2/model.pt", "r/README.md"], &["a:", "b:"]),
        ("r/a", &["r/a/1/model.onnx", "r/a/config.pbtxt"], &["a:"]),
        ("r/net.onnx", &["r/net.onnx", "r/other.onnx"], &["net:net.onnx"]),
        ("r", &["r/a.onnx", "r/B.ONNX", "r/c.pt", "r/notes.txt"], &["B:B.ONNX", "a:a.onnx", "c:c.pt"]),
        ("m", &["m/model.onnx", "m/labels.txt"], &["m:model.onnx"]),
        ("m", &["m/config.pbtxt", "m/resnet.onnx"], &["m:resnet.onnx"]),
        ("r", &["r/a/model.onnx", "r/b/1/model.onnx"], &["a:model.onnx", "b:"]),
        ("r", &["r/a.onnx", "r/b/model.onnx", "r/pictures/cat.jpg"], &["a:a.onnx", "b:model.onnx"]),
        ("hub", &["hub/config.json", "hub/model.safetensors"], &["hub:"]),
        ("hub", &["hub/config.json", "hub/onnx/model_int8.onnx", "hub/onnx/model.onnx"], &["hub:onnx/model.onnx"]),
        ("hub", &["hub/config.json", "hub/model.safetensors", "hub/1_Pooling/config.json"], &["hub:"]),
    ];
    for (root, files, expected) in cases {
        assert_eq!(found(root, files), expected, "{files:?}");
    }
}

#[test]
fn what_is_skipped_is_explained() {
    let root = empty_files(&["m/1/model.onnx", "stray.onnx", ".ipynb_checkpoints/f", ".git/f", "lost+found/f"]);
    let scan = Repository::new().path(root.path()).scan();
    assert_eq!(scan.models.iter().map(ModelFolder::name).collect::<Vec<_>>(), ["m"]);
    let notes: Vec<_> = scan.notes.iter().map(|note| note.replace(root.path().to_str().unwrap(), "")).collect();
    let expected = [
        "/stray.onnx is skipped, because the other models are in folders; give it one too",
        "/.ipynb_checkpoints is skipped, because it is hidden",
    ];
    assert_eq!(notes, expected);
}

#[test]
fn a_loose_file_stays_a_model_when_a_folder_joins_it() {
    let root = empty_files(&["a.onnx"]);
    let repository = Repository::new().path(root.path());
    assert_eq!(repository.models().unwrap().len(), 1);
    write(&root.path().join("b/1/model.onnx"), "");
    assert_eq!(repository.models().unwrap().len(), 2);
}

#[test]
fn several_files_in_one_models_folder_need_a_choice() {
    let root = empty_files(&["config.pbtxt", "a.onnx", "b.onnx"]);
    assert!(
        matches!(open(root.path()), Err(RepositoryError::Ambiguous { files, .. }) if files == ["a.onnx", "b.onnx"])
    );
    write(&root.path().join("config.pbtxt"), "default_model_filename: 'b.onnx'");
    assert_eq!(open(root.path()).unwrap().model_file.unwrap(), "b.onnx");
}

#[test]
fn a_lone_file_has_the_config_that_is_named_after_it() {
    let root = lay_out(&[("a.onnx", ""), ("a.pbtxt", "max_batch_size: 7"), ("b.pbtxt", "max_batch_size: 9")]);
    assert_eq!(open(root.path().join("a.onnx")).unwrap().config.unwrap().config().max_batch_size, 7);
}

#[test]
fn a_kubernetes_volume_is_followed_through_an_update() {
    let root = lay_out(&[("..2026_01/m/1/model.onnx", "old"), ("..2026_02/m/1/model.onnx", "new")]);
    symlink("..2026_01", root.path().join("..data")).unwrap();
    symlink("..data/m", root.path().join("m")).unwrap();
    assert_eq!(Repository::new().path(root.path()).scan().notes, [""; 0]);
    let before = open(root.path()).unwrap();

    symlink("..2026_02", root.path().join("..data_tmp")).unwrap();
    std::fs::rename(root.path().join("..data_tmp"), root.path().join("..data")).unwrap();
    let after = open(root.path()).unwrap();
    assert!(!before.is_current() && before.stamp(1) != after.stamp(1));
    assert_eq!(std::fs::read(after.fetch().unwrap().version_folder(1).join("model.onnx")).unwrap(), b"new");
}

#[test]
fn links_that_loop_or_dangle_do_no_harm() {
    let root = lay_out(&[("m/1/model.onnx", "12345")]);
    symlink(".", root.path().join("m/1/again")).unwrap();
    symlink("nowhere", root.path().join("m/1/gone")).unwrap();
    assert_eq!(open(root.path()).unwrap().bytes(), 5);
}

#[test]
fn a_chosen_name_overrules_the_folder_and_the_config_of_one_model() {
    let root = lay_out(&[("m/1/f", ""), ("m/config.pbtxt", "name: 'other'")]);
    assert_eq!(open(root.path()).unwrap().problems.len(), 1);
    let renamed = Repository::new().path(root.path()).model_name("chosen");
    assert_eq!(renamed.models().unwrap()[0].name(), "chosen");
    assert!(open_only(renamed.clone()).unwrap().problems.is_empty());
    write(&root.path().join("n/1/f"), "");
    assert!(matches!(renamed.models(), Err(RepositoryError::NotOneModel { count: 2, .. })));
}

#[test]
fn a_misnamed_config_is_pointed_out() {
    let root = empty_files(&["m/1/f", "m/config.pbtxt.txt"]);
    let expected = r#""config.pbtxt.txt" is not read, because a config must be named config.pbtxt"#;
    assert_eq!(open(root.path()).unwrap().warnings, [expected]);
}

#[test]
fn a_name_in_two_repositories_fails_that_model_but_one_folder_given_twice_does_not() {
    let roots = [empty_files(&["m/1/f"]), empty_files(&["m/1/f"])];
    let [first, second] = roots.each_ref().map(TempDir::path);
    assert!(matches!(open_only(Repository::new().path(first).path(second)), Err(RepositoryError::Duplicate { .. })));
    assert!(open_only(Repository::new().path(first).path(first.join("m/.."))).is_ok());
}

#[test]
fn a_root_that_vanishes_keeps_its_models_and_says_why() {
    let root = empty_files(&["r/m/1/f"]);
    let repository = Repository::new().path(root.path().join("r"));
    repository.models().unwrap();
    std::fs::remove_dir_all(root.path().join("r")).unwrap();
    let scan = repository.scan();
    assert!(scan.errors.is_empty() && scan.outages.len() == 1);
    assert!(scan.models[0].outage().unwrap().starts_with("cannot read"));
}

#[test]
fn an_upload_stays_in_its_folder_which_goes_with_it() {
    for path in ["../f", "/f", "1//f", "1/./f", "1\\f", "", "1/f/g"] {
        let refused = ModelFolder::from_files("m", [("1/f", ""), (path, "")]);
        assert!(matches!(refused, Err(RepositoryError::UploadPath { .. })), "{path:?}");
    }
    let files = ModelFolder::from_files("m", [("1/f", "x")]).unwrap().open().unwrap().fetch().unwrap();
    let folder = files.folder().to_owned();
    assert_eq!(std::fs::read(folder.join("1/f")).unwrap(), b"x");
    drop(files);
    assert!(!folder.exists());
}
