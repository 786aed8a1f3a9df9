//! Triton's parameters for PyTorch. One that could not be honoured is left unread, so that the engine reports it.

use std::str::FromStr;

use larissa_backend::{BackendError, Device, LoadContext};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) switches: Switches,
    pub(crate) optimise: bool,
    pub(crate) share_weights: bool,
    pub(crate) clean_cache: bool,
    pub(crate) intra_op_threads: u16,
    /// `None` unless the config asks.
    pub(crate) inter_op_threads: Option<u16>,
}

/// What the shim sets before each run. It has the same struct.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Switches {
    inference_mode: bool,
    cudnn: bool,
    jit_executor: bool,
    jit_profiling: bool,
    fuser: bool,
}

impl Settings {
    pub(crate) fn read(context: &LoadContext) -> Result<Self, BackendError> {
        let flag = |key, default| Ok::<_, BackendError>(context.parameter(key)?.map_or(default, |Flag(on)| on));
        let threads = |key| {
            let count = context.parameter::<i16>(key)?.filter(|&count| count > 0);
            Ok::<_, BackendError>(count.map(i16::unsigned_abs))
        };
        let on_gpu = context.device() != Device::Cpu;
        let optimise = !flag("DISABLE_OPTIMIZED_EXECUTION", false)?;
        let share_of_cpus = (context.cpus() / context.instances()).max(1).try_into().unwrap_or(u16::MAX);
        Ok(Self {
            switches: Switches {
                inference_mode: flag("INFERENCE_MODE", true)?,
                cudnn: !(on_gpu && flag("DISABLE_CUDNN", false)?),
                jit_executor: flag("ENABLE_JIT_EXECUTOR", true)?,
                jit_profiling: flag("ENABLE_JIT_PROFILING", true)?,
                // The libtorch that PyTorch publishes has no compiler for CPU kernels.
                fuser: on_gpu && optimise && flag("ENABLE_TENSOR_FUSER", false)?,
            },
            optimise,
            share_weights: flag("ENABLE_WEIGHT_SHARING", true)?,
            clean_cache: on_gpu && flag("ENABLE_CACHE_CLEANING", false)?,
            intra_op_threads: threads("INTRA_OP_THREAD_COUNT")?.unwrap_or(share_of_cpus),
            inter_op_threads: threads("INTER_OP_THREAD_COUNT")?,
        })
    }
}

struct Flag(bool);

impl FromStr for Flag {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "true" | "on" | "1" => Ok(Self(true)),
            "false" | "off" | "0" => Ok(Self(false)),
            _ => Err("expected true or false"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn context(key: &str, value: &str) -> LoadContext {
        let config = format!("parameters {{ key: {key:?} value {{ string_value: {value:?} }} }}");
        LoadContext::new(config.parse().unwrap(), "1").with_cpus(8).with_instances(3)
    }

    #[test]
    fn instances_share_the_processors_unless_told_otherwise() {
        let threads = |value| Settings::read(&context("INTRA_OP_THREAD_COUNT", value)).unwrap().intra_op_threads;
        assert_eq!([threads("5"), threads("0"), threads("-1")], [5, 2, 2]);
    }

    #[test]
    fn flags_take_tritons_spellings_and_no_others() {
        let read = |value| Settings::read(&context("ENABLE_TENSOR_FUSER", value).with_device(Device::Cuda(0)));
        let fuser = |value| read(value).map(|settings| settings.switches.fuser).ok();
        assert_eq!(["True", "ON", "0", "maybe"].map(fuser), [Some(true), Some(true), Some(false), None]);
        assert!(!Settings::read(&context("other", "1").with_device(Device::Cuda(0))).unwrap().switches.fuser);
    }

    #[test]
    fn gpu_parameters_count_as_honoured_only_on_a_gpu() {
        for (device, honoured) in [(Device::Cpu, false), (Device::Cuda(0), true)] {
            let context = context("DISABLE_CUDNN", "true").with_device(device);
            assert_eq!(Settings::read(&context).unwrap().switches.cudnn, !honoured);
            assert_eq!(context.is_honoured("parameters[\"DISABLE_CUDNN\"]"), honoured);
        }
    }
}
