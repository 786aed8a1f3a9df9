//! The CUDA provider: whether it can be used, and its settings.

use std::path::{Path, PathBuf};
use std::sync::Once;

use larissa_backend::config::Problem;
use larissa_backend::{BackendError, LoadContext};
use larissa_cuda::{Gpu, Stream};
use larissa_runtimes::{Installer, Runtime};
use ort::ep::{ArbitrarilyConfigurableExecutionProvider, CUDA, ExecutionProvider, ExecutionProviderDispatch, TensorRT};

use crate::accelerator::GpuAccelerator;
use crate::options::Switch;
use crate::{environment, ffi, tensorrt};

/// Triton's older parameters, which write these options' values as numbers.
const NUMBERED: [(&str, &[&str]); 2] = [
    ("cudnn_conv_algo_search", &["EXHAUSTIVE", "HEURISTIC", "DEFAULT"]),
    ("arena_extend_strategy", &["kNextPowerOfTwo", "kSameAsRequested"]),
];

/// `None` where the user has brought a runtime of their own.
pub(crate) fn installed_library(installer: &Installer) -> Option<PathBuf> {
    installer.installed(Runtime::OnnxCuda).filter(|_| !brought_by_user())
}

fn brought_by_user() -> bool {
    std::env::var_os("ORT_DYLIB_PATH").is_some_and(|path| !path.is_empty())
}

pub(crate) fn usable_gpus(installer: &Installer) -> Result<u32, BackendError> {
    static SAID: Once = Once::new();
    let count = larissa_cuda::device_count().map_err(BackendError::internal)?;
    let warn = |why: &BackendError| SAID.call_once(|| tracing::warn!("ONNX models cannot use the GPU: {why}"));
    check_runtime(installer).inspect_err(warn).map(|()| count)
}

fn check_runtime(installer: &Installer) -> Result<(), BackendError> {
    let lacking = if brought_by_user() {
        "the ONNX Runtime at ORT_DYLIB_PATH has no CUDA provider"
    } else {
        check_installation(installer)?;
        "this process loaded ONNX Runtime for the CPU before the one for CUDA was installed; restart it"
    };
    drop(environment::load_library(installer)?);
    CUDA::is_available().unwrap_or(false).then_some(()).ok_or_else(|| BackendError::internal(lacking))
}

fn check_installation(installer: &Installer) -> Result<(), BackendError> {
    if installed_library(installer).is_none() {
        return Err(BackendError::internal("ONNX Runtime for CUDA is not installed; run `larissa install onnx-cuda`"));
    }
    let found = larissa_cuda::driver_version().map_err(BackendError::internal)?;
    match Runtime::OnnxCuda.cuda_version().filter(|&needed| found < needed) {
        None => Ok(()),
        Some(needed) => Err(BackendError::internal(format_args!(
            "the NVIDIA driver supports CUDA {}, and this runtime needs {}; update it, or set ORT_DYLIB_PATH to an \
             onnxruntime-gpu built for your CUDA",
            found / 1000,
            needed / 1000
        ))),
    }
}

pub(crate) struct Provider {
    gpu: Gpu,
    settings: CUDA,
    /// It takes what it can of the graph, and leaves the rest to CUDA.
    tensorrt: Option<TensorRT>,
}

impl Provider {
    pub(crate) fn new(
        installer: &Installer,
        context: &LoadContext,
        file: &Path,
        ordinal: u32,
    ) -> Result<Self, BackendError> {
        let options = provider_options(context)?;
        let gpu = Gpu::open(ordinal).map_err(BackendError::internal)?;
        check_runtime(installer)?;
        for library in installed_library(installer).iter().flat_map(|main| Runtime::OnnxCuda.preload_order(main)) {
            ffi::preload(&library)
                .map_err(|e| BackendError::internal(format_args!("cannot load {}: {e:?}", library.display())))?;
        }
        let settings =
            options.into_iter().fold(CUDA::default(), |cuda, (key, value)| cuda.with_arbitrary_config(key, value));
        let tensorrt = tensorrt::provider(context, file, &installer.cache_directories())?;
        let id = ordinal as i32;
        Ok(Self { gpu, settings: settings.with_device_id(id), tensorrt: tensorrt.map(|it| it.with_device_id(id)) })
    }

    pub(crate) fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    pub(crate) fn on_new_stream(&self) -> Result<(Vec<ExecutionProviderDispatch>, Stream), BackendError> {
        let stream = self.gpu.stream().map_err(BackendError::internal)?;
        let providers = ffi::on_stream(self.tensorrt.clone(), self.settings.clone(), &stream);
        // Without this, a provider that cannot start leaves the model on the CPU without a word.
        Ok((providers.map(ExecutionProviderDispatch::error_on_failure).collect(), stream))
    }
}

fn provider_options(context: &LoadContext) -> Result<Vec<(String, String)>, BackendError> {
    let mut options = Vec::new();
    let (limit, same_stream) = ("gpu_mem_limit", "do_copy_in_default_stream");
    options.extend(context.parameter::<u64>(limit)?.map(|bytes| (limit.to_owned(), bytes.to_string())));
    options
        .extend(context.parameter(same_stream)?.map(|Switch(on)| (same_stream.to_owned(), u8::from(on).to_string())));
    for (key, names) in NUMBERED {
        let Some(number) = context.parameter::<usize>(key)? else { continue };
        let unknown =
            || Problem::new(format!("parameters[{key:?}]"), format!("{key} is 0 to {}, not {number}", names.len() - 1));
        options.push((key.to_owned(), (*names.get(number).ok_or_else(unknown)?).to_owned()));
    }
    options.extend(GpuAccelerator::find(context, "cuda")?.into_iter().flat_map(|cuda| cuda.parameters));
    Ok(options)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tritons_two_ways_of_writing_cuda_options_are_read() {
        let config = "parameters { key: 'cudnn_conv_algo_search' value { string_value: '1' } }
            parameters { key: 'gpu_mem_limit' value { string_value: '4096' } }
            parameters { key: 'do_copy_in_default_stream' value { string_value: 'true' } }
            optimization { execution_accelerators { gpu_execution_accelerator [
                { name: 'tensorrt' parameters { key: 'precision_mode' value: 'FP16' } },
                { name: 'cuda' parameters { key: 'use_tf32' value: '0' } } ] } }";
        let context = LoadContext::new(config.parse().unwrap(), ".");
        let expected = [
            ("gpu_mem_limit", "4096"),
            ("do_copy_in_default_stream", "1"),
            ("cudnn_conv_algo_search", "HEURISTIC"),
            ("use_tf32", "0"),
        ];
        assert_eq!(
            provider_options(&context).unwrap(),
            expected.map(|(key, value)| (key.to_owned(), value.to_owned()))
        );
        let honoured = |index| {
            context.is_honoured(&format!("optimization.execution_accelerators.gpu_execution_accelerator[{index}]"))
        };
        assert_eq!([0, 1].map(honoured), [false, true]);
    }
}
