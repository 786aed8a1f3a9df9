//! Which object names can be paths on disk.

use std::collections::HashSet;

use larissa_repository::Object;

/// The limit of most file systems.
const MAX_PART_BYTES: usize = 255;
/// The limit of S3 and Google Cloud Storage.
const MAX_PATH_BYTES: usize = 1024;

pub(crate) const CLASH: &str = "a folder has the same name";

/// A path that passes names one place, and that is inside whatever folder it is joined to.
pub(crate) fn check(path: &str) -> Result<(), &'static str> {
    if path.split('/').any(|part| matches!(part, "" | "." | "..")) {
        Err("a part of the path is empty, `.` or `..`")
    } else if path.chars().any(|c| c.is_control() || c == '\\') {
        Err("the path holds a control character or a backslash")
    } else if path.len() > MAX_PATH_BYTES || path.split('/').any(|part| part.len() > MAX_PART_BYTES) {
        Err("the path is over 1,024 bytes long, or a part of it is over 255")
    } else {
        Ok(())
    }
}

/// The folder, with its last slash, and the name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// Every folder that these files are in, at any depth.
pub(crate) fn folders(objects: &[Object]) -> HashSet<String> {
    let folders = objects.iter().flat_map(|Object { path, .. }| path.match_indices('/').map(|(end, _)| &path[..end]));
    folders.collect::<HashSet<_>>().into_iter().map(str::to_owned).collect()
}

/// The longest path that is, or holds, all of these files, which are in order.
pub(crate) fn common<'a>(objects: &[&'a Object]) -> &'a str {
    match objects {
        [] => "",
        [only] => &only.path,
        [first, .., last] => {
            let mut ends = first.path.rmatch_indices('/').map(|(end, _)| end);
            ends.find(|&end| last.path.starts_with(&first.path[..=end])).map_or("", |end| &first.path[..end])
        }
    }
}
