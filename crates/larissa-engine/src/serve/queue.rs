//! A config's `dynamic_batching` and `sequence_batching`, in the scheduler's terms.

use std::time::Duration;

use larissa_backend::Device;
use larissa_config::{ModelConfig, SequenceBatching, TimeoutAction};
use larissa_scheduler::{
    BatchingOptions, DynamicBatcher, OnTimeout, Overload, Policy, QueueLimits, SequenceBatcher, SequenceOptions,
};

use super::job::QueuedRequest;
use crate::builder::Settings;

pub(super) fn merges_requests(config: &ModelConfig) -> bool {
    config.dynamic_batching.is_some() && config.max_batch_size > 0
}

/// What the sizes of a batch's requests may add up to.
pub(crate) fn max_size(config: &ModelConfig) -> usize {
    if merges_requests(config) { config.max_batch_size as usize } else { 1 }
}

/// Whether each request runs alone and in the order of arrival, so that a later one changes nothing for those before.
pub(super) fn is_first_come(config: &ModelConfig) -> bool {
    config.dynamic_batching.as_ref().is_none_or(|batching| config.max_batch_size <= 1 && batching.priority_levels <= 1)
}

pub(crate) type AnyPolicy = Box<dyn Policy<Job = QueuedRequest> + Send>;

pub(super) fn policy(config: &ModelConfig, instances: usize, devices: &[Device], settings: &Settings) -> AnyPolicy {
    let capacity = settings.queue_capacity;
    match &config.sequence_batching {
        Some(batching) => {
            let options = sequence_options(batching, instances, config.max_batch_size.max(1) as usize);
            Box::new(SequenceBatcher::new(options.capacity(capacity).max_sequences(settings.max_sequences)))
        }
        None => Box::new(DynamicBatcher::new(batching_options(config, instances, devices, capacity))),
    }
}

fn asks_for_sizes(config: &ModelConfig) -> bool {
    config.dynamic_batching.as_ref().is_some_and(|batching| {
        batching.max_queue_delay_microseconds > 0
            || batching.preferred_batch_size.iter().any(|&size| size != config.max_batch_size)
    })
}

pub(super) fn preserves_order(config: &ModelConfig) -> bool {
    let oldest = config.sequence_batching.as_ref().and_then(|batching| batching.oldest.as_ref());
    config.dynamic_batching.as_ref().is_some_and(|it| it.preserve_ordering)
        || oldest.is_some_and(|it| it.preserve_ordering)
}

fn sequence_options(batching: &SequenceBatching, instances: usize, rows: usize) -> SequenceOptions {
    let options = match (&batching.oldest, batching.direct.clone().unwrap_or_default()) {
        (Some(oldest), _) => {
            let candidates = usize::try_from(oldest.max_candidate_sequences).ok().filter(|&count| count > 0);
            SequenceOptions::new(instances, candidates.unwrap_or(rows))
                .max_size(rows)
                .preferred_sizes(oldest.preferred_batch_size.iter().map(|&size| size as usize))
                .max_delay(Duration::from_micros(oldest.max_queue_delay_microseconds))
        }
        (None, direct) => {
            let enough = (direct.minimum_slot_utilization * rows as f32).ceil() as usize;
            let delay = if enough > 1 { direct.max_queue_delay_microseconds } else { 0 };
            let sizes = (enough..rows).filter(|_| delay > 0);
            SequenceOptions::new(instances, rows).preferred_sizes(sizes).max_delay(Duration::from_micros(delay))
        }
    };
    options.max_idle(Duration::from_micros(batching.max_sequence_idle_microseconds))
}

pub(crate) fn batching_options(
    config: &ModelConfig,
    instances: usize,
    devices: &[Device],
    capacity: usize,
) -> BatchingOptions {
    // A processor gains little from a larger batch, and a GPU much.
    let is_free = devices == [Device::Cpu] && !asks_for_sizes(config);
    let options = BatchingOptions::new(max_size(config))
        .capacity(capacity)
        .share_between(if is_free { instances } else { 1 })
        .split_long_batches(is_free)
        .overload(if preserves_order(config) { Overload::KeepOrder } else { Overload::FavourNewest });
    let Some(batching) = &config.dynamic_batching else { return options };
    let options = options
        .preferred_sizes(batching.preferred_batch_size.iter().map(|&size| size as usize))
        .max_delay(Duration::from_micros(batching.max_queue_delay_microseconds))
        .priority_levels(batching.priority_levels, batching.default_priority_level)
        .default_limits(batching.default_queue_policy.as_ref().map(queue_limits).unwrap_or_default());
    let by_level = batching.priority_queue_policy.iter().filter(|_| batching.priority_levels > 0);
    by_level.fold(options, |options, (&level, policy)| options.level_limits(level, queue_limits(policy)))
}

fn queue_limits(config: &larissa_config::QueuePolicy) -> QueueLimits {
    let action = if config.timeout_action == TimeoutAction::Delay { OnTimeout::Delay } else { OnTimeout::Reject };
    let mut limits = QueueLimits::new().on_timeout(action).allow_timeout_override(config.allow_timeout_override);
    if config.default_timeout_microseconds > 0 {
        limits = limits.timeout(Duration::from_micros(config.default_timeout_microseconds));
    }
    if config.max_queue_size > 0 {
        limits = limits.max_jobs(config.max_queue_size as usize);
    }
    limits
}
