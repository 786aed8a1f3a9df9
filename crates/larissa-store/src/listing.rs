//! From a source's pages of keys to the files under a location.

use std::time::Duration;

use larissa_repository::Object;

use crate::fault::{Fault, Kind};
use crate::names;
use crate::retry::Retry;
use crate::sources::Source;
use crate::stores::Limits;

pub(crate) struct Listing {
    /// What goes before a file's path to make its key.
    pub(crate) base: String,
    pub(crate) files: Vec<Object>,
    /// The names that cannot be files, each with the reason.
    pub(crate) skipped: Vec<(String, &'static str)>,
}

/// `most_wait` is for a server that asks for a pause.
pub(crate) fn list(source: &dyn Source, path: &str, limits: &Limits, most_wait: Duration) -> Result<Listing, Fault> {
    let keys = |prefix: &str| keys(source, prefix, limits, most_wait);
    let base = if path.is_empty() { String::new() } else { format!("{path}/") };
    let (folder, name) = names::split(path);
    let stem = name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty());
    let refusal = match keys(&base) {
        Ok(inside) if !inside.is_empty() || path.is_empty() => return Ok(sift(base, inside)),
        Ok(_) => None,
        // With a hierarchical namespace, Azure refuses a prefix that runs through a file.
        Err(fault) if stem.is_some() && matches!(fault.kind, Kind::Rejected | Kind::Missing) => Some(fault),
        Err(fault) => return Err(fault),
    };

    let mut beside = match keys(&format!("{folder}{}", stem.unwrap_or(name))) {
        // A policy may allow only prefixes inside the folder, which has just been seen to be empty.
        Err(fault) if stem.is_none() && fault.kind == Kind::Denied => Vec::new(),
        outcome => outcome?,
    };
    if !beside.iter().any(|object| object.path == path && object.size > 0) {
        return refusal.map_or_else(|| Ok(sift(base, Vec::new())), Err);
    }
    beside.retain(|object| names::split(&object.path).0 == folder);
    Ok(sift(folder.to_owned(), beside))
}

fn keys(source: &dyn Source, prefix: &str, limits: &Limits, most_wait: Duration) -> Result<Vec<Object>, Fault> {
    let (mut objects, mut token) = (Vec::new(), None);
    // A page may be empty, so the count of objects alone would not end a listing that goes in circles.
    for _ in 0..limits.pages {
        let page = Retry::new(limits.first_delay, most_wait).run(|| source.page(prefix, token.as_deref()))?;
        objects.extend(page.objects.into_iter().filter(|object| object.path.starts_with(prefix)));
        if objects.len() > limits.objects {
            let limit = limits.objects;
            return Err(Fault::lasting(format_args!("it holds more than {limit} objects; give a longer path")));
        }
        token = page.next.filter(|token| !token.is_empty());
        if token.is_none() {
            return Ok(objects);
        }
    }
    Err(Fault::lasting(format_args!("the listing has not ended after {} pages", limits.pages)))
}

fn sift(base: String, objects: Vec<Object>) -> Listing {
    let (mut files, mut skipped) = (Vec::new(), Vec::new());
    let mut markers = Vec::new();
    for mut object in objects {
        object.path.drain(..base.len());
        if object.path.is_empty() || object.path.ends_with('/') {
            markers.push(object);
        } else if let Err(reason) = names::check(&object.path) {
            skipped.push((object.path, reason));
        } else {
            files.push(object);
        }
    }
    let (folders, marked) = (names::folders(&files), names::folders(&markers));
    files.retain(|file| {
        let is_folder = folders.contains(&file.path) || (file.size == 0 && marked.contains(&file.path));
        if is_folder && file.size > 0 {
            skipped.push((file.path.clone(), names::CLASH));
        }
        !is_folder
    });
    files.sort();
    files.dedup_by(|one, other| one.path == other.path);
    Listing { base, files, skipped }
}
