//! Conversions to and from the protobuf messages.
#![cfg(feature = "grpc")]

use larissa_protocol::grpc::pb;
use larissa_protocol::{
    InferRequest, InferResponse, ModelMetadata, NamedTensor, RequestedOutput, ServerMetadata, StatisticsResponse,
    Tensor,
};

#[test]
fn messages_convert_there_and_back() {
    let mut request = InferRequest::new([NamedTensor::new("x", Tensor::from_vec([2], vec![1i16, -2]).unwrap())]);
    request.parameters.extend([("a".into(), 0.5.into()), ("b".into(), u64::MAX.into()), ("c".into(), "s".into())]);
    request.outputs.push(RequestedOutput::new("y"));
    assert_eq!(InferRequest::try_from(pb::ModelInferRequest::from(request.clone())).unwrap(), request);

    let mut response = InferResponse::new("m", "1");
    (response.parameters, response.outputs) = (request.parameters, request.inputs);
    assert_eq!(InferResponse::try_from(pb::ModelInferResponse::from(response.clone())).unwrap(), response);
}

#[test]
fn contents_that_do_not_fit_are_refused() {
    let refusal = |datatype: &str, size, int_contents: Vec<i32>, raw_entries| {
        let mut input = pb::model_infer_request::InferInputTensor::default();
        (input.name, input.datatype, input.shape) = ("x".into(), datatype.into(), vec![size]);
        input.contents.get_or_insert_default().int_contents = int_contents;
        let mut request = pb::ModelInferRequest::default();
        (request.inputs, request.raw_input_contents) = (vec![input], vec![vec![0].into(); raw_entries]);
        InferRequest::try_from(request).unwrap_err().to_string()
    };
    assert_eq!(refusal("INT8", 1, vec![300], 0), "input \"x\": element 0 is 300, which does not fit in INT8");
    assert_eq!(refusal("INT8", -1, vec![], 1), "input \"x\": dimension 0 of its shape is -1; give its real size");
    assert_eq!(refusal("FP32", 0, vec![1], 0), "input \"x\": FP32 goes in fp32_contents, but another field has values");
    assert_eq!(refusal("INT8", 1, vec![], 2), "raw_input_contents has 2 entries; it needs one for each input: [\"x\"]");
}

#[test]
fn metadata_and_statistics_convert_there_and_back() {
    let server: ServerMetadata = serde_json::from_str(r#"{"name":"s","version":"1","extensions":["e"]}"#).unwrap();
    assert_eq!(ServerMetadata::from(pb::ServerMetadataResponse::from(server.clone())), server);

    let model =
        r#"{"name":"m","versions":["2"],"platform":"p","inputs":[{"name":"x","datatype":"BF16","shape":[-1]}]}"#;
    let model: ModelMetadata = serde_json::from_str(model).unwrap();
    let mut wire = pb::ModelMetadataResponse::from(model.clone());
    assert_eq!(ModelMetadata::try_from(wire.clone()).unwrap(), model);
    wire.inputs[0].datatype = "FP4".into();
    assert!(ModelMetadata::try_from(wire).unwrap_err().to_string().starts_with("input \"x\": unknown datatype"));

    let statistics = r#"{"model_stats":[{"name":"m","version":"1","last_inference":1,"inference_count":2,
        "execution_count":3,"inference_stats":{"success":{"count":4,"ns":5},"fail":{"ns":6},"queue":{"ns":7},
        "compute_input":{"ns":8},"compute_infer":{"ns":9},"compute_output":{"ns":10},"cache_hit":{"ns":11},
        "cache_miss":{"ns":12}},"batch_stats":[{"batch_size":13,"compute_input":{"ns":14},
        "compute_infer":{"ns":15},"compute_output":{"ns":16}}]}]}"#;
    let statistics: StatisticsResponse = serde_json::from_str(statistics).unwrap();
    assert_eq!(StatisticsResponse::from(pb::ModelStatisticsResponse::from(statistics.clone())), statistics);
}
