use larissa_backend::tensor::{DataType, Tensor};
use larissa_backend::{BackendError, ErrorKind};

use crate::tiny::{Tiny, WIDTH, assert_fails, embed, row};

#[track_caller]
fn assert_invalid(outcome: Result<Vec<f32>, BackendError>, words: &[&str]) {
    assert_eq!(assert_fails(outcome, words).kind(), ErrorKind::InvalidInput);
}

#[test]
fn values_out_of_range_name_the_tensor_and_the_limit() {
    let model = Tiny::new("bert", "Model").load("").unwrap();
    for id in [20, -1, 1 << 32, i64::MIN] {
        let words = ["\"input_ids\"", &format!("holds {id} at token 1"), "0 to 19"];
        assert_invalid(embed(&*model, [("input_ids", row(&[19, id]))]), &words);
    }
    for name in ["attention_mask", "token_type_ids"] {
        assert_invalid(embed(&*model, [("input_ids", row(&[3, 4])), (name, row(&[1, 2]))]), &[name, "0 to 1"]);
    }
}

#[test]
fn a_sequence_must_fit_the_positions() {
    for (model_type, longest) in [("bert", 10), ("distilbert", 10), ("roberta", 8)] {
        let model = Tiny::new(model_type, "Model").load("").unwrap();
        let of_length = |length| embed(&*model, [("input_ids", row(&vec![5; length]))]);
        assert_eq!(of_length(longest).unwrap().len(), longest * WIDTH);
        assert_eq!(of_length(1).unwrap().len(), WIDTH);
        for length in [0, longest + 1] {
            assert_invalid(of_length(length), &["input_ids", &format!("{length} tokens"), &format!("1 to {longest}")]);
        }
    }
}

#[test]
fn text_of_the_wrong_shape_or_type_is_the_callers_fault() {
    let model = Tiny::new("bert", "Model").load("").unwrap();
    let zeros = |datatype, shape: &[usize]| embed(&*model, [("input_ids", Tensor::zeros(datatype, shape).unwrap())]);
    assert_invalid(zeros(DataType::Int64, &[0, 3]), &["input_ids", "[0, 3]"]);
    assert_invalid(zeros(DataType::Int64, &[3]), &["input_ids", "[3]"]);
    assert_invalid(zeros(DataType::Int32, &[1, 3]), &["input_ids", "INT32", "INT64"]);
    assert_invalid(embed(&*model, [("attention_mask", row(&[1]))]), &["input_ids", "missing"]);
    let uneven = [("input_ids", row(&[3, 4])), ("attention_mask", row(&[1]))];
    assert_invalid(embed(&*model, uneven), &["attention_mask", "[1, 1]", "[1, 2]"]);
}

#[test]
fn an_image_must_have_the_models_size() {
    let model = Tiny::new("vit", "Model").load("").unwrap();
    for shape in [[1, 3, 7, 4], [1, 1, 4, 7], [0, 3, 4, 7]] {
        let pixels = Tensor::zeros(DataType::Fp32, shape).unwrap();
        assert_invalid(
            embed(&*model, [("pixel_values", pixels)]),
            &["pixel_values", &format!("{shape:?}"), "[3, 4, 7]"],
        );
    }
}
