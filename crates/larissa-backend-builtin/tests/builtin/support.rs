use larissa_backend::tensor::{Element, Tensor, TensorMap};
use larissa_backend::{Backend, BackendError, Batch, InstanceContext, LoadContext, Model};
use larissa_backend_builtin::BuiltinBackend;
use tempfile::TempDir;

pub(crate) const VOCABULARY: &str = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ngood\nfilm\n##s\ncafe\n猫\n";

pub(crate) fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().expect("a temporary folder");
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().expect("a parent")).expect("a folder");
        std::fs::write(path, text).expect("a file");
    }
    folder
}

/// `parameters` is such as `step=pool normalize=true`.
pub(crate) fn config(parameters: &str) -> String {
    let pairs = parameters.split(' ').filter_map(|pair| pair.split_once('='));
    let lines =
        pairs.map(|(key, value)| format!("parameters {{ key: {key:?} value {{ string_value: {value:?} }} }}\n"));
    format!("max_batch_size: 4\n{}", lines.collect::<String>())
}

pub(crate) fn load(config: &str, files: &[(&str, &str)]) -> Result<Box<dyn Model>, BackendError> {
    BuiltinBackend::new().load(&LoadContext::new(config.parse().expect("a config"), folder(files).path()))
}

pub(crate) fn run(
    config: &str,
    files: &[(&str, &str)],
    inputs: impl Into<TensorMap>,
) -> Result<TensorMap, BackendError> {
    let context = InstanceContext::new(larissa_backend::config::ModelConfig::default(), 0);
    load(config, files)?.instance(&context)?.run(&Batch::new(inputs.into(), [""; 0]))
}

pub(crate) fn column<T: AsRef<[u8]>>(rows: &[T]) -> Tensor {
    Tensor::from_strings([rows.len(), 1], rows).expect("a column")
}

pub(crate) fn values<T: Element>(outputs: &TensorMap, name: &str) -> Vec<T> {
    outputs.require(name).and_then(Tensor::as_slice).expect("that output").to_vec()
}

#[track_caller]
pub(crate) fn assert_close(found: &[f32], expected: &[f32]) {
    let is_close = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(is_close, "{found:?} is not {expected:?}");
}

#[track_caller]
pub(crate) fn assert_fails<T>(outcome: Result<T, BackendError>, culprit: &str) {
    let error = outcome.err().expect("an error").to_string();
    assert!(error.contains(culprit), "{error:?} lacks {culprit:?}");
}
