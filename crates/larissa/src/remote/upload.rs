//! What `larissa models load` sends in place of the server's own files.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use larissa_client::protocol::LoadRequest;
use larissa_config::{ConfigFile, decode_text};
use walkdir::{DirEntry, WalkDir};

const CONFIG_FILE: &str = "config.pbtxt";

pub(super) fn request(config: Option<&Path>, folder: Option<&Path>) -> Result<LoadRequest> {
    let mut request = LoadRequest::default();
    request.config = config.map(config_json).transpose()?;
    let Some(folder) = folder else { return Ok(request) };
    ensure!(folder.is_dir(), "--from expects a model's folder, and {} is not a folder", folder.display());
    if request.config.is_none() {
        // Files need a config beside them, and the server completes an empty one.
        let own = folder.join(CONFIG_FILE);
        request.config = Some(if own.exists() { config_json(&own)? } else { "{}".into() });
    }

    let files = files_of(folder)?;
    let is_versioned = |name: &str| name.split_once('/').is_some_and(|(version, _)| version.parse::<u64>().is_ok());
    ensure!(
        files.iter().any(|(name, _)| is_versioned(name)),
        "{} has no files in a version folder; expected a model's folder, with files such as 1/model.onnx",
        folder.display()
    );
    for (name, file) in files {
        let contents = fs::read(file.path()).with_context(|| format!("cannot read {}", file.path().display()))?;
        request.files.insert(name, contents.into());
    }
    Ok(request)
}

/// Hidden files are left out: they are version control's, or an editor's, or secrets.
fn files_of(folder: &Path) -> Result<Vec<(String, DirEntry)>> {
    let is_hidden =
        |entry: &DirEntry| matches!(entry.file_name().as_encoded_bytes(), [b'.', ..] | b"__pycache__" | b"__MACOSX");
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1).follow_links(true).into_iter().filter_entry(|e| !is_hidden(e)) {
        let entry = entry?;
        let relative = entry.path().strip_prefix(folder)?;
        if entry.file_type().is_dir() || relative == Path::new(CONFIG_FILE) {
            continue;
        }
        ensure!(entry.file_type().is_file(), "{} is not a regular file", entry.path().display());
        let parts: Option<Vec<_>> = relative.iter().map(|part| part.to_str()).collect();
        files.push((parts.with_context(|| format!("{relative:?} is not a UTF-8 name"))?.join("/"), entry));
    }
    Ok(files)
}

/// JSON is sent as written, since another server may know fields that this one does not.
fn config_json(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = decode_text(&bytes);
    if text.trim_start().starts_with('{') {
        serde_json::from_str::<serde_json::Value>(&text).with_context(|| format!("{} is bad JSON", path.display()))?;
        return Ok(text);
    }
    let file = ConfigFile::parse(bytes).with_context(|| path.display().to_string())?;
    Ok(serde_json::to_string(file.config())?)
}
