//! Finds the files that hold a model's weights.
//!
//! Left alone, the runtime keeps them mapped while it serves. Copying new weights over one would then change the
//! answers halfway, and kill the process with SIGBUS while the file is short.

use std::collections::BTreeSet;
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

/// Each by the name that the graph gives it. With `None` the runtime is left to load the model, or to say why not.
pub(crate) fn weight_files(model: &Path) -> Option<Vec<(String, File)>> {
    let folder = model.parent()?;
    // A model that is alone in its folder need not be read twice.
    folder.read_dir().ok()?.nth(1)?.ok()?;
    let graph = Model::decode(Bytes::from(fs::read(model).ok()?)).ok()?.graph?;
    let entries = graph.weights.into_iter().flat_map(|weight| weight.external_data);
    let names: BTreeSet<_> = entries.filter(|entry| entry.key == "location").map(|entry| entry.value).collect();
    let open = |name: String| {
        let is_inside =
            Path::new(&name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let path = Some(folder.join(&name)).filter(|path| is_inside && path.is_file())?;
        Some((name, File::open(path).ok()?))
    };
    names.into_iter().map(open).collect()
}
