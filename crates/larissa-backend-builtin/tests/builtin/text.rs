use larissa_backend::kit;
use larissa_backend_builtin::BuiltinBackend;

use crate::support::{VOCABULARY, assert_fails, column, config, folder, load, run, values};

const FILES: &[(&str, &str)] = &[("vocab.txt", VOCABULARY)];

fn ids(parameters: &str, files: &[(&str, &str)], texts: &[&str]) -> Vec<i64> {
    let outputs = run(&config(&format!("step=tokenize {parameters}")), files, [("text", column(texts))]);
    values(&outputs.expect("tokens"), "input_ids")
}

#[test]
fn passes_the_kit() {
    kit::check(&BuiltinBackend::new(), &config("step=tokenize"), folder(FILES).path()).unwrap();
}

#[test]
fn splits_as_bert_does() {
    assert_eq!(ids("", FILES, &["Good FILMS Café猫 😀 [MASK]"]), [2, 5, 6, 7, 8, 9, 1, 4, 3]);
    let cased = [FILES[0], ("tokenizer_config.json", r#"{"do_lower_case": false, "model_max_length": 1e30}"#)];
    assert_eq!(ids("", &cased, &["Good good"]), [2, 1, 5, 3]);
    let added = [FILES[0], ("added_tokens.json", r#"{"covid": 10}"#)];
    assert_eq!(ids("", &added, &["COVID film"]), [2, 10, 6, 3]);
}

#[test]
fn pads_and_truncates() {
    assert_eq!(ids("", FILES, &["good film", ""]), [2, 5, 6, 3, 2, 3, 0, 0]);
    assert_eq!(ids("pad_to_multiple_of=4 max_length=6", FILES, &["good films"]), [2, 5, 6, 7, 3, 0]);
    assert_eq!(ids("padding=max_length max_length=5", FILES, &["good"]), [2, 5, 3, 0, 0]);
    assert_eq!(ids("max_length=3", FILES, &["good film"]), [2, 5, 3]);
    let left = r#"{"padding_side": "left", "truncation_side": "left", "model_max_length": 3}"#;
    assert_eq!(ids("", &[FILES[0], ("tokenizer_config.json", left)], &["good film", ""]), [2, 6, 3, 0, 2, 3]);
    let roberta = ("config.json", r#"{"model_type": "roberta", "max_position_embeddings": 5}"#);
    assert_eq!(ids("", &[FILES[0], roberta], &["good film"]), [2, 5, 3]);
}

#[test]
fn listed_outputs_choose_the_type_and_the_length() {
    let config = config("step=tokenize") + r#"output { name: "input_ids" data_type: TYPE_INT32 dims: [4] }"#;
    let outputs = run(&config, FILES, [("text", column(&["good"]))]).unwrap();
    assert_eq!(values::<i32>(&outputs, "input_ids"), [2, 5, 3, 0]);
}

#[test]
fn a_long_pair_is_cut_on_both_sides() {
    let inputs = [("text", column(&["good ".repeat(20_000)])), ("text_pair", column(&["film ".repeat(20_000)]))];
    let outputs = run(&config("step=tokenize max_length=7"), FILES, inputs).unwrap();
    assert_eq!(values::<i64>(&outputs, "input_ids"), [2, 5, 5, 3, 6, 6, 3]);
    assert_eq!(values::<i64>(&outputs, "token_type_ids"), [0, 0, 0, 0, 1, 1, 1]);
}

#[test]
fn a_tokenizer_with_no_padding_token_takes_only_even_rows() {
    let tokenizer = r#"{"pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "a": 1}, "unk_token": "?"}}"#;
    let files = [("tokenizer.json", tokenizer)];
    assert_eq!(ids("", &files, &["a b", "b a"]), [1, 0, 0, 1]);
    assert_fails(run(&config("step=tokenize"), &files, [("text", column(&["a a", "a"]))]), "row 1");
    assert_fails(run(&config("step=tokenize"), &files, [("text", column(&[""]))]), "no tokens");
    assert_fails(load(&config("step=tokenize pad_to_multiple_of=8"), &files), "pad_token");
}

#[test]
fn refuses_files_that_would_give_wrong_ids() {
    let refuses = |files: &[(&str, &str)], culprit| assert_fails(load(&config("step=tokenize"), files), culprit);
    refuses(&[], "tokenizer.json is missing");
    refuses(&[("tokenizer.json", "version https://git-lfs.github.com/spec/v1")], "Git LFS");
    refuses(&[("vocab.txt", "good\nfilm")], "[UNK]");
    refuses(&[("vocab.txt", &VOCABULARY.replace('\n', "\n\n"))], "blank at line 4");
    refuses(&[FILES[0], ("config.json", r#"{"vocab_size": 9}"#)], "has 10 lines");
    refuses(&[FILES[0], ("added_tokens.json", r#"{"covid": 12}"#)], "says 12");
    refuses(&[FILES[0], ("tokenizer_config.json", r#"{"tokenizer_class": "BertJapaneseTokenizer"}"#)], "Japanese");
}
