//! Configs against models, warm-up, and loads that fail.
#![allow(clippy::unwrap_used)]

mod support;

use larissa_backend::{BackendError, Signature, TensorSpec};
use larissa_engine::{DataType, ModelState};
use support::{Bench, Closure, VECTORS, echo, ints, recording, row, y};

fn declaring(x: &[i64], y: &[i64]) -> Bench {
    let mut backend = Closure::new(echo);
    let spec = |name, shape: &[i64]| [TensorSpec::new(name, DataType::Int32, shape.to_vec())];
    backend.signature = Some(Signature::new(spec("x", x), spec("y", y)));
    Bench::new(backend)
}

#[test]
fn a_config_that_disagrees_with_its_model_gets_both_sides_the_line_and_the_fix() {
    let config = |input: &str| {
        format!("max_batch_size: 2 output {{ name: 'y' data_type: TYPE_INT32 dims: -1 }}\ninput {{ {input} }}")
    };
    let cases = [
        (
            "name: 'x' data_type: TYPE_INT32 dims: [-1, 3]",
            "[-1, -1, 3] in the config, but [-1, 3] in the model",
            "write dims: [3]",
        ),
        ("name: 'x' data_type: TYPE_INT32 dims: -1", "[-1, -1] in the config", "write dims: [3]"),
        ("name: 'x' data_type: TYPE_FP32 dims: 3", "TYPE_FP32 in the config, but TYPE_INT32 in the model", ""),
        ("name: 'X' data_type: TYPE_INT32 dims: 3", "the model has no input \"X\"", "did you mean \"x\"?"),
        ("name: 'x' data_type: TYPE_INT32 dims: 3 optional: true", "cannot run without it", ""),
    ];
    for (input, message, help) in cases {
        let error = declaring(&[-1, 3], &[-1, 3]).load(&config(input)).unwrap_err().to_string();
        assert!(error.contains("config.pbtxt:2:") && error.contains(message) && error.contains(help), "{error}");
    }
    let narrower = config("name: 'x' data_type: TYPE_INT32 dims: 3");
    assert!(declaring(&[-1, -1], &[-1, 3]).load(&narrower).is_ok());
    assert!(declaring(&[1, 3], &[1, 3]).load(&narrower).unwrap_err().to_string().contains("set max_batch_size to 0"));
}

#[test]
fn auto_complete_does_not_batch_a_model_whose_inputs_are_written_whole() {
    for (dims, max_batch_size, output_dims) in [("[-1, 3]", 0, &[-1, 3][..]), ("[3]", 4, &[3])] {
        let config = format!("input {{ name: 'x' data_type: TYPE_INT32 dims: {dims} }}");
        let model = declaring(&[-1, 3], &[-1, 3]).load(&config).unwrap();
        assert_eq!((model.config().max_batch_size, &model.config().output[0].dims[..]), (max_batch_size, output_dims));
    }
}

#[test]
fn what_cannot_be_served_as_written_is_refused() {
    let cases = [
        ("model_repository_agents { agents { name: 'checksum' } }", "model_repository_agents is not supported"),
        ("backend: 'closur'", "did you mean \"closure\"?"),
        ("instance_group { count: 100000 }", "1 to 1024 active instances"),
        ("instance_group { passive: true }", "1 to 1024 active instances"),
        ("output { name: 'z' data_type: TYPE_INT32 label_filename: 'absent.txt' }", "absent.txt"),
        ("model_warmup { name: 'w' batch_size: 1 }", "warm-up \"w\": input \"x\" is missing"),
        (
            "model_warmup { batch_size: 1 inputs { key: 'x' value { data_type: TYPE_INT32 dims: 99999999999 zero_data: true } } }",
            "too large",
        ),
    ];
    for (extra, expected) in cases {
        let error = Bench::new(Closure::new(echo)).load(&format!("{VECTORS}{extra}")).unwrap_err().to_string();
        assert!(error.contains(expected) && error.contains("config.pbtxt:4:"), "{error}");
    }
}

#[test]
fn every_instance_warms_up_and_none_of_it_is_counted() {
    let warmup = "instance_group { count: 2 } model_warmup { batch_size: 0 } model_warmup { batch_size: 2 count: 3
        inputs { key: 'x' value { data_type: TYPE_INT32 dims: 1 input_data_file: 'seven' } } }";
    let (backend, seen) = recording();
    let model = Bench::new(backend)
        .with("warmup/seven", [7i32, 8].map(i32::to_le_bytes).concat())
        .load(&format!("{VECTORS}{warmup}"))
        .unwrap();
    let batches: Vec<_> = seen.try_iter().map(|inputs| inputs.get("x").cloned().unwrap()).collect();
    assert_eq!(batches, vec![ints(&[2, 1], &[7, 7]); 6]);
    assert_eq!((model.statistics().executions(), model.statistics().last_inference), (0, None));
}

#[test]
fn a_failed_warm_up_fails_the_load() {
    let bench = Bench::new(Closure::new(|_| Err(BackendError::internal("cold"))));
    let warmup = "model_warmup { name: 'w' batch_size: 1 inputs { key: 'x' value { data_type: TYPE_INT32 dims: 1 random_data: true } } }";
    let error = bench.load(&format!("{VECTORS}{warmup}")).unwrap_err().to_string();
    assert_eq!(error, "version 1: warm-up \"w\" failed: cold");
    assert_eq!(bench.engine.statuses()[0].state, ModelState::Failed(error));
}

#[tokio::test]
async fn a_failed_reload_leaves_the_old_model_serving() {
    let bench = Bench::new(Closure::new(echo));
    bench.load(VECTORS).unwrap();
    bench.load("nonsense").unwrap_err();
    assert!(bench.engine.all_models_ready());
    assert_eq!(y(bench.engine.model("m", Some("1")).unwrap().infer(row(&[3])).await), [3]);
}
