//! Triton's ONNX settings, read from a config and applied to a session.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use larissa_backend::config::Problem;
use larissa_backend::{BackendError, Device, LoadContext};
use ort::environment::Environment;
use ort::ep::ExecutionProviderDispatch;
use ort::logging::LogLevel;
use ort::session::builder::GraphOptimizationLevel;
use ort::session::{RunOptions, Session};

use crate::{ThreadPools, external, ffi};

const ARENA_SHRINKAGE: &str = "memory.enable_memory_arena_shrinkage";
/// Has the runtime keep pointers to the weights that it is given.
const KEEP_MAPPED: &str = "session.use_external_initializer_file_buffers_directly";

pub(crate) struct Options {
    level: GraphOptimizationLevel,
    parallel: bool,
    own_pool: Option<OwnPool>,
    arena: bool,
    memory_pattern: bool,
    arena_shrinkage: Option<String>,
    session_entries: Vec<(String, String)>,
    operator_libraries: Vec<PathBuf>,
}

struct OwnPool {
    within_operators: usize,
    between_operators: usize,
}

impl Options {
    pub(crate) fn read(
        context: &LoadContext,
        pools: ThreadPools,
        default_threads: usize,
    ) -> Result<Self, BackendError> {
        let config = context.config();
        let switch = |key, default| Ok::<_, BackendError>(context.parameter(key)?.map_or(default, |Switch(on)| on));
        let parallel = switch("execution_mode", false)?;
        let arena = switch("enable_mem_arena", true)?;
        let session_keys = config.parameters.keys().filter(|key| key.starts_with("session."));
        let session_entry = |key: &String| Ok((key.clone(), context.parameter(key)?.unwrap_or_default()));
        context.honour("model_operations");
        let libraries = config.model_operations.iter().flat_map(|operations| &operations.op_library_filename);
        Ok(Self {
            level: optimization_level(context),
            parallel,
            own_pool: own_pool(context, pools, parallel, default_threads)?,
            arena,
            memory_pattern: switch("enable_mem_pattern", true)?,
            arena_shrinkage: arenas_to_shrink(context, arena)?,
            session_entries: session_keys.map(session_entry).collect::<Result<_, BackendError>>()?,
            operator_libraries: libraries.map(PathBuf::from).collect(),
        })
    }

    pub(crate) fn session(
        &self,
        environment: &Environment,
        file: &Path,
        gpu: Vec<ExecutionProviderDispatch>,
    ) -> ort::Result<Session> {
        // A GPU gets its own copy in any case.
        let copies_weights =
            gpu.is_empty() && self.session_entries.iter().all(|(key, on)| key != KEEP_MAPPED || on == "0");
        let cpu = ort::ep::CPU::default().with_arena_allocator(self.arena).build();
        let mut builder = Session::builder(environment)?
            .with_optimization_level(self.level)?
            .with_parallel_execution(self.parallel)?
            .with_memory_pattern(self.memory_pattern)?
            .with_execution_providers(gpu.into_iter().chain([cpu]).collect::<Vec<_>>())?;
        if let Some(pool) = &self.own_pool {
            builder = builder
                .with_independent_thread_pool()?
                .with_intra_threads(pool.within_operators)?
                .with_inter_threads(pool.between_operators)?
                .with_intra_op_spinning(false)?
                .with_inter_op_spinning(false)?;
        }
        for (key, value) in &self.session_entries {
            builder = builder.with_config_entry(key, value)?;
        }
        for library in &self.operator_libraries {
            builder = builder.with_operator_library(library)?;
        }
        let weights = if copies_weights { external::files_to_copy(file) } else { Vec::new() };
        ffi::commit_with_weights(builder, file, weights)
    }

    pub(crate) fn for_runs(&self) -> ort::Result<RunOptions> {
        let mut options = RunOptions::new()?;
        options.set_log_level(LogLevel::Fatal)?;
        self.arena_shrinkage.iter().try_for_each(|devices| options.set(ARENA_SHRINKAGE, devices))?;
        Ok(options)
    }
}

