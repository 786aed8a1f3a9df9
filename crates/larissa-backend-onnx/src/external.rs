//! Finds the files that hold a model's weights.
//!
//! Left alone, the runtime keeps them mapped while it serves. Copying new weights over one would then change the
//! answers halfway, and kill the process with SIGBUS while the file is short.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Component, Path};

use bytes::Bytes;
use prost::Message;

// The parts of `onnx.proto` that lead to the names.
#[derive(Message)]
struct Model {
    #[prost(message, optional, tag = "7")]
    graph: Option<Graph>,
}

#[derive(Message)]
struct Graph {
    #[prost(message, repeated, tag = "5")]
    weights: Vec<Weight>,
}

#[derive(Message)]
struct Weight {
    #[prost(message, repeated, tag = "13")]
    external_data: Vec<Entry>,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

/// The runtime copies a weight into a protobuf, which cannot hold this much.
const TOO_LARGE_TO_COPY: u64 = 2 << 30;

pub(crate) struct WeightFile {
    /// What the graph calls it.
    pub(crate) name: String,
    pub(crate) file: File,
    largest_weight: u64,
}

impl Weight {
    fn entry(&self, key: &str) -> Option<&str> {
        self.external_data.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str())
    }
}

/// With `None` the runtime is left to load the model, or to say why not.
pub(crate) fn weight_files(model: &Path) -> Option<Vec<WeightFile>> {
    let folder = model.parent()?;
    // A model that is alone in its folder need not be read twice.
    folder.read_dir().ok()?.nth(1)?.ok()?;
    let graph = Model::decode(Bytes::from(fs::read(model).ok()?)).ok()?.graph?;
    let mut largest = BTreeMap::<_, u64>::new();
    for (name, weight) in graph.weights.iter().filter_map(|weight| Some((weight.entry("location")?, weight))) {
        // A weight with no length may fill its file.
        let length = weight.entry("length").and_then(|length| length.parse().ok()).unwrap_or(u64::MAX);
        largest.entry(name).and_modify(|most| *most = length.max(*most)).or_insert(length);
    }
    let open = |(name, length): (&str, u64)| {
        let is_inside =
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let file = File::open(Some(folder.join(name)).filter(|path| is_inside && path.is_file())?).ok()?;
        Some(WeightFile { name: name.to_owned(), largest_weight: length.min(file.metadata().ok()?.len()), file })
    };
    largest.into_iter().map(open).collect()
}

/// The runtime is given all of a model's files to copy from, or none.
pub(crate) fn files_to_copy(model: &Path) -> Vec<WeightFile> {
    let files = weight_files(model).unwrap_or_default();
    let Some(WeightFile { name, .. }) = files.iter().find(|file| file.largest_weight >= TOO_LARGE_TO_COPY) else {
        return files;
    };
    tracing::warn!(
        "the weights of {} stay mapped, because {name:?} holds one of 2 GiB or more; do not overwrite them while it is \
         served",
        model.display()
    );
    Vec::new()
}
