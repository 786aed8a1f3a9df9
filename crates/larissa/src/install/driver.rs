//! What to tell someone who installs a CUDA runtime that their driver cannot run.

use larissa_cuda::CudaError;
use larissa_runtimes::Runtime;

/// Never a reason to stop: images are often built on a machine that has no GPU.
pub(super) fn warning(runtime: Runtime, driver_version: impl FnOnce() -> Result<u32, CudaError>) -> Option<String> {
    let least = runtime.cuda_version()?;
    let needed = dotted(least);
    match driver_version() {
        Ok(version) if version >= least => None,
        Ok(version) => Some(format!(
            "warning: the NVIDIA driver supports CUDA {}, but {runtime} needs {needed}. Installing anyway. To use this \
             machine's GPU, update the driver, or {}",
            dotted(version),
            own_runtime_advice(runtime, version / 1000)
        )),
        Err(reason) => Some(format!(
            "note: {reason}. Installing anyway; {runtime} needs a driver for CUDA {needed} or later where it runs"
        )),
    }
}

fn own_runtime_advice(runtime: Runtime, cuda: u32) -> String {
    if runtime == Runtime::OnnxCuda {
        format!(
            "set ORT_DYLIB_PATH to the libonnxruntime.so of an onnxruntime-gpu for CUDA {cuda}, with NVIDIA's libraries \
             on LD_LIBRARY_PATH"
        )
    } else {
        format!(
            "build larissa-backend-pytorch against your own {} for CUDA {cuda}, put the worker beside larissa and that \
             libtorch on LD_LIBRARY_PATH, and remove the installed libtorch, which would come first",
            Runtime::Torch
        )
    }
}

fn dotted(version: u32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_missing_or_old_driver_is_remarked_on() {
        assert_eq!(warning(Runtime::Torch, || panic!("the CPU needs no driver")), None);
        assert_eq!(warning(Runtime::OnnxCuda, || Ok(13_000)), None);
        for (runtime, driver, expected) in [
            (Runtime::OnnxCuda, Ok(12_080), "supports CUDA 12.8, but ONNX Runtime 1.32.0 for CUDA needs 13.0"),
            (
                Runtime::OnnxCuda,
                Ok(12_080),
                "ORT_DYLIB_PATH to the libonnxruntime.so of an onnxruntime-gpu for CUDA 12",
            ),
            (Runtime::TorchCuda, Ok(12_080), "your own libtorch 2.15.0 for CUDA 12"),
            (Runtime::TorchCuda, Err(CudaError::NoDriver), "no NVIDIA driver"),
        ] {
            let text = warning(runtime, || driver).unwrap();
            assert!(text.contains(expected) && text.contains("Installing anyway"), "{text}");
        }
    }
}
