//! Metadata and statistics as a client reads them.

use super::pb;
use crate::{
    BatchStatistics, InferStatistics, ModelMetadata, ModelStatistics, ProtocolError, Role, ServerMetadata,
    StatisticDuration, StatisticsResponse, TensorMetadata,
};

impl From<pb::ServerMetadataResponse> for ServerMetadata {
    fn from(pb::ServerMetadataResponse { name, version, extensions }: pb::ServerMetadataResponse) -> Self {
        Self { name, version, extensions }
    }
}

impl TryFrom<pb::ModelMetadataResponse> for ModelMetadata {
    type Error = ProtocolError;

    fn try_from(wire: pb::ModelMetadataResponse) -> Result<Self, ProtocolError> {
        let (inputs, outputs) = (tensors(Role::Input, wire.inputs)?, tensors(Role::Output, wire.outputs)?);
        Ok(Self { name: wire.name, versions: wire.versions, platform: wire.platform, inputs, outputs })
    }
}

fn tensors(
    role: Role,
    wire: Vec<pb::model_metadata_response::TensorMetadata>,
) -> Result<Vec<TensorMetadata>, ProtocolError> {
    let read = |pb::model_metadata_response::TensorMetadata { name, datatype, shape }| match datatype.parse() {
        Ok(datatype) => Ok(TensorMetadata { name, datatype, shape }),
        Err(error) => Err(ProtocolError::tensor(role, &name, error)),
    };
    wire.into_iter().map(read).collect()
}

impl From<pb::ModelStatisticsResponse> for StatisticsResponse {
    fn from(wire: pb::ModelStatisticsResponse) -> Self {
        Self { model_stats: wire.model_stats.into_iter().map(model_statistics).collect() }
    }
}

fn model_statistics(model: pb::ModelStatistics) -> ModelStatistics {
    let requests = model.inference_stats.unwrap_or_default();
    ModelStatistics {
        name: model.name,
        version: model.version,
        last_inference: model.last_inference,
        inference_count: model.inference_count,
        execution_count: model.execution_count,
        inference_stats: InferStatistics {
            success: duration(requests.success),
            fail: duration(requests.fail),
            queue: duration(requests.queue),
            compute_input: duration(requests.compute_input),
            compute_infer: duration(requests.compute_infer),
            compute_output: duration(requests.compute_output),
            cache_hit: duration(requests.cache_hit),
            cache_miss: duration(requests.cache_miss),
        },
        batch_stats: model.batch_stats.into_iter().map(batch_statistics).collect(),
    }
}

fn batch_statistics(batch: pb::InferBatchStatistics) -> BatchStatistics {
    let [compute_input, compute_infer, compute_output] =
        [batch.compute_input, batch.compute_infer, batch.compute_output].map(duration);
    BatchStatistics { batch_size: batch.batch_size, compute_input, compute_infer, compute_output }
}

fn duration(wire: Option<pb::StatisticDuration>) -> StatisticDuration {
    let pb::StatisticDuration { count, ns } = wire.unwrap_or_default();
    StatisticDuration { count, ns }
}
