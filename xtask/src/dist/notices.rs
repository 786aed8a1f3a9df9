//! The licences of the crates that are linked into the programs, most of which ask to travel with them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use anyhow::{Context, Result};

use crate::{process::Run, workspace::Workspace};

/// Crates that wrap a C library keep its licence in a folder beside their own.
const DEPTH: usize = 4;

/// Each selection is the arguments that choose one program's package and features.
pub(super) fn gather(workspace: &Workspace, selections: &[Vec<&str>]) -> Result<String> {
    let mut linked = BTreeSet::new();
    for selection in selections {
        let tree = ["tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none"];
        let listed = workspace.cargo(&tree).args(selection).read()?;
        linked.extend(listed.lines().map(|line| line.trim_end_matches(" (*)").to_owned()));
    }

    let metadata = workspace.cargo(&["metadata", "--locked", "--format-version=1", "--all-features"]).read()?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let mut notices = String::from("Larissa's programs contain these crates.\n\n");
    let mut users_by_text = BTreeMap::<String, BTreeSet<String>>::new();
    for package in metadata["packages"].as_array().context("cargo lists no packages")? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let label = format!("{} v{}", field("name"), field("version"));
        if linked.contains(&label) {
            notices += format!("{label}  {}  {}", field("license"), field("repository")).trim_end();
            notices.push('\n');
            for text in licence_texts(&Path::new(field("manifest_path")).with_file_name(""))? {
                users_by_text.entry(text).or_default().insert(label.clone());
            }
        }
    }
    for (text, users) in users_by_text {
        notices += &format!("\n{:=<80}\nFrom {}:\n\n{text}\n", "", Vec::from_iter(users).join(", "));
    }
    Ok(notices)
}

fn licence_texts(package: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in walkdir::WalkDir::new(package).max_depth(DEPTH) {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_notice = ["license", "licence", "copying", "notice"].iter().any(|start| name.starts_with(start));
        if is_notice && entry.file_type().is_file() && !name.ends_with(".rs") {
            texts.push(String::from_utf8_lossy(&fs::read(entry.path())?).trim().to_owned());
        }
    }
    Ok(texts)
}
