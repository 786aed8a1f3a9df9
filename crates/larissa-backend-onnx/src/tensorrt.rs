//! The TensorRT provider: Triton's settings for it, and where its engines are kept.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use larissa_backend::config::Problem;
use larissa_backend::{BackendError, LoadContext};
use ort::ep::{ArbitrarilyConfigurableExecutionProvider, TensorRT};
use sha2::{Digest, Sha256};

use crate::accelerator::GpuAccelerator;
use crate::{external, ffi};

/// What the provider links to, beyond what `onnx-cuda` brings. NVIDIA publishes them only on its own index.
const LIBRARIES: [&str; 2] = ["libnvinfer.so.10", "libnvonnxparser.so.10"];

const CACHE_SWITCH: &str = "trt_engine_cache_enable";
const CACHE_PATH: &str = "trt_engine_cache_path";

type Options = BTreeMap<String, String>;

/// `None` if the config does not ask for it.
pub(crate) fn provider(
    context: &LoadContext,
    file: &Path,
    caches: &[PathBuf],
) -> Result<Option<TensorRT>, BackendError> {
    let Some(mut options) = options(context)? else { return Ok(None) };
    LIBRARIES.into_iter().try_for_each(load_library)?;
    if let Err(why) = keep_engines(&mut options, file, caches) {
        tracing::warn!("the TensorRT engine of {} will be built again at every load: {why}", file.display());
    }
    Ok(Some(options.into_iter().fold(TensorRT::default(), |it, (key, value)| it.with_arbitrary_config(key, value))))
}

fn load_library(name: &str) -> Result<(), BackendError> {
    ffi::preload(Path::new(name)).map_err(|_| {
        BackendError::internal(format_args!(
            "TensorRT 10 is not installed: {name} did not load; run `pip install 'tensorrt-cu13-libs<11'`, and put its \
             tensorrt_libs folder on LD_LIBRARY_PATH"
        ))
    })
}

fn options(context: &LoadContext) -> Result<Option<Options>, Problem> {
    let Some(GpuAccelerator { field, parameters }) = GpuAccelerator::find(context, "tensorrt")? else {
        return Ok(None);
    };
    let mut options = Options::new();
    for (key, value) in &parameters {
        let value = value.as_str();
        let (key, value) = match (key.trim_start_matches("trt_"), &*value.to_ascii_lowercase()) {
            ("precision_mode", "fp32") => continue,
            ("precision_mode", mode @ ("fp16" | "bf16" | "int8")) => (format!("{mode}_enable"), "1"),
            ("precision_mode", _) => {
                return Err(Problem::new(field, format!("precision_mode is FP32, FP16, BF16 or INT8, not {value:?}")));
            }
            ("max_workspace_size_bytes", _) => ("max_workspace_size".to_owned(), value),
            (key, "true") => (key.to_owned(), "1"),
            (key, "false") => (key.to_owned(), "0"),
            (key, _) => (key.to_owned(), value),
        };
        options.insert(format!("trt_{key}"), value.to_owned());
    }
    Ok(Some(options))
}

/// The provider names an engine after its graph and not its weights, so each set of weights gets a folder of its own.
fn keep_engines(options: &mut Options, file: &Path, caches: &[PathBuf]) -> io::Result<()> {
    let roots = match (options.get(CACHE_SWITCH).map(String::as_str), options.get(CACHE_PATH)) {
        // With both set, engines may have been built into that very folder beforehand.
        (Some("0"), _) | (Some(_), Some(_)) => return Ok(()),
        (None, Some(path)) => vec![PathBuf::from(path)],
        (_, None) => caches.iter().map(|cache| cache.join("tensorrt/v1")).collect(),
    };
    let mut digest = Sha256::new_with_prefix(format!("{options:?}"));
    let weights = external::weight_files(file).into_iter().flatten().map(|weights| weights.file);
    for file in [File::open(file)?].into_iter().chain(weights) {
        let mut reader = BufReader::with_capacity(1 << 20, file);
        while let bytes @ [_, ..] = reader.fill_buf()? {
            digest.update(bytes);
            let length = bytes.len();
            reader.consume(length);
        }
    }
    let name: String = digest.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    let mut folders = roots.iter().map(|root| root.join(&name));
    let folder = folders.find(|folder| fs::create_dir_all(folder).is_ok());
    let folder = folder.ok_or_else(|| io::Error::other("no cache folder can be written to"))?;
    options.extend([(CACHE_SWITCH.into(), "1".into()), (CACHE_PATH.into(), folder.display().to_string())]);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(parameters: &[(&str, &str)]) -> Result<Options, Problem> {
        let written: String =
            parameters.iter().map(|(key, value)| format!("parameters {{ key: {key:?} value: {value:?} }}")).collect();
        let config = format!(
            "optimization {{ execution_accelerators {{ gpu_execution_accelerator {{ name: 'tensorrt' {written} }} }} }}"
        );
        options(&LoadContext::new(config.parse().unwrap(), ".")).map(Option::unwrap)
    }

    #[test]
    fn tritons_names_become_the_providers() {
        let written =
            [("precision_mode", "FP16"), ("max_workspace_size_bytes", "4096"), ("trt_sparsity_enable", "True")];
        let expected = [("trt_fp16_enable", "1"), ("trt_max_workspace_size", "4096"), ("trt_sparsity_enable", "1")];
        assert_eq!(read(&written).unwrap(), expected.map(|(key, value)| (key.into(), value.into())).into());
        assert_eq!(read(&[("precision_mode", "FP32")]).unwrap(), Options::new());
        assert!(read(&[("precision_mode", "FP8")]).unwrap_err().to_string().contains(r#"not "FP8""#));
    }

    #[test]
    fn an_engine_is_kept_apart_for_each_set_of_weights_and_options() {
        let folder = tempfile::tempdir().unwrap();
        let place = |weights: &str, parameters: &[(&str, &str)]| {
            let (file, mut options) = (folder.path().join("model.onnx"), read(parameters).unwrap());
            fs::write(&file, weights).unwrap();
            keep_engines(&mut options, &file, &[folder.path().into()]).unwrap();
            options.remove(CACHE_PATH).filter(|_| options[CACHE_SWITCH] == "1")
        };
        let first = place("first", &[]);
        assert!(Path::new(first.as_ref().unwrap()).is_dir());
        assert_eq!(place("first", &[]), first);
        assert_ne!(place("second", &[]), first);
        assert_ne!(place("first", &[("precision_mode", "FP16")]), first);
        let root = folder.path().join("engines").display().to_string();
        assert_eq!(Path::new(&place("first", &[(CACHE_PATH, &root)]).unwrap()).parent(), Some(Path::new(&root)));
        assert_eq!(place("first", &[(CACHE_PATH, &root), (CACHE_SWITCH, "true")]).unwrap(), root);
        assert_eq!(place("first", &[(CACHE_SWITCH, "false")]), None);
    }

    #[test]
    fn a_missing_library_comes_with_the_command_that_installs_it() {
        assert!(load_library("libnvinfer.so.0").unwrap_err().to_string().contains("pip install"));
    }
}
