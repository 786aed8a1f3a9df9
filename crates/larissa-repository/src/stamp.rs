use std::hash::{DefaultHasher, Hash, Hasher};

use crate::Object;
use crate::names::is_hidden;

/// Stands for the state of some files: it differs once one of them is added, removed or written to.
///
/// It is made without reading the files, and means nothing to another process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp(u64);

impl Stamp {
    /// Hidden files are left out, since editors and copying tools make them beside the real ones.
    pub(crate) fn of<'a>(place: &impl Hash, files: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut hasher = DefaultHasher::new();
        place.hash(&mut hasher);
        files.into_iter().filter(|file| !file.path.split('/').any(is_hidden)).for_each(|file| file.hash(&mut hasher));
        Self(hasher.finish())
    }
}
