use std::collections::HashMap;

use larissa_backend::tensor::DataType;
use larissa_backend::{Backend, Model, Need, TensorSpec, kit};
use larissa_backend_candle::CandleBackend;
use larissa_backend_candle::candle::{self, DType};
use serde_json::{Value, json};

use crate::tiny::{TEXT_TYPES, Tiny, WIDTH, assert_fails, embed, load, row};

const ONLY_HIDDEN_STATE: &str = r#"output { name: "last_hidden_state" data_type: TYPE_FP32 dims: [-1, -1, 8] }"#;

fn answer(model: &dyn Model) -> Vec<f32> {
    embed(model, [("input_ids", row(&[5, 19, 0, 7]))]).unwrap()
}

fn plain_answer() -> Vec<f32> {
    answer(&*Tiny::new("bert", "Model").load("").unwrap())
}

fn outputs(model: &dyn Model) -> Vec<String> {
    model.signature().unwrap().outputs.into_iter().map(|spec| spec.name).collect()
}

#[test]
fn every_architecture_and_head_passes_the_kit() {
    let text = TEXT_TYPES.into_iter().flat_map(|name| [(name, "Model"), (name, "ForSequenceClassification")]);
    for (model_type, task) in text.chain([("vit", "Model"), ("vit", "ForImageClassification")]) {
        let folder = Tiny::new(model_type, task).save();
        assert!(CandleBackend::new().recognises(folder.path()));
        assert_eq!(kit::check(&CandleBackend::new(), "max_batch_size: 4", &folder), Ok(()), "{model_type} {task}");
    }
}

#[test]
fn signatures_use_the_names_and_labels_of_transformers() {
    let signature = |model_type, task| Tiny::new(model_type, task).load("").unwrap().signature().unwrap();
    let text = |name, need| TensorSpec::new(name, DataType::Int64, vec![-1, -1]).with_need(need);
    let inputs = [
        text("input_ids", Need::Required),
        text("attention_mask", Need::Optional),
        text("token_type_ids", Need::Optional),
    ];
    let logits = TensorSpec::new("logits", DataType::Fp32, vec![-1, 3]);

    let bert = signature("bert", "ForSequenceClassification");
    assert_eq!(bert.inputs, inputs);
    assert_eq!(bert.outputs, [logits.with_labels(["no", "yes", "7"].map(String::from))]);
    assert_eq!(signature("distilbert", "Model").inputs, inputs[..2]);
    let vit = signature("vit", "Model");
    assert_eq!(vit.inputs, [TensorSpec::new("pixel_values", DataType::Fp32, vec![-1, 3, 4, 7])]);
    assert_eq!(vit.outputs, [TensorSpec::new("last_hidden_state", DataType::Fp32, vec![-1, 7, 8])]);
}

#[test]
fn padding_changes_nothing_if_it_is_masked() {
    for model_type in TEXT_TYPES {
        let model = Tiny::new(model_type, "Model").load("").unwrap();
        let alone = embed(&*model, [("input_ids", row(&[5, 6, 7]))]).unwrap();
        let matches = |ids, mask, padding_before: usize| {
            let padded = embed(&*model, [("input_ids", row(ids)), ("attention_mask", row(mask))]).unwrap();
            alone.iter().zip(&padded[padding_before * WIDTH..]).all(|(a, b)| (a - b).abs() < 1e-5)
        };
        assert!(matches(&[5, 6, 7, 1, 1], &[1, 1, 1, 0, 0], 0), "{model_type}");
        assert!(!matches(&[5, 6, 7, 1, 1], &[1, 1, 1, 1, 1], 0), "{model_type}");
        // Only RoBERTa's positions skip padding.
        assert_eq!(matches(&[1, 1, 5, 6, 7], &[0, 0, 1, 1, 1], 2), model_type.ends_with("roberta"), "{model_type}");
    }
}

#[test]
fn a_row_that_is_all_padding_gets_finite_numbers() {
    let model = Tiny::new("bert", "Model").load("").unwrap();
    let hidden = embed(&*model, [("input_ids", row(&[1, 1])), ("attention_mask", row(&[0, 0]))]).unwrap();
    assert!(hidden.iter().all(|value| value.is_finite()), "{hidden:?}");
}

