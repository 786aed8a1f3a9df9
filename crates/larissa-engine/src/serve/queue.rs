//! A config's `dynamic_batching`, in the scheduler's terms.

use std::time::Duration;

use larissa_config::{ModelConfig, TimeoutAction};
use larissa_scheduler::{BatchingOptions, OnTimeout, QueuePolicy};

pub(super) fn merges_requests(config: &ModelConfig) -> bool {
    config.dynamic_batching.is_some() && config.max_batch_size > 0
}

pub(super) fn batching_options(config: &ModelConfig, capacity: usize) -> BatchingOptions {
    let max_size = if merges_requests(config) { config.max_batch_size as usize } else { 1 };
    let options = BatchingOptions::new(max_size).capacity(capacity);
    let Some(batching) = &config.dynamic_batching else { return options };
    let options = options
        .preferred_sizes(batching.preferred_batch_size.iter().map(|&size| size as usize))
        .max_delay(Duration::from_micros(batching.max_queue_delay_microseconds))
        .priority_levels(batching.priority_levels, batching.default_priority_level)
        .default_policy(batching.default_queue_policy.as_ref().map(queue_policy).unwrap_or_default());
    let by_level = batching.priority_queue_policy.iter().filter(|_| batching.priority_levels > 0);
    by_level.fold(options, |options, (&level, policy)| options.level_policy(level, queue_policy(policy)))
}

fn queue_policy(config: &larissa_config::QueuePolicy) -> QueuePolicy {
    let action = if config.timeout_action == TimeoutAction::Delay { OnTimeout::Delay } else { OnTimeout::Reject };
    let mut policy = QueuePolicy::new().on_timeout(action).allow_timeout_override(config.allow_timeout_override);
    if config.default_timeout_microseconds > 0 {
        policy = policy.timeout(Duration::from_micros(config.default_timeout_microseconds));
    }
    if config.max_queue_size > 0 {
        policy = policy.max_jobs(config.max_queue_size as usize);
    }
    policy
}
