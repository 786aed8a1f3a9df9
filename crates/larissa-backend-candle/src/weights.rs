//! Finds a folder's safetensors and maps them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use larissa_backend::LoadContext;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub(crate) const USUAL_FILE: &str = "model.safetensors";
const PICKLE_FILE: &str = "pytorch_model.bin";

#[derive(serde::Deserialize)]
struct ShardIndex {
    weight_map: BTreeMap<String, PathBuf>,
}

/// Whether the folder holds weights as `transformers` saves them, readable or not.
pub(crate) fn are_present(folder: &Path) -> bool {
    [USUAL_FILE, PICKLE_FILE].iter().any(|name| whole_or_index(&folder.join(name)).is_some())
}

#[allow(unsafe_code)]
pub(crate) fn map(context: &LoadContext, device: &Device) -> Result<VarBuilder<'static>> {
    let files = files(context)?;
    // SAFETY: a mapped file must not change while it is mapped. Weights are copied out and the map ends with the load,
    // so this asks only that nobody rewrites a model's files while it is loading.
    let weights = unsafe { VarBuilder::from_mmaped_safetensors(&files, DType::F32, device) };
    weights.map_err(|error| match files.iter().find(|file| is_lfs_pointer(file)) {
        Some(file) => Error::internal(format_args!("{} is a Git LFS pointer. Run git lfs pull", file.display())),
        None => Error::internal(format_args!("cannot read the weights as safetensors: {}", Error::from(error))),
    })
}

fn files(context: &LoadContext) -> Result<Vec<PathBuf>> {
    let wanted = context.model_file(USUAL_FILE);
    match whole_or_index(&wanted) {
        Some(index) if index.extension().is_some_and(|extension| extension == "json") => shards(&index),
        Some(file) => Ok(vec![file]),
        None if whole_or_index(&context.version_folder().join(PICKLE_FILE)).is_some() => {
            Err(Error::internal(format_args!(
                "{} is missing, and {PICKLE_FILE} is a pickle, which is not read. Download the model's safetensors, \
                 or load it in transformers and call save_pretrained, which writes them",
                wanted.display()
            )))
        }
        None => Err(Error::internal(format_args!(
            "{} is missing, and so is an index of its shards. Rename the file, or set default_model_filename",
            wanted.display()
        ))),
    }
}

fn whole_or_index(file: &Path) -> Option<PathBuf> {
    [file.to_owned(), file.with_added_extension("index.json")].into_iter().find(|file| file.is_file())
}

fn shards(index: &Path) -> Result<Vec<PathBuf>> {
    let names: BTreeSet<_> = read_json::<ShardIndex>(index)?.weight_map.into_values().collect();
    let locate = |name: PathBuf| {
        let file = index.with_file_name(&name);
        if name.components().all(|part| matches!(part, Component::Normal(_))) && file.is_file() {
            return Ok(file);
        }
        Err(Error::internal(format_args!("{} lists {name:?}, which is not a file in its folder", index.display())))
    };
    names.into_iter().map(locate).collect()
}

fn is_lfs_pointer(file: &Path) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.len() < 1024)
        && std::fs::read(file).is_ok_and(|bytes| bytes.starts_with(b"version https://git-lfs"))
}

pub(crate) fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let parse = || Ok(serde_json::from_slice(&std::fs::read(file)?)?);
    parse().map_err(|error: std::io::Error| Error::internal(format_args!("cannot read {}: {error}", file.display())))
}
