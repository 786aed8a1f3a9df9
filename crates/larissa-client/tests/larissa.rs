//! Every call, on both protocols, against Larissa.
#![allow(clippy::unwrap_used)]

mod common;

use common::{MODEL, larissa_addresses, request};
use larissa_client::protocol::{DataType, InferRequest, NamedTensor, Tensor, TensorMetadata};
use larissa_client::{Client, ClientError, Status, TensorFormat};

#[tokio::test]
async fn health_metadata_and_config() {
    for address in larissa_addresses() {
        let client = Client::new(&address).unwrap();
        assert!(client.is_live().await.unwrap() && client.is_ready().await.unwrap());
        assert!(client.is_model_ready((MODEL, "1")).await.unwrap());
        assert!(!client.is_model_ready((MODEL, "2")).await.unwrap() && !client.is_model_ready("other").await.unwrap());
        assert!(client.server_metadata().await.unwrap().extensions.contains(&"statistics".into()));

        let metadata = client.model_metadata(MODEL).await.unwrap();
        assert_eq!(metadata.name, MODEL);
        assert_eq!(metadata.inputs, [TensorMetadata::new("x", DataType::Fp32, [-1, -1])]);

        let config = client.model_config(MODEL).await.unwrap();
        assert_eq!(config["input"][0]["data_type"], "TYPE_FP32");
        assert_eq!(config["dynamic_batching"]["max_queue_delay_microseconds"], 1);
        assert_eq!(config["dynamic_batching"]["preserve_ordering"], false);
    }
}

#[tokio::test]
async fn tensors_come_back_the_same_in_every_format_and_are_counted() {
    let large: Vec<f32> = (0..20_000).map(|i| i as f32 / 7.0).collect();
    for address in larissa_addresses() {
        let count =
            async |client: &Client| client.model_statistics(MODEL).await.unwrap().model_stats[0].inference_count;
        for format in [TensorFormat::Auto, TensorFormat::Binary, TensorFormat::Elements] {
            let client = Client::builder(&address).tensor_format(format).build().unwrap();
            let before = count(&client).await;
            for values in [&[0.1, f32::NAN, f32::NEG_INFINITY], &large[..]] {
                let mut request = request(values);
                request.id = "7".into();
                let response = client.infer(MODEL, request.clone()).await.unwrap();
                assert_eq!((&*response.id, &*response.model_version), ("7", "1"));
                assert_eq!(response.outputs[0].tensor.as_bytes(), request.inputs[0].tensor.as_bytes());
            }
            assert_eq!(count(&client).await, before + 2);
            assert_eq!(client.statistics().await.unwrap().model_stats[0].name, MODEL);
        }
    }
}

#[tokio::test]
async fn bytes_keep_their_zeros_in_every_format() {
    let text = Tensor::from_strings([4], ["a\0", "\0\0", "a\0b", ""]).unwrap();
    for address in larissa_addresses() {
        for format in [TensorFormat::Binary, TensorFormat::Elements] {
            let client = Client::builder(&address).tensor_format(format).build().unwrap();
            let request = InferRequest::new([NamedTensor::new("x", text.clone())]);
            assert_eq!(client.infer("text", request).await.unwrap().outputs[0].tensor, text);
        }
    }
}

#[tokio::test]
async fn clones_run_side_by_side_in_tasks() {
    for address in larissa_addresses() {
        let client = Client::new(&address).unwrap();
        let start = |i: u8| {
            let client = client.clone();
            (i, tokio::spawn(async move { client.infer(MODEL, request(&[i.into()])).await }))
        };
        for (i, task) in (0..32).map(start).collect::<Vec<_>>() {
            assert_eq!(task.await.unwrap().unwrap().outputs[0].tensor.as_slice::<f32>().unwrap(), [f32::from(i)]);
        }
    }
}

#[tokio::test]
async fn errors_have_the_same_status_on_both_protocols() {
    for address in larissa_addresses() {
        let client = Client::builder(&address).max_response_bytes(2000).build().unwrap();
        let error = client.infer("absent", request(&[1.0])).await.unwrap_err();
        assert!(error.status() == Status::NotFound && error.to_string().contains("absent"), "{error:?}");

        let mut misnamed = request(&[1.0]);
        misnamed.inputs[0].name = "wrong".into();
        let error = client.infer(MODEL, misnamed).await.unwrap_err();
        assert!(error.status() == Status::InvalidArgument && error.to_string().contains("wrong"), "{error:?}");

        let error = client.infer(MODEL, request(&[1.0; 1000])).await.unwrap_err();
        assert!(matches!(error, ClientError::TooLarge { limit: 2000, .. }), "{error:?}");
        client.infer(MODEL, request(&[1.0])).await.unwrap();
    }
}

#[cfg(feature = "grpc")]
#[tokio::test]
async fn a_stream_answers_as_it_goes_and_outlives_a_bad_request() {
    let addresses = larissa_addresses();
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let requests = futures_util::stream::poll_fn(move |context| receiver.poll_recv(context));
    let mut answers = Client::new(&addresses[1]).unwrap().infer_stream(MODEL, requests).unwrap();

    let mut bad = request(&[1.0]);
    (bad.id, bad.inputs[0].name) = ("bad".into(), "wrong".into());
    sender.send(bad).unwrap();
    let error = answers.next().await.unwrap().unwrap_err();
    assert!(matches!(&error, ClientError::Streamed { id, .. } if id == "bad"), "{error:?}");

    sender.send(request(&[2.0])).unwrap();
    assert_eq!(answers.next().await.unwrap().unwrap().outputs[0].tensor.as_slice::<f32>().unwrap(), [2.0]);
    drop(sender);
    assert!(answers.next().await.is_none());

    let over_http = Client::new(&addresses[0]).unwrap().infer_stream(MODEL, futures_util::stream::empty());
    assert!(over_http.unwrap_err().to_string().contains("grpc://"));
}