#[test]
fn token_types_default_to_zero() {
    let model = Tiny::new("bert", "Model").load("").unwrap();
    let typed = |types| embed(&*model, [("input_ids", row(&[5, 19, 0, 7])), ("token_type_ids", row(types))]).unwrap();
    assert_eq!(typed(&[0, 0, 0, 0]), plain_answer());
    assert_ne!(typed(&[0, 0, 1, 1]), plain_answer());
}

#[test]
fn a_masked_language_model_with_old_names_gives_its_embeddings() {
    let mut old = Tiny::new("bert", "ForMaskedLM");
    let rename = |name: String| name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
    old.weights = old.weights.into_iter().map(|(name, weight)| (rename(name), weight)).collect();
    assert_eq!(answer(&*old.load("").unwrap()), plain_answer());
    assert_eq!(answer(&*old.with("architectures", Value::Null).load("").unwrap()), plain_answer());
}

#[test]
fn half_precision_weights_are_widened() {
    for dtype in [DType::F16, DType::BF16] {
        let mut half = Tiny::new("bert", "Model");
        half.weights.values_mut().for_each(|weight| *weight = weight.to_dtype(dtype).unwrap());
        assert_eq!(answer(&*half.load("").unwrap()), plain_answer(), "{dtype:?}");
    }
}

#[test]
fn shards_are_found_through_their_index() {
    let tiny = Tiny::new("bert", "Model");
    let folder = tiny.save();
    std::fs::remove_file(folder.path().join("model.safetensors")).unwrap();
    let shard_of = |name: &str| if name.starts_with("embeddings") { "a.safetensors" } else { "b.safetensors" };
    for shard in ["a.safetensors", "b.safetensors"] {
        let weights = tiny.weights.clone().into_iter().filter(|(name, _)| shard_of(name) == shard);
        candle::safetensors::save(&weights.collect(), folder.path().join(shard)).unwrap();
    }
    let index: HashMap<_, _> = tiny.weights.keys().map(|name| (name, shard_of(name))).collect();
    std::fs::write(folder.path().join("model.safetensors.index.json"), json!({"weight_map": index}).to_string())
        .unwrap();

    assert!(CandleBackend::new().recognises(folder.path()));
    assert_eq!(answer(&*load(folder.path(), "").unwrap()), plain_answer());
}

#[test]
fn default_model_filename_names_the_weights() {
    let folder = Tiny::new("bert", "Model").save();
    std::fs::rename(folder.path().join("model.safetensors"), folder.path().join("other.safetensors")).unwrap();
    assert_fails(load(folder.path(), ""), &["model.safetensors is missing", "default_model_filename"]);
    assert_eq!(
        answer(&*load(folder.path(), r#"default_model_filename: "other.safetensors""#).unwrap()),
        plain_answer()
    );
}

#[test]
fn another_head_is_dropped_only_when_the_config_asks() {
    for task in ["ForTokenClassification", "ForQuestionAnswering", "LMHeadModel"] {
        let tiny = Tiny::new("bert", task);
        assert_fails(tiny.load(""), &[task, "ForSequenceClassification", "last_hidden_state"]);
        assert_eq!(answer(&*tiny.load(ONLY_HIDDEN_STATE).unwrap()), plain_answer());
    }
    let unnamed = Tiny::new("bert", "ForTokenClassification").with("architectures", Value::Null);
    assert_fails(unnamed.load(""), &["architectures", "classifier.weight"]);
}

#[test]
fn a_classifier_gives_its_hidden_state_if_the_config_lists_it() {
    let both = format!(r#"{ONLY_HIDDEN_STATE} output {{ name: "logits" data_type: TYPE_FP32 dims: [-1, 3] }}"#);
    let model = Tiny::new("bert", "ForSequenceClassification").load(&both).unwrap();
    assert_eq!(outputs(&*model), ["logits", "last_hidden_state"]);
    assert_eq!(answer(&*model), plain_answer());
}
