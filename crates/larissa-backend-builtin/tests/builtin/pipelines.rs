use larissa_backend::config::ModelConfig;
use larissa_backend::{Backend, BackendError};
use larissa_backend_builtin::BuiltinBackend;

use crate::support::{VOCABULARY, assert_fails, folder};

const FILES: &[(&str, &str)] = &[("config.json", r#"{"model_type": "bert"}"#), ("vocab.txt", VOCABULARY)];
const IDS: &str = r#"input { name: "input_ids" data_type: TYPE_INT64 dims: [-1] }"#;
const MASK: &str = r#"input { name: "attention_mask" data_type: TYPE_INT64 dims: [-1] }"#;
const LOGITS: &str = r#"output { name: "logits" data_type: TYPE_FP32 dims: [2] }"#;

fn offer(tensors: &[&str], files: &[(&str, &str)]) -> Result<Vec<ModelConfig>, BackendError> {
    let model = format!(r#"name: "m" max_batch_size: 4 {}"#, tensors.join(" ")).parse().expect("a config");
    BuiltinBackend::new().pipeline(&model, folder(files).path())
}

#[test]
fn only_a_model_that_takes_a_mask_gets_extra_padding() {
    let masked = offer(&[IDS, MASK, LOGITS], FILES).unwrap();
    assert_eq!(masked.iter().map(|step| &step.name).collect::<Vec<_>>(), ["m-tokenize", "m-classify", "m-pipeline"]);
    assert_eq!(masked[0].parameter("pad_to_multiple_of"), Some("8"));
    assert_eq!(offer(&[IDS, LOGITS], FILES).unwrap()[0].parameter("pad_to_multiple_of"), None);
}

#[test]
fn other_models_get_nothing_and_near_misses_a_reason() {
    assert!(offer(&[IDS, LOGITS], &[]).unwrap().is_empty());
    assert!(offer(&[MASK, LOGITS], FILES).unwrap().is_empty());
    assert_fails(offer(&[IDS, LOGITS], &FILES[..1]), "vocab.txt");
    assert_fails(offer(&[IDS, &MASK.replace("attention_mask", "position_ids"), LOGITS], FILES), "position_ids");
    assert_fails(offer(&[IDS, &LOGITS.replace("[2]", "[-1, 9]")], FILES), "[rows, classes]");
}
