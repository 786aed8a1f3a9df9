use std::time::UNIX_EPOCH;

use larissa_engine::{ComputeTimings, Model, Timing};
use larissa_protocol::{BatchStatistics, ModelStatistics, StatisticDuration};

pub(crate) fn of_model(model: &Model) -> ModelStatistics {
    let counted = model.statistics();
    let since_1970 = counted.last_inference.and_then(|at| at.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    let mut statistics = ModelStatistics::default();
    statistics.name = model.name().to_owned();
    statistics.version = model.version().to_owned();
    statistics.last_inference = since_1970.as_millis() as u64;
    statistics.inference_count = counted.rows();
    statistics.execution_count = counted.executions();
    let requests = &mut statistics.inference_stats;
    [requests.success, requests.fail] = [counted.success.timing(), counted.failed()].map(duration);
    [requests.cache_hit, requests.cache_miss] = [counted.cache_hits, counted.cache_misses].map(duration);
    requests.queue = duration(counted.queue.timing());
    [requests.compute_input, requests.compute_infer, requests.compute_output] = stages(&counted.compute);
    statistics.batch_stats.extend(counted.batches.iter().map(|(&rows, timings)| {
        let mut batch = BatchStatistics::default();
        batch.batch_size = rows as u64;
        [batch.compute_input, batch.compute_infer, batch.compute_output] = stages(timings);
        batch
    }));
    statistics
}

fn stages(timings: &ComputeTimings) -> [StatisticDuration; 3] {
    [timings.input, timings.infer, timings.output].map(duration)
}

fn duration(timing: Timing) -> StatisticDuration {
    StatisticDuration::new(timing.count, timing.total)
}
