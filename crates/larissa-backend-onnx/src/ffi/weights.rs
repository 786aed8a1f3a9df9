//! Has the runtime copy external weights, without holding a second copy meanwhile.

use std::ffi::CString;
use std::path::Path;

use memmap2::Mmap;
use ort::session::Session;
use ort::session::builder::SessionBuilder;
use ort::{AsPointer, Result};

use super::call;
use crate::external::WeightFile;

pub(crate) fn commit_with_weights(
    mut builder: SessionBuilder,
    model: &Path,
    files: Vec<WeightFile>,
) -> Result<Session> {
    let mut maps = Vec::new();
    for WeightFile { name, file, .. } in files {
        let unreadable = |why: &dyn std::fmt::Display| ort::Error::new(format!("cannot read {name:?}: {why}"));
        // SAFETY: a mapped file must not change while it is mapped. The map ends with the load, so this asks only that
        // nobody rewrites a model's files while it is loading.
        let map = unsafe { Mmap::map(&file) }.map_err(|error| unreadable(&error))?;
        let name = CString::new(&*name).map_err(|error| unreadable(&error))?;
        let (data, length) = (map.as_ptr().cast_mut().cast(), map.len());
        // SAFETY: each array has one element. The runtime copies the name now, and the data during the commit.
        unsafe { call!(AddExternalInitializersFromMemory(builder.ptr_mut(), &name.as_ptr(), &data, &length, 1)) }?;
        maps.push(map);
    }
    builder.commit_from_file(model)
}
