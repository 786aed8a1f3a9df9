//! Which versions are live, what they are called, and when they count as changed.
#![allow(clippy::unwrap_used)]

mod support;

use larissa_repository::{ModelSource, RepositoryError};
use support::{empty_files, lay_out, open, write};

fn with_config(config: &str) -> Result<ModelSource, RepositoryError> {
    open(lay_out(&[("m/1/f", ""), ("m/2/f", ""), ("m/10/f", ""), ("m/Config.PBTXT", config)]))
}

fn with_parameters(pairs: &[(&str, &str)]) -> ModelSource {
    let line =
        |(key, value): &(_, _)| format!("parameters {{ key: 'larissa.{key}' value {{ string_value: '{value}' }} }}\n");
    let config: String = pairs.iter().map(line).collect();
    with_config(&config).unwrap()
}

#[test]
fn only_plain_numbers_are_versions() {
    let root = empty_files(&["m/2/f", "m/10/f", "m/007/f", "m/+11/f", "m/.ipynb_checkpoints/f", "m/warmup/f", "m/12"]);
    let source = open(&root).unwrap();
    assert_eq!(source.versions, [10]);
    let expected = [
        r#"folder "+11" is not a version, because its name is not a plain number"#,
        r#"folder ".ipynb_checkpoints" is not a version, because it is hidden"#,
        r#"folder "007" is not a version, because its name starts with a zero"#,
    ];
    assert_eq!(source.notes, expected);
}

#[test]
fn policies_select_versions() {
    let open = |policy: &str| with_config(&format!("version_policy {{ {policy} }}"));
    assert_eq!(open("all {}").unwrap().versions, [1, 2, 10]);
    assert_eq!(open("latest { num_versions: 2 }").unwrap().versions, [2, 10]);
    assert_eq!(open("latest { num_versions: 9 }").unwrap().versions, [1, 2, 10]);
    let specific = open("specific { versions: [5, 1] }").unwrap();
    assert_eq!(specific.versions, [1]);
    assert_eq!(specific.warnings, ["version_policy names version 5, which has no folder"]);
    assert!(open("specific { versions: 5 }").unwrap_err().to_string().ends_with("which are [1, 2, 10]"));
}

#[test]
fn a_version_with_a_name_or_a_weight_is_live() {
    let source = with_parameters(&[("version.stable", "1"), ("traffic", " stable = 95%, 2=5, ")]);
    assert_eq!(source.versions, [1, 2, 10]);
    assert_eq!(source.routing.names, [("stable".to_owned(), 1)].into());
    assert_eq!(source.routing.weights, [(1, 95), (2, 5)].into());
}

#[test]
fn wrong_routing_is_a_problem_at_its_line() {
    let cases = [
        (("version.canary", "3"), "expected one of the versions [1, 2, 10], found \"3\""),
        (("version.2", "1"), "a name is a letter"),
        (("traffic", "stabel=1"), "did you mean \"stable\"?"),
        (("traffic", "stable=0"), "a weight above 0"),
        (("traffic", "stable=0.9"), "a whole number"),
        (("traffic", "stable=-1"), "a whole number"),
    ];
    for (wrong, expected) in cases {
        let source = with_parameters(&[("version.stable", "1"), wrong]);
        let error = source.config.unwrap().explain(&source.problems[0]);
        assert!(error.message().contains(expected) && error.line() == Some(2), "{error}");
    }
}

#[test]
fn a_version_changes_with_its_own_files_and_the_shared_ones() {
    let root =
        lay_out(&[("1/f", "a"), ("2/f", "a"), ("labels.txt", "a"), ("config.pbtxt", "version_policy { all {} }")]);
    let changed_by = |path: &str, contents: &str| {
        let before = open(&root).unwrap();
        write(&root.path().join(path), contents);
        let after = open(&root).unwrap();
        [1, 2].map(|version| before.stamp(version) != after.stamp(version))
    };
    assert_eq!(changed_by("2/f", "b"), [false, true]);
    assert_eq!(changed_by("2/f", "c"), [false, true]);
    assert_eq!(changed_by("labels.txt", "b"), [true, true]);
    assert_eq!(changed_by("1/.f.swp", "b"), [false, false]);
    assert_eq!(changed_by("1/__pycache__/f.pyc", "b"), [false, false]);
    assert_eq!(changed_by("3/f", "b"), [false, false]);
}
