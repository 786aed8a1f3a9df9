//! The rules that every crate keeps: which way dependencies point, and what a published crate carries.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use serde_json::Value;

const NETWORKING: [&str; 5] = ["hyper", "tonic", "tokio", "h2", "rustls"];
const NATIVE_RUNTIMES: [&str; 6] = ["ort", "tch", "candle-core", "openvino", "cudarc", "libloading"];
const BACKENDS: [&str; 1] = ["larissa-backend-*"];
const PROTOCOL: [&str; 1] = ["larissa-protocol"];
const ENGINE: [&str; 1] = ["larissa-engine"];

/// What a crate must not reach, even through others, beyond what the order of the layers forbids.
const STRANGERS: [(&str, &[&[&str]]); 17] = [
    ("larissa-tensor", &[&NETWORKING, &NATIVE_RUNTIMES]),
    ("larissa-protocol", &[&NETWORKING, &NATIVE_RUNTIMES]),
    ("larissa-config", &[&NETWORKING, &NATIVE_RUNTIMES, &PROTOCOL]),
    ("larissa-backend", &[&NETWORKING, &NATIVE_RUNTIMES, &PROTOCOL]),
    ("larissa-scheduler", &[&NETWORKING, &NATIVE_RUNTIMES, &["larissa-*"]]),
    ("larissa-repository", &[&NETWORKING, &["larissa-backend"]]),
    ("larissa-client", &[&["larissa-backend", "larissa-config"]]),
    ("larissa-perf", &[&["larissa-backend"]]),
    ("larissa-runtimes", &[&["larissa-*"]]),
    ("larissa-cuda", &[&["larissa-*"]]),
    ("larissa-worker", &[&NETWORKING, &NATIVE_RUNTIMES, &PROTOCOL]),
    ("larissa-engine", &[&NETWORKING, &NATIVE_RUNTIMES, &PROTOCOL, &BACKENDS]),
    ("larissa-http", &[&BACKENDS, &["tonic"]]),
    ("larissa-grpc", &[&BACKENDS]),
    ("larissa-torchserve", &[&BACKENDS, &["larissa-http", "larissa-grpc"]]),
    ("larissa-server", &[&BACKENDS, &["clap"]]),
    ("larissa-backend-*", &[&ENGINE, &PROTOCOL, &["larissa-scheduler"]]),
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

fn cargo(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(root()).output().expect("cargo starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn published() -> Vec<(String, Value)> {
    let mut metadata: Value =
        serde_json::from_str(&cargo(&["metadata", "--format-version=1", "--no-deps"])).expect("cargo prints JSON");
    let packages = metadata["packages"].as_array_mut().expect("a list of packages").drain(..);
    packages.filter(|package| package["publish"].is_null()).map(|package| (name_of(&package), package)).collect()
}

fn name_of(item: &Value) -> String {
    item["name"].as_str().expect("a name").to_owned()
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

/// The crates in each row of the architecture's table, where `-candle` after `larissa-backend-onnx` is a backend too.
fn layers() -> Vec<Vec<String>> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).expect("the page exists");
    let cells = page.lines().filter(|line| line.starts_with("| `larissa")).filter_map(|row| row.split('|').nth(1));
    let in_full = |name: &str| if name.starts_with('-') { format!("larissa-backend{name}") } else { name.to_owned() };
    cells.map(|cell| cell.split('`').skip(1).step_by(2).map(in_full).collect()).collect()
}

#[test]
fn a_crate_depends_only_on_earlier_rows_of_the_architecture() {
    let layers = layers();
    let row = |name: &str| {
        let found = layers.iter().position(|layer| layer.iter().any(|it| it == name));
        found.unwrap_or_else(|| panic!("docs/architecture.md does not list {name}"))
    };
    let published = published();
    assert_eq!(layers.concat().len(), published.len());
    for (name, package) in &published {
        let dependencies = package["dependencies"].as_array().unwrap().iter().filter(|it| it["kind"] != "dev");
        for dependency in dependencies.map(name_of).filter(|it| it.starts_with("larissa")) {
            assert!(row(&dependency) < row(name), "{name} depends on {dependency}, which is not above it");
        }
    }
}

#[test]
fn a_crate_reaches_nothing_that_it_must_not_know() {
    let published = published();
    for (pattern, strangers) in STRANGERS {
        let names: Vec<_> = published.iter().map(|(name, _)| name).filter(|name| matches(pattern, name)).collect();
        assert!(!names.is_empty(), "no crate is called {pattern}");
        for name in names {
            let tree = cargo(&["tree", "--package", name, "--edges=normal,build", "--prefix=none"]);
            let reached: BTreeSet<_> = tree.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
            for stranger in strangers.concat() {
                assert_eq!(reached.iter().find(|it| matches(stranger, it)), None, "{name} must not reach it");
            }
        }
    }
}

#[test]
fn a_published_crate_describes_itself() {
    for (name, package) in published() {
        for field in ["description", "license", "readme", "rust_version"] {
            assert!(package[field].is_string(), "{name} has no {field}");
        }
        for field in ["keywords", "categories"] {
            assert!(package[field][0].is_string(), "{name} has no {field}");
        }
        let folder = root().join("crates").join(&name);
        assert!(folder.join("LICENSE").is_file(), "{name} has no LICENSE");
        if let Ok(library) = fs::read_to_string(folder.join("src/lib.rs")) {
            assert!(library.contains(r#"include_str!("../README.md")"#), "{name}'s README is not its rustdoc");
            let readme = fs::read_to_string(folder.join("README.md")).unwrap();
            let runs = |line| matches!(line, "```rust" | "```rust,standalone_crate");
            assert!(readme.lines().any(runs), "{name}'s README has no example that runs");
        }
    }
}
