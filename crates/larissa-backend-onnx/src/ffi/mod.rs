//! The calls that `ort`'s safe API does not offer: running one session from several threads, binding borrowed
//! buffers, and strings with NUL.

mod binding;
mod value;
mod weights;

use std::ffi::CStr;
use std::path::Path;
use std::sync::Arc;

use larissa_tensor::Tensor;
use ort::ep::{CUDA, ExecutionProviderDispatch, TensorRT};
use ort::memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType};
use ort::session::RunOptions;
use ort::{AsPointer, Result};

use self::value::Value;
pub(crate) use self::weights::commit_with_weights;
use crate::session::Loaded;

/// Calls a function of the C API that returns a status. The caller answers for the arguments.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        ort::Error::result_from_status((ort::api().$function)($($argument),*))
    };
}
use call;

pub(crate) fn disable_telemetry() {
    const SWITCH: &str = "ORT_DISABLE_TELEMETRY";
    if std::env::var_os(SWITCH).is_none_or(|value| value != "1") {
        // SAFETY: this races only with C code reading the environment on another thread, and `OnnxBackend::new` is
        // documented to be called before threads start. The runtime has no other switch.
        unsafe { std::env::set_var(SWITCH, "1") };
    }
}

/// Loads a library for good, so that the CUDA provider finds it by name wherever it lies.
pub(crate) fn preload(library: &Path) -> std::result::Result<(), libloading::Error> {
    // SAFETY: these are NVIDIA's libraries, pinned by hash or installed by the user, and they are never unloaded.
    unsafe { libloading::Library::new(library) }.map(std::mem::forget)
}

/// The caller keeps `stream` alive for as long as any session made with the result.
pub(crate) fn on_stream(
    tensorrt: Option<TensorRT>,
    cuda: CUDA,
    stream: &larissa_cuda::Stream,
) -> impl Iterator<Item = ExecutionProviderDispatch> + use<> {
    let raw = stream.as_raw().cast();
    // SAFETY: the stream is valid, and `Loaded` drops it only after its session.
    let (tensorrt, cuda) = unsafe { (tensorrt.map(|it| it.with_compute_stream(raw)), cuda.with_compute_stream(raw)) };
    tensorrt.map(TensorRT::build).into_iter().chain([cuda.build()])
}

pub(crate) struct Runner {
    loaded: Arc<Loaded>,
    options: RunOptions,
    host_memory: MemoryInfo<'static>,
}

impl Runner {
    pub(crate) fn new(loaded: Arc<Loaded>, options: RunOptions) -> Result<Self> {
        let host_memory = MemoryInfo::new(AllocationDevice::CPU, 0, AllocatorType::Device, MemoryType::Default)?;
        Ok(Self { loaded, options, host_memory })
    }

    /// Present on a GPU.
    pub(crate) fn stream(&self) -> Option<&larissa_cuda::Stream> {
        self.loaded.stream.as_ref()
    }

    pub(crate) fn run<'a>(
        &self,
        names: &[&CStr],
        inputs: impl Iterator<Item = &'a Tensor> + Clone,
        wanted: &[&CStr],
    ) -> Result<Vec<Tensor>> {
        let values = inputs.clone().map(|tensor| Value::borrowing(tensor, &self.host_memory));
        let values = values.collect::<Result<Vec<_>>>()?;
        let input_names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let output_names: Vec<_> = wanted.iter().map(|name| name.as_ptr()).collect();
        let mut outputs: Vec<_> = wanted.iter().map(|_| Value::null()).collect();
        // SAFETY: each array has the length passed with it, and `Value` is a transparent pointer. The runtime allows
        // concurrent `Run` calls on a CPU session, and does not write to inputs.
        unsafe {
            call!(Run(
                self.loaded.session.ptr().cast_mut(),
                self.options.ptr(),
                input_names.as_ptr(),
                values.as_ptr().cast(),
                values.len().min(input_names.len()),
                output_names.as_ptr(),
                outputs.len(),
                outputs.as_mut_ptr().cast(),
            ))?;
        }
        let within_an_input = |elements: &[u8]| {
            let input =
                inputs.clone().map(Tensor::as_bytes).find(|input| input.as_ptr_range().contains(&elements.as_ptr()));
            input.map(|input| input.slice_ref(elements))
        };
        outputs.into_iter().map(|output| output.into_tensor(within_an_input, &self.loaded)).collect()
    }
}
