//! The calls that `ort`'s safe API does not offer: running one session from several threads, and strings with NUL.

mod value;

use std::ffi::CStr;
use std::sync::Arc;

use larissa_tensor::Tensor;
use ort::memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType};
use ort::session::{RunOptions, Session};
use ort::{AsPointer, Result};

use self::value::Value;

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

pub(crate) struct Runner {
    session: Arc<Session>,
    options: RunOptions,
    host_memory: MemoryInfo<'static>,
}

impl Runner {
    pub(crate) fn new(session: Arc<Session>, options: RunOptions) -> Result<Self> {
        let host_memory = MemoryInfo::new(AllocationDevice::CPU, 0, AllocatorType::Device, MemoryType::Default)?;
        Ok(Self { session, options, host_memory })
    }

    pub(crate) fn run(&self, inputs: &[(&CStr, &Tensor)], wanted: &[&CStr]) -> Result<Vec<Tensor>> {
        let values = inputs.iter().map(|(_, tensor)| Value::borrowing(tensor, &self.host_memory));
        let values = values.collect::<Result<Vec<_>>>()?;
        let input_names: Vec<_> = inputs.iter().map(|(name, _)| name.as_ptr()).collect();
        let output_names: Vec<_> = wanted.iter().map(|name| name.as_ptr()).collect();
        let mut outputs: Vec<_> = wanted.iter().map(|_| Value::null()).collect();
        // SAFETY: each array has the length passed with it, and `Value` is a transparent pointer. The runtime allows
        // concurrent `Run` calls on a CPU session, and does not write to inputs.
        unsafe {
            call!(Run(
                self.session.ptr().cast_mut(),
                self.options.ptr(),
                input_names.as_ptr(),
                values.as_ptr().cast(),
                values.len(),
                output_names.as_ptr(),
                outputs.len(),
                outputs.as_mut_ptr().cast(),
            ))?;
        }
        let lent = inputs.iter().map(|(_, tensor)| tensor.as_bytes());
        outputs.into_iter().map(|output| output.into_tensor(lent.clone(), &self.session)).collect()
    }
}
