//! Writes tiny checkpoints as `transformers` would, and loads them.

use std::collections::HashMap;
use std::path::Path;

use larissa_backend::config::ModelConfig;
use larissa_backend::tensor::{Tensor, TensorMap};
use larissa_backend::{Backend, BackendError, Batch, InstanceContext, LoadContext, Model};
use larissa_backend_candle::{CandleBackend, candle};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const WIDTH: usize = 8;
pub(crate) const TEXT_TYPES: [&str; 4] = ["bert", "distilbert", "roberta", "xlm-roberta"];
const INNER: usize = 12;
const LAYERS: usize = 2;

#[derive(Clone)]
pub(crate) struct Tiny {
    pub(crate) config: Value,
    pub(crate) weights: HashMap<String, candle::Tensor>,
    random: fastrand::Rng,
}

impl Tiny {
    /// `task` is the end of the class's name. Text models have 20 words and 10 positions; classifiers 3 classes.
    pub(crate) fn new(model_type: &str, task: &str) -> Self {
        let (class, prefix) = match model_type {
            "bert" => ("Bert", "bert."),
            "distilbert" => ("DistilBert", "distilbert."),
            "roberta" => ("Roberta", "roberta."),
            "xlm-roberta" => ("XLMRoberta", "roberta."),
            _ => ("ViT", "vit."),
        };
        let config = json!({
            "model_type": model_type, "architectures": [format!("{class}{task}")],
            "hidden_size": WIDTH, "intermediate_size": INNER, "num_attention_heads": 2, "num_hidden_layers": LAYERS,
            "dim": WIDTH, "hidden_dim": INNER, "n_heads": 2, "n_layers": LAYERS,
            "vocab_size": 20, "max_position_embeddings": 10, "type_vocab_size": 2, "pad_token_id": 1,
            "image_size": [4, 7], "patch_size": 2, "id2label": {"0": "no", "1": "yes", "2": 7},
        });
        let mut tiny = Self { config, weights: HashMap::new(), random: fastrand::Rng::with_seed(0) };
        let body = if task == "Model" { "" } else { prefix };
        tiny.add_embeddings(class, body);
        (0..LAYERS).for_each(|index| tiny.add_layer(class, body, index));
        if task.ends_with("Classification") {
            tiny.add_classifier(class);
        }
        tiny
    }

    fn add_embeddings(&mut self, class: &str, body: &str) {
        if class == "ViT" {
            self.add(&format!("{body}embeddings.cls_token"), &[1, 1, WIDTH]);
            self.add(&format!("{body}embeddings.position_embeddings"), &[1, 7, WIDTH]);
            self.add_with_bias(&format!("{body}embeddings.patch_embeddings.projection"), &[WIDTH, 3, 2, 2]);
            return self.add_with_bias(&format!("{body}layernorm"), &[WIDTH]);
        }
        for (table, rows) in [("word", 20), ("position", 10), ("token_type", 2)] {
            self.add(&format!("{body}embeddings.{table}_embeddings.weight"), &[rows, WIDTH]);
        }
        self.add_with_bias(&format!("{body}embeddings.LayerNorm"), &[WIDTH]);
    }

    fn add_layer(&mut self, class: &str, body: &str, index: usize) {
        let (stack, names) = match class {
            "DistilBert" => (
                "transformer",
                "attention.q_lin attention.k_lin attention.v_lin attention.out_lin ffn.lin1 ffn.lin2 \
                 sa_layer_norm output_layer_norm",
            ),
            "ViT" => (
                "encoder",
                "attention.attention.query attention.attention.key attention.attention.value attention.output.dense \
                 intermediate.dense output.dense layernorm_before layernorm_after",
            ),
            _ => (
                "encoder",
                "attention.self.query attention.self.key attention.self.value attention.output.dense \
                 intermediate.dense output.dense attention.output.LayerNorm output.LayerNorm",
            ),
        };
        let square: &[usize] = &[WIDTH, WIDTH];
        let shapes = [square, square, square, square, &[INNER, WIDTH], &[WIDTH, INNER], &[WIDTH], &[WIDTH]];
        for (name, shape) in names.split(' ').zip(shapes) {
            self.add_with_bias(&format!("{body}{stack}.layer.{index}.{name}"), shape);
        }
    }

    fn add_classifier(&mut self, class: &str) {
        let (pooler, projection) = match class {
            "Bert" => ("bert.pooler.dense", "classifier"),
            "DistilBert" => ("pre_classifier", "classifier"),
            "ViT" => ("vit.pooler.dense", "classifier"),
            _ => ("classifier.dense", "classifier.out_proj"),
        };
        self.add_with_bias(pooler, &[WIDTH, WIDTH]);
        self.add_with_bias(projection, &[3, WIDTH]);
    }

    fn add_with_bias(&mut self, name: &str, shape: &[usize]) {
        self.add(&format!("{name}.weight"), shape);
        self.add(&format!("{name}.bias"), &shape[..1]);
    }

    /// Sixty-fourths, which FP16 and BF16 hold exactly.
    fn add(&mut self, name: &str, shape: &[usize]) {
        let values = (0..shape.iter().product()).map(|_: usize| f32::from(self.random.i8(-64..=64)) / 64.0).collect();
        self.weights.insert(name.to_owned(), candle::Tensor::from_vec(values, shape, &candle::Device::Cpu).unwrap());
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.config[key] = value.into();
        self
    }

    pub(crate) fn save(&self) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("config.json"), self.config.to_string()).unwrap();
        candle::safetensors::save(&self.weights, folder.path().join("model.safetensors")).unwrap();
        folder
    }

    /// The folder is gone when this returns, so the model cannot be reading from it.
    pub(crate) fn load(&self, config: &str) -> Result<Box<dyn Model>, BackendError> {
        load(self.save().path(), config)
    }
}

pub(crate) fn load(folder: &Path, config: &str) -> Result<Box<dyn Model>, BackendError> {
    CandleBackend::new().load(&LoadContext::new(config.parse().unwrap(), folder))
}

pub(crate) fn run(model: &dyn Model, inputs: impl Into<TensorMap>, output: &str) -> Result<Vec<f32>, BackendError> {
    let mut instance = model.instance(&InstanceContext::new(ModelConfig::default(), 0))?;
    Ok(instance.run(&Batch::new(inputs.into(), [output]))?.require(output)?.as_slice()?.to_vec())
}

pub(crate) fn embed(model: &dyn Model, inputs: impl Into<TensorMap>) -> Result<Vec<f32>, BackendError> {
    run(model, inputs, "last_hidden_state")
}

pub(crate) fn row(values: &[i64]) -> Tensor {
    Tensor::from_vec([1, values.len()], values.to_vec()).unwrap()
}

#[track_caller]
pub(crate) fn assert_fails<T>(outcome: Result<T, BackendError>, words: &[&str]) -> BackendError {
    let error = outcome.err().unwrap_or_else(|| panic!("expected an error with {words:?}"));
    assert!(words.iter().all(|word| error.to_string().contains(word)), "expected {words:?} in: {error}");
    error
}
