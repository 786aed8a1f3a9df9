//! Makes the batching policy that a config names, and finds the settings that it leaves without effect.

use larissa_backend::catch_panic;
use larissa_config::{ModelConfig, Problem, closest};
use larissa_scheduler::{Layered, Policy};

use super::support;
use crate::PolicyContext;
use crate::builder::Settings;
use crate::policy::MakePolicy;
use crate::serve::Bounded;
use crate::serve::queue::AnyPolicy;

const KEY: &str = "larissa.policy";
pub(super) const FIELD: &str = "parameters[\"larissa.policy\"]";

/// `None` where the config names none, and so gets a stock one.
pub(super) fn choose<'a>(config: &ModelConfig, settings: &'a Settings) -> Result<Option<&'a MakePolicy>, Problem> {
    let Some(name) = config.parameter(KEY).map(str::trim) else { return Ok(None) };
    let make = settings.policies.get(name).ok_or_else(|| {
        let known = Vec::from_iter(settings.policies.keys().map(String::as_str));
        let help = closest(name, known.iter().copied())
            .map_or_else(|| format!("this server has {known:?}"), |near| format!("did you mean {near:?}?"));
        Problem::new(FIELD, format!("there is no batching policy {name:?}")).with_help(help)
    })?;
    Ok(Some(make))
}

/// `scales` says that the number of instances may change.
pub(super) fn make(
    make: &MakePolicy,
    context: &PolicyContext,
    scales: bool,
    settings: &Settings,
) -> Result<AnyPolicy, Problem> {
    if context.config().sequence_batching.is_some() {
        return Err(Problem::new(FIELD, "a model with sequence_batching cannot have another batching policy"));
    }
    let made = catch_panic(|| Ok(make(context)));
    let policy = made.map_err(|error| Problem::new(FIELD, format!("the batching policy was not made: {error}")))??;
    if scales && policy.pins_jobs() {
        return Err(Problem::new(FIELD, "a policy that pins requests to instances does not suit a model that scales"));
    }
    Ok(Box::new(Layered::new(Bounded(settings.queue_capacity.saturating_add(own_room(context))), policy)))
}

/// The sum of each `max_queue_size` that the policy acts on, which the engine's limit must leave room for.
fn own_room(context: &PolicyContext) -> usize {
    let Some(batching) = &context.config().dynamic_batching else { return 0 };
    let default = batching.default_queue_policy.iter().map(|it| ("default", it, batching.priority_levels.max(1)));
    let by_level = batching.priority_queue_policy.values().map(|it| ("priority", it, 1));
    let honoured = default
        .chain(by_level)
        .filter(|(kind, ..)| context.is_taken_over(&format!("dynamic_batching.{kind}_queue_policy")));
    let sizes = honoured.map(|(_, limits, levels)| u64::from(limits.max_queue_size).saturating_mul(levels));
    sizes.fold(0, u64::saturating_add).try_into().unwrap_or(usize::MAX)
}

/// From the settings that nothing else acts on, those that the policy does not either, and those that it has dropped.
pub(super) fn without_effect(
    written: &ModelConfig,
    context: &PolicyContext,
    mut ignored: Vec<Problem>,
) -> Vec<Problem> {
    ignored.retain(|problem| !context.is_honoured(problem.field()));
    for field in support::batching_fields(written) {
        if !context.is_taken_over(&field) && ignored.iter().all(|problem| problem.field() != field) {
            ignored.push(Problem::new(&field, format!("{field} has no effect under this model's batching policy")));
        }
    }
    ignored
}
