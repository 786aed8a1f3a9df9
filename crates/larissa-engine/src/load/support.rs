//! Settings that this engine does not act on. Those that would change answers stop the load; the rest are reported.

use std::collections::HashSet;

use larissa_backend::LoadContext;
use larissa_config::{ModelConfig, Problem, StreamPriority};

use crate::builder::Settings;
use crate::cache::is_cacheable;

pub(super) fn unsupported(config: &ModelConfig) -> Vec<Problem> {
    let features = [
        (
            "sequence_batching.iterative_sequence",
            config.sequence_batching.as_ref().is_some_and(|s| s.iterative_sequence),
        ),
        ("model_repository_agents", config.model_repository_agents.as_ref().is_some_and(|a| !a.agents.is_empty())),
    ];
    let used = features.into_iter().filter(|(_, used)| *used);
    used.map(|(field, _)| Problem::new(field, format!("{field} is not supported"))).collect()
}

pub(super) fn without_effect(config: &ModelConfig, context: &LoadContext) -> Vec<Problem> {
    let mut fields = Fields(config.parameters.keys().map(|key| format!("parameters[{key:?}]")).collect());
    fields.add(
        "",
        [
            ("runtime", !config.runtime.is_empty()),
            ("cc_model_filenames", !config.cc_model_filenames.is_empty()),
            ("model_operations", config.model_operations.is_some()),
            ("model_metrics", config.model_metrics.is_some()),
        ],
    );
    if let Some(batching) = &config.dynamic_batching {
        fields.add(
            "dynamic_batching.",
            [
                (
                    "max_queue_delay_microseconds",
                    batching.max_queue_delay_microseconds > 0 && config.max_batch_size < 2,
                ),
                ("default_priority_level", batching.default_priority_level > 0 && batching.priority_levels == 0),
                ("priority_queue_policy", !batching.priority_queue_policy.is_empty() && batching.priority_levels == 0),
            ],
        );
    }
    if let Some(optimization) = &config.optimization {
        fields.add(
            "optimization.",
            [
                ("graph", optimization.graph.is_some()),
                ("priority", optimization.priority != StreamPriority::Default),
                ("cuda", optimization.cuda.is_some()),
                ("input_pinned_memory", optimization.input_pinned_memory.is_some()),
                ("output_pinned_memory", optimization.output_pinned_memory.is_some()),
                ("gather_kernel_buffer_threshold", optimization.gather_kernel_buffer_threshold > 0),
                ("eager_batching", optimization.eager_batching),
            ],
        );
    }
    if let Some(all) =
        config.optimization.as_ref().and_then(|optimization| optimization.execution_accelerators.as_ref())
    {
        for (kind, list) in [("gpu", &all.gpu_execution_accelerator), ("cpu", &all.cpu_execution_accelerator)] {
            let field = |index| format!("optimization.execution_accelerators.{kind}_execution_accelerator[{index}]");
            fields.0.extend((0..list.len()).map(field));
        }
    }
    for (index, group) in config.instance_group.iter().enumerate() {
        fields.add(
            &format!("instance_group[{index}]."),
            [
                ("secondary_devices", !group.secondary_devices.is_empty()),
                ("profile", !group.profile.is_empty()),
                ("host_policy", !group.host_policy.is_empty()),
            ],
        );
    }
    for (index, state) in config.sequence_batching.iter().flat_map(|batching| &batching.state).enumerate() {
        fields.add(
            &format!("sequence_batching.state[{index}]."),
            [
                ("use_same_buffer_for_input_output", state.use_same_buffer_for_input_output),
                ("use_growable_memory", state.use_growable_memory),
            ],
        );
    }
    if let Some(ensemble) = &config.ensemble_scheduling {
        fields.add(
            "",
            [("instance_group", !config.instance_group.is_empty()), ("model_warmup", !config.model_warmup.is_empty())],
        );
        fields.add("ensemble_scheduling.", [("max_inflight_requests", ensemble.max_inflight_requests > 0)]);
        for (index, step) in ensemble.step.iter().enumerate() {
            let prefix = format!("ensemble_scheduling.step[{index}].");
            fields.add(&prefix, [("model_namespace", !step.model_namespace.is_empty())]);
        }
    }
    let skipped = config.model_warmup.iter().enumerate().filter(|(_, sample)| sample.batch_size == 0);
    let skipped = skipped.map(|(index, sample)| {
        Problem::new(
            format!("model_warmup[{index}]"),
            format!("warm-up {:?} is skipped, since its batch_size is 0", sample.name),
        )
    });
    let inputs = config.input.iter().map(|t| ("input", t.is_shape_tensor, t.is_non_linear_format_io));
    let outputs = config.output.iter().map(|t| ("output", t.is_shape_tensor, t.is_non_linear_format_io));
    for (index, (list, is_shape, non_linear)) in inputs.enumerate().chain(outputs.enumerate()) {
        fields.add(
            &format!("{list}[{index}]."),
            [("is_shape_tensor", is_shape), ("is_non_linear_format_io", non_linear)],
        );
    }
    let ignored = fields.0.into_iter().filter(|field| !context.is_honoured(field));
    ignored.map(|field| Problem::new(&field, format!("{field} has no effect on this model"))).chain(skipped).collect()
}

/// The fields that are set, of those that are a batching policy's to act on. The order of answers is the engine's.
pub(super) fn batching_fields(config: &ModelConfig) -> Vec<String> {
    let mut fields = Fields(Vec::new());
    if let Some(batching) = &config.dynamic_batching {
        fields.add(
            "dynamic_batching.",
            [
                ("preferred_batch_size", !batching.preferred_batch_size.is_empty()),
                ("max_queue_delay_microseconds", batching.max_queue_delay_microseconds > 0),
                ("priority_levels", batching.priority_levels > 0),
                ("default_priority_level", batching.default_priority_level > 0),
                ("default_queue_policy", batching.default_queue_policy.is_some()),
                ("priority_queue_policy", !batching.priority_queue_policy.is_empty()),
            ],
        );
    }
    fields.0
}

/// Those that need something of the server as well.
pub(super) fn switched_off(config: &ModelConfig, settings: &Settings) -> Vec<Problem> {
    let groups = config.instance_group.iter().enumerate();
    let limited = groups.filter(|(_, group)| group.rate_limiter.is_some() && settings.limiter.is_none());
    let limited = limited.map(|(index, _)| {
        Problem::new(format!("instance_group[{index}].rate_limiter"), "rate_limiter has no effect: it is turned off")
            .with_help("pass --rate-limit=execution_count")
    });
    let cached = match &config.response_cache {
        Some(cache) if cache.enable && !is_cacheable(config) => {
            Some(Problem::new("response_cache", "response_cache has no effect on a sequence or a decoupled model"))
        }
        Some(cache) if cache.enable && settings.cache.is_none() => Some(
            Problem::new("response_cache", "response_cache has no effect: the server has no cache")
                .with_help("pass --cache-config=local,size=BYTES"),
        ),
        _ => None,
    };
    limited.chain(cached).collect()
}

pub(super) fn common(mut problems: Vec<Problem>, others: &[Problem]) -> Vec<Problem> {
    let others: HashSet<_> = others.iter().map(Problem::field).collect();
    problems.retain(|problem| others.contains(problem.field()));
    problems
}

/// The paths of the fields that are set.
struct Fields(Vec<String>);

impl Fields {
    fn add<const N: usize>(&mut self, prefix: &str, fields: [(&str, bool); N]) {
        self.0.extend(fields.into_iter().filter(|(_, set)| *set).map(|(name, _)| format!("{prefix}{name}")));
    }
}
