//! The steps that come after a model.

use larissa_backend::kit;
use larissa_backend::tensor::{Tensor, TensorMap};
use larissa_backend_builtin::BuiltinBackend;

use crate::support::{assert_close, assert_fails, config, folder, load, run, values};

fn logits(row: &[f32]) -> [(&'static str, Tensor); 1] {
    [("logits", Tensor::from_vec([1, row.len()], row.to_vec()).expect("a row"))]
}

fn labels(outputs: &TensorMap) -> Vec<&[u8]> {
    outputs.require("label").and_then(Tensor::strings).expect("labels").collect()
}

fn tokens(mask: &[i64]) -> [(&'static str, Tensor); 2] {
    let hidden = Tensor::from_vec([1, 3, 2], vec![1f32, 6.0, 5.0, 2.0, f32::NAN, 99.0]).expect("three tokens");
    [
        ("last_hidden_state", hidden),
        ("attention_mask", Tensor::from_vec([1, mask.len()], mask.to_vec()).expect("a row")),
    ]
}

#[test]
fn pass_the_kit() {
    let files = folder(&[("labels.txt", "a\nb\nc")]);
    kit::check(&BuiltinBackend::new(), &config("step=classify top_k=2"), files.path()).unwrap();
    let hidden = r#"input { name: "last_hidden_state" data_type: TYPE_FP16 dims: [-1, 8] }"#;
    kit::check(&BuiltinBackend::new(), &(config("step=pool normalize=true") + hidden), files.path()).unwrap();
}

#[test]
fn ranks_classes_by_softmax() {
    let files = [("labels.txt", "a\nb\nc")];
    let outputs = run(&config("step=classify top_k=9"), &files, logits(&[1000.0, f32::NEG_INFINITY, 1001.0])).unwrap();
    assert_eq!(labels(&outputs), [b"c", b"a", b"b"]);
    assert_eq!(values::<i64>(&outputs, "index"), [2, 0, 1]);
    assert_close(&values(&outputs, "score"), &[0.731_058_6, 0.268_941_4, 0.0]);
    assert_fails(run(&config("step=classify"), &files, logits(&[1.0, 2.0])), "2 classes, but labels.txt has 3");
    assert_fails(run(&config("step=classify"), &[], logits(&[1.0, f32::NAN])), "row 0");
}

#[test]
fn the_problem_type_chooses_the_function() {
    let best = |json, row: &[f32]| run(&config("step=classify"), &[("config.json", json)], logits(row)).unwrap();
    let several =
        best(r#"{"problem_type": "multi_label_classification", "id2label": {"1": "b", "0": "a"}}"#, &[-3.0, 0.0]);
    assert_eq!(labels(&several), [b"b"]);
    assert_close(&values(&several, "score"), &[0.5]);
    assert_close(&values(&best(r#"{"problem_type": "regression"}"#, &[7.0]), "score"), &[7.0]);
    let single = best("{}", &[0.0]);
    assert_eq!(labels(&single), [b"LABEL_0"]);
    assert_close(&values(&single, "score"), &[0.5]);
}

#[test]
fn pools_the_tokens_that_the_mask_keeps() {
    let cases = [
        ("", [3.0, 4.0]),
        ("normalize=True", [0.6, 0.8]),
        ("pooling=cls", [1.0, 6.0]),
        ("pooling=max", [5.0, 6.0]),
        ("pooling=last", [5.0, 2.0]),
    ];
    for (parameters, expected) in cases {
        let outputs = run(&config(&format!("step=pool {parameters}")), &[], tokens(&[1, 1, 0])).unwrap();
        assert_close(&values(&outputs, "embedding"), &expected);
    }
    assert_fails(run(&config("step=pool"), &[], tokens(&[0, 0, 0])), "row 0");
    assert_fails(run(&config("step=pool"), &[], tokens(&[1, 1])), "expected [1, 3]");
}

#[test]
fn follows_a_sentence_transformers_folder() {
    let modules = r#"[{"path": "p", "type": "models.Pooling"}, {"path": "n", "type": "models.Normalize"}]"#;
    for pooling in
        [r#"{"pooling_mode_cls_token": true, "pooling_mode_max_tokens": false}"#, r#"{"pooling_mode": "cls"}"#]
    {
        let files = [("modules.json", modules), ("p/config.json", pooling)];
        let outputs = run(&config("step=pool"), &files, tokens(&[1, 1, 0])).unwrap();
        assert_close(&values(&outputs, "embedding"), &[1.0, 6.0].map(|value| value / 37f32.sqrt()));
    }
    assert_fails(load(&config("step=pool"), &[("modules.json", modules)]), "is missing");
    assert_fails(load(&config("step=pool"), &[("modules.json", &modules.replace("Normalize", "Dense"))]), "Dense");
}
