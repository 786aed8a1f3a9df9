use super::pb;
use crate::{
    BatchStatistics, ModelMetadata, ModelStatistics, ServerMetadata, StatisticDuration, StatisticsResponse,
    TensorMetadata,
};

impl From<ServerMetadata> for pb::ServerMetadataResponse {
    fn from(ServerMetadata { name, version, extensions }: ServerMetadata) -> Self {
        Self { name, version, extensions }
    }
}

impl From<ModelMetadata> for pb::ModelMetadataResponse {
    fn from(ModelMetadata { name, versions, platform, inputs, outputs }: ModelMetadata) -> Self {
        let tensor = |TensorMetadata { name, datatype, shape }| pb::model_metadata_response::TensorMetadata {
            name,
            datatype: datatype.to_string(),
            shape,
        };
        let [inputs, outputs] = [inputs, outputs].map(|tensors| tensors.into_iter().map(tensor).collect());
        Self { name, versions, platform, inputs, outputs }
    }
}

impl From<StatisticsResponse> for pb::ModelStatisticsResponse {
    fn from(response: StatisticsResponse) -> Self {
        Self { model_stats: response.model_stats.into_iter().map(model_statistics).collect() }
    }
}

fn model_statistics(model: ModelStatistics) -> pb::ModelStatistics {
    let requests = model.inference_stats;
    pb::ModelStatistics {
        name: model.name,
        version: model.version,
        last_inference: model.last_inference,
        inference_count: model.inference_count,
        execution_count: model.execution_count,
        inference_stats: Some(pb::InferStatistics {
            success: duration(requests.success),
            fail: duration(requests.fail),
            queue: duration(requests.queue),
            compute_input: duration(requests.compute_input),
            compute_infer: duration(requests.compute_infer),
            compute_output: duration(requests.compute_output),
            cache_hit: duration(requests.cache_hit),
            cache_miss: duration(requests.cache_miss),
        }),
        batch_stats: model.batch_stats.into_iter().map(batch_statistics).collect(),
    }
}

fn batch_statistics(batch: BatchStatistics) -> pb::InferBatchStatistics {
    let [compute_input, compute_infer, compute_output] =
        [batch.compute_input, batch.compute_infer, batch.compute_output].map(duration);
    pb::InferBatchStatistics { batch_size: batch.batch_size, compute_input, compute_infer, compute_output }
}

fn duration(StatisticDuration { count, ns }: StatisticDuration) -> Option<pb::StatisticDuration> {
    Some(pb::StatisticDuration { count, ns })
}
