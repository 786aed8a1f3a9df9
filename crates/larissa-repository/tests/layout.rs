//! Real folders, laid out as people do.
#![allow(clippy::unwrap_used)]

use larissa_repository::{ModelSource, Repository, RepositoryError};
use tempfile::TempDir;

fn lay_out(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (path, contents) in files {
        let path = root.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }
    root
}

fn open_only(repository: Repository) -> Result<ModelSource, RepositoryError> {
    let [model] = &repository.models()?[..] else { panic!("expected one model") };
    model.open()
}

#[test]
fn only_plain_numbers_are_versions() {
    let folders =
        ["m/2/f", "m/10/f", "m/007/f", "m/+11/f", "m/model/f", "m/warmup/f", "m/12", ".git/f", "lost+found/f"];
    let root = lay_out(&folders.map(|path| (path, "")));
    let source = open_only(Repository::new([root.path()])).unwrap();
    assert_eq!(source.versions, [10]);
    assert_eq!(
        source.notes.iter().map(|note| note.split('"').nth(1).unwrap()).collect::<Vec<_>>(),
        ["+11", "007", "model"]
    );
}

#[test]
fn policies_select_versions() {
    let open = |policy: &str| {
        let config = format!("version_policy {{ {policy} }}");
        let root = lay_out(&[("m/1/f", ""), ("m/2/f", ""), ("m/10/f", ""), ("m/Config.PBTXT", &config)]);
        open_only(Repository::new([root.path()]))
    };
    assert_eq!(open("all {}").unwrap().versions, [1, 2, 10]);
    assert_eq!(open("latest { num_versions: 2 }").unwrap().versions, [2, 10]);
    assert_eq!(open("latest { num_versions: 9 }").unwrap().versions, [1, 2, 10]);
    let specific = open("specific { versions: [5, 1] }").unwrap();
    assert_eq!(specific.versions, [1]);
    assert_eq!(specific.notes, ["version_policy names version 5, which has no folder"]);
    assert!(open("specific { versions: 5 }").unwrap_err().to_string().ends_with("which are [1, 2, 10]"));
}

#[test]
fn a_misnamed_config_is_pointed_out() {
    let root = lay_out(&[("m/1/f", ""), ("m/config.pbtxt.txt", "")]);
    let source = open_only(Repository::new([root.path()])).unwrap();
    assert_eq!(source.notes, [r#""config.pbtxt.txt" is not read, because a config must be named config.pbtxt"#]);
}

#[test]
fn a_name_in_two_repositories_fails_that_model_but_one_folder_given_twice_does_not() {
    let roots = [lay_out(&[("m/1/f", "")]), lay_out(&[("m/1/f", "")])];
    let [first, second] = roots.each_ref().map(TempDir::path);
    assert!(matches!(open_only(Repository::new([first, second])), Err(RepositoryError::Duplicate { .. })));
    assert!(open_only(Repository::new([first, &first.join("m/..")])).is_ok());
}
