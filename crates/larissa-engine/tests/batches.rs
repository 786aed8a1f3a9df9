//! What a backend is given, and what is made of its answer.
#![allow(clippy::unwrap_used)]

mod support;

use larissa_backend::tensor::f16;
use larissa_backend::{BackendError, Batch};
use larissa_engine::{DataType, ErrorKind, Request, Tensor};
use support::{Bench, Closure, VECTORS, echo, ints, recording, row, serve, y};

/// A batch leaves only when it has three rows.
const THREE_ROWS: &str = "dynamic_batching { preferred_batch_size: 3 max_queue_delay_microseconds: 3600000000 }";

#[tokio::test]
async fn one_callers_bad_row_fails_that_caller_alone() {
    let fussy = |batch: &Batch| match batch.input("x")?.as_slice::<i32>()? {
        values if values.contains(&-1) => Err(BackendError::invalid_input("x holds -1")),
        values if values.contains(&-2) => panic!("x holds -2"),
        _ => echo(batch),
    };
    let model = serve(&format!("{VECTORS} {THREE_ROWS}"), Closure::new(fussy));
    let [refused, good, panicked] = [-1, 5, -2].map(|value| model.infer(row(&[value])));
    assert_eq!(y(good.await), [5]);
    assert_eq!(refused.await.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(panicked.await.unwrap_err().to_string(), "model \"m\": the backend panicked: x holds -2");
    let statistics = model.statistics();
    assert_eq!((statistics.rows(), statistics.failed().count), (1, 2));
}

#[tokio::test]
async fn outputs_that_break_the_config_are_errors_and_are_never_cut() {
    let cases = [
        ("y", DataType::Int32, vec![81, 1], "shape [81, 1], but its first dimension must be the batch size, 1"),
        ("y", DataType::Int32, vec![1, 1, 1], "shape [1, 1, 1]"),
        ("y", DataType::Int32, vec![], "shape []"),
        ("y", DataType::Fp32, vec![1, 1], "came out as FP32, but the config says INT32"),
        ("z", DataType::Int32, vec![1, 1], "was not produced"),
    ];
    for (name, datatype, shape, expected) in cases {
        let model = serve(VECTORS, Closure::new(move |_| Ok([(name, Tensor::zeros(datatype, &shape)?)].into())));
        let error = model.infer(row(&[1])).await.unwrap_err();
        let text = error.to_string();
        assert!(
            error.kind() == ErrorKind::Internal && text.contains("output \"y\"") && text.contains(expected),
            "{text}"
        );
    }
}

#[tokio::test]
async fn ragged_inputs_are_joined_described_and_scattered_back() {
    let kinds = [
        ("ELEMENT_COUNT", ints(&[2], &[6, 4])),
        ("ACCUMULATED_ELEMENT_COUNT", ints(&[2], &[6, 10])),
        ("ACCUMULATED_ELEMENT_COUNT_WITH_ZERO", ints(&[3], &[0, 6, 10])),
        ("MAX_ELEMENT_COUNT_AS_SHAPE", ints(&[6], &[0; 6])),
        ("ITEM_SHAPE", ints(&[3, 2], &[3, 1, 3, 1, 2, 2])),
        ("ITEM_SHAPE_FLATTEN", ints(&[6], &[3, 1, 3, 1, 2, 2])),
    ];
    let mut config = format!(
        "max_batch_size: 4 {THREE_ROWS}
        input {{ name: 'x' data_type: TYPE_INT32 dims: [-1, -1] allow_ragged_batch: true }}
        output {{ name: 'y' data_type: TYPE_INT32 dims: [-1, -1] }}
        batch_output {{ target_name: 'y' source_input: 'x' }}"
    );
    for (kind, _) in &kinds {
        config += &format!(
            "batch_input {{ kind: BATCH_{kind} target_name: '{kind}' data_type: TYPE_INT32 source_input: 'x' }}"
        );
    }
    let (backend, seen) = recording();
    let model = serve(&config, backend);
    let sent = [ints(&[2, 3, 1], &[1, 2, 3, 4, 5, 6]), ints(&[1, 2, 2], &[7, 8, 9, 10])];
    for (answer, x) in sent.clone().map(|x| model.infer(Request::new().input("x", x))).into_iter().zip(&sent) {
        assert_eq!(answer.await.unwrap().outputs.get("y"), Some(x));
    }
    let inputs = seen.recv().unwrap();
    assert_eq!(inputs.get("x"), Some(&ints(&[10], &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10])));
    for (kind, expected) in &kinds {
        assert_eq!(inputs.get(kind), Some(expected), "{kind}");
    }
}

#[tokio::test]
async fn requests_batch_only_with_those_that_gave_the_same_optional_inputs() {
    let (backend, seen) = recording();
    let model = serve(
        &format!("{VECTORS} {THREE_ROWS} input {{ name: 'o' data_type: TYPE_INT32 dims: 1 optional: true }}"),
        backend,
    );
    let request =
        |value: i32| if value % 2 == 0 { row(&[value]).input("o", ints(&[1, 1], &[0])) } else { row(&[value]) };
    for answer in [1, 2, 3, 4, 5, 6].map(request).map(|request| model.infer(request)) {
        answer.await.unwrap();
    }
    let batches: Vec<_> = seen.try_iter().map(|inputs| (inputs.get("x").cloned().unwrap(), inputs.len())).collect();
    assert_eq!(batches, [(ints(&[3, 1], &[1, 3, 5]), 1), (ints(&[3, 1], &[2, 4, 6]), 2)]);
}

#[tokio::test]
async fn reshape_carries_variable_sizes_in_and_out() {
    let tensor = "data_type: TYPE_INT32 dims: [2, -1] reshape { shape: [-1, 1, 2] }";
    let (backend, seen) = recording();
    let model =
        serve(&format!("max_batch_size: 2 input {{ name: 'x' {tensor} }} output {{ name: 'y' {tensor} }}"), backend);
    let x = ints(&[1, 2, 3], &[1, 2, 3, 4, 5, 6]);
    assert_eq!(model.infer(Request::new().input("x", x.clone())).await.unwrap().outputs.get("y"), Some(&x));
    assert_eq!(seen.recv().unwrap().get("x").unwrap().shape(), [1, 3, 1, 2]);
}

#[tokio::test]
async fn classes_are_ranked_with_nan_last_and_labels_as_editors_save_them() {
    let config = "input { name: 'x' data_type: TYPE_FP16 dims: 4 }
        output { name: 'y' data_type: TYPE_FP16 dims: 4 label_filename: 'labels.txt' }";
    for labels in ["a\nb\nc\nd", "\u{FEFF}a \r\nb\r\nc\r\nd\r\n\r\n", "\na\n\nb\n\nc\n\nd\n"] {
        let model = Bench::new(Closure::new(echo)).with("labels.txt", labels).load(config).unwrap();
        let scores = Tensor::from_vec([4], [0.5, f32::NAN, -1.0, 0.5].map(f16::from_f32).into()).unwrap();
        let response = model.infer(Request::new().input("x", scores).top_classes("y", 9)).await.unwrap();
        let expected = Tensor::from_strings([4], ["0.500000:0:a", "0.500000:3:d", "-1.000000:2:c", "NaN:1:b"]).unwrap();
        assert_eq!(response.outputs.get("y"), Some(&expected));
    }
}