/// The runtime fails every run if this names an arena that the session lacks. A config cannot know which those are,
/// since its instances may be on any device.
fn arenas_to_shrink(context: &LoadContext, has_cpu_arena: bool) -> Result<Option<String>, BackendError> {
    let written: String = context.parameter(ARENA_SHRINKAGE)?.unwrap_or_default();
    let mut arenas = BTreeSet::new();
    for entry in written.split(';').map(str::trim).filter(|entry| !entry.is_empty()) {
        match (entry.split_once(':').map_or(entry, |(kind, _)| kind), context.device()) {
            ("cpu", _) if has_cpu_arena => _ = arenas.insert("cpu:0".to_owned()),
            ("gpu", Device::Cuda(ordinal)) => _ = arenas.insert(format!("gpu:{ordinal}")),
            ("cpu" | "gpu", device) => tracing::warn!(
                "model {:?}: {entry:?} in {ARENA_SHRINKAGE} has no effect on {device}, which has no such arena",
                context.config().name
            ),
            _ => {
                let message = format!("{ARENA_SHRINKAGE} is cpu:0, gpu:0 or cpu:0;gpu:0, not {written:?}");
                return Err(Problem::new(format!("parameters[{ARENA_SHRINKAGE:?}]"), message).into());
            }
        }
    }
    Ok(Some(Vec::from_iter(arenas).join(";")).filter(|list| !list.is_empty()))
}

fn optimization_level(context: &LoadContext) -> GraphOptimizationLevel {
    context.honour("optimization.graph");
    let graph = context.config().optimization.as_ref().and_then(|optimization| optimization.graph.as_ref());
    match graph.map_or(0, |graph| graph.level) {
        -1 => GraphOptimizationLevel::Level1,
        1 => GraphOptimizationLevel::Level2,
        2 => GraphOptimizationLevel::Disable,
        // Triton gives every other number the full set too, and configs in use say 3 and 99.
        _ => GraphOptimizationLevel::All,
    }
}

fn own_pool(
    context: &LoadContext,
    pools: ThreadPools,
    parallel: bool,
    default_threads: usize,
) -> Result<Option<OwnPool>, BackendError> {
    if pools == ThreadPools::Shared {
        return Ok(None);
    }
    let count = |key| {
        let count = context.parameter::<i16>(key)?.filter(|&count| count > 0);
        Ok::<_, BackendError>(count.map(|count| usize::from(count.unsigned_abs())))
    };
    let (within, between) =
        (count("intra_op_thread_count")?, if parallel { count("inter_op_thread_count")? } else { None });
    // On a GPU each instance has a session of its own.
    let sharers = if context.device() == Device::Cpu { context.instances() } else { 1 };
    // Instances that can fill every processor by themselves only lose time to helper threads.
    let within = within.or((sharers >= default_threads && default_threads > 1).then_some(1));
    // A count is for each instance, and includes the instance's own thread. The others are pooled in the session.
    let pooled = |count: usize| sharers * (count - 1) + 1;
    Ok((pools == ThreadPools::PerModel || within.is_some() || parallel).then(|| OwnPool {
        within_operators: within.map_or(default_threads, pooled),
        between_operators: between.map_or(default_threads, pooled),
    }))
}

pub(crate) struct Switch(pub(crate) bool);

impl FromStr for Switch {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "1" | "true" | "on" => Ok(Self(true)),
            "0" | "false" | "off" => Ok(Self(false)),
            _ => Err("expected 0 or 1"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_arenas_that_a_session_has_are_shrunk() {
        let shrunk = |written: &str, device, has_cpu_arena| {
            let config = format!("parameters {{ key: {ARENA_SHRINKAGE:?} value {{ string_value: {written:?} }} }}");
            arenas_to_shrink(&LoadContext::new(config.parse().unwrap(), ".").with_device(device), has_cpu_arena)
        };
        assert_eq!(shrunk("cpu:0; gpu:0;gpu:1", Device::Cuda(2), true).unwrap().unwrap(), "cpu:0;gpu:2");
        assert_eq!(shrunk("cpu:0;gpu:0", Device::Cpu, true).unwrap().unwrap(), "cpu:0");
        assert_eq!(shrunk("cpu:0;gpu:0", Device::Cpu, false).unwrap(), None);
        assert!(shrunk("1", Device::Cpu, true).unwrap_err().problem().is_some());
    }
}
