//! Networks that a library user registers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use larissa_backend::config::ModelConfig;
use larissa_backend::tensor::{DataType, Tensor, TensorMap};
use larissa_backend::{Backend, Batch, InstanceContext, LoadContext, kit};
use larissa_backend_candle::{CandleBackend, Inputs, Network, Outputs, Result, candle};

use crate::tiny::{Tiny, assert_fails, run};

struct Echo;

impl Network for Echo {
    fn forward(&self, inputs: &Inputs) -> Result<Outputs> {
        Ok([("y", inputs.tensor("x")?)].into())
    }
}

struct ThreadCount;

impl Network for ThreadCount {
    fn forward(&self, inputs: &Inputs) -> Result<Outputs> {
        Ok([("threads", candle::Tensor::new(rayon::current_num_threads() as f32, inputs.device())?)].into())
    }
}

#[test]
fn every_type_that_candle_has_goes_in_and_comes_out() {
    let backend = CandleBackend::new().architecture("echo", |_| Ok(Echo));
    let folder = Tiny::new("bert", "Model").with("model_type", "echo").save();
    for name in ["BOOL", "UINT8", "UINT32", "INT16", "INT32", "INT64", "FP16", "BF16", "FP32", "FP64"] {
        let port = format!("data_type: TYPE_{name} dims: [-1]");
        let text = format!(r#"max_batch_size: 4 input {{ name: "x" {port} }} output {{ name: "y" {port} }}"#);
        assert_eq!(kit::check(&backend, &text, &folder), Ok(()), "{name}");

        let config: ModelConfig = text.parse().unwrap();
        let model = backend.load(&LoadContext::new(config.clone(), folder.path())).unwrap();
        let mut instance = model.instance(&InstanceContext::new(config, 0)).unwrap();
        let x = Tensor::sample(name.parse().unwrap(), [2, 9], 0).unwrap();
        assert_eq!(instance.run(&Batch::new([("x", x.clone())], ["y"])).unwrap().get("y"), Some(&x));
        let strings = Tensor::sample(DataType::Bytes, [1, 1], 0).unwrap();
        assert_fails(instance.run(&Batch::new([("x", strings)], ["y"])), &["\"x\"", "BYTES"]);
    }
}

#[test]
fn a_builder_replaces_a_built_in_one_and_runs_once_for_all_instances() {
    let builds = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&builds);
    let backend = CandleBackend::new().architecture("bert", move |checkpoint| {
        counter.fetch_add(1, Ordering::Relaxed);
        assert_eq!(checkpoint.config::<serde_json::Value>()?["vocab_size"], 20);
        Ok(Echo)
    });
    let folder = Tiny::new("bert", "Model").save();
    let model = backend.load(&LoadContext::new(ModelConfig::default(), folder.path()).with_instances(2)).unwrap();
    for _ in 0..2 {
        assert_eq!(run(&*model, [("x", Tensor::from_vec([1], vec![4f32]).unwrap())], "y").unwrap(), [4.0]);
    }
    assert_eq!(builds.load(Ordering::Relaxed), 1);
}

#[test]
fn instances_divide_the_cpu_budget() {
    let backend = CandleBackend::new().architecture("bert", |_| Ok(ThreadCount));
    let folder = Tiny::new("bert", "Model").save();
    let threads = |config: &str, instances| {
        let context = LoadContext::new(config.parse().unwrap(), folder.path()).with_cpus(7).with_instances(instances);
        run(&*backend.load(&context)?, TensorMap::new(), "threads").map(|counts| counts[0])
    };
    let asking =
        |count| format!(r#"parameters {{ key: "intra_op_thread_count" value {{ string_value: "{count}" }} }}"#);
    assert_eq!([threads("", 1), threads("", 2), threads("", 9)], [Ok(7.0), Ok(3.0), Ok(1.0)]);
    assert_eq!(threads(&asking(5), 2), Ok(5.0));
    assert_fails(threads(&asking(1025), 2), &["intra_op_thread_count", "1024"]);
}
