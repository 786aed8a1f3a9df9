//! The text format: what is accepted, and what the errors say.
#![allow(clippy::unwrap_used)]

use larissa_config::{ConfigFile, MAX_FILE_BYTES, ModelConfig};
use serde_json::json;

const SAMPLE: &str = r#"# réseau
name: "net"
max_batch_size: 8
input [ { name: "input.1" data_type: TYPE_FP32 dims: [ -1, 3 ] optional: true } ]
parameters { key: "k" value { string_value: "é" } }
sequence_batching { direct { minimum_slot_utilization: 0.1 } }
"#;

fn parse(text: &str) -> ModelConfig {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn every_spelling_of_a_value_is_read() {
    let same = [
        (
            "max_batch_size: 16",
            &["max_batch_size: 0x10;", "max_batch_size:020,", "max_batch_size: 0 max_batch_size: 16"][..],
        ),
        ("input { dims: [-1, 2] }", &["input: < dims: - 1 dims: [] dims: [2] >", "input [{dims:[-1,2]}]"]),
        ("input { data_type: TYPE_FP32 }", &["input { data_type: 11 }", "INPUT { Data_Type: type_fp32 }"]),
        ("input { optional: true }", &["input { optional: True }", "input { optional: t }", "input { optional: 1 }"]),
        ("name: \"a#é🙂\\n\"", &[r#"name: 'a' "\043" '\xc3\xA9\U0001F642\n'"#, r#"name: "a#\u00e9\ud83d\ude42\12""#]),
        ("metric_tags { key: 'a' value: 'z' }", &["metric_tags [{ key: 'a' value: 'b' }, { value: 'z', key: 'a' }]"]),
    ];
    for (plain, others) in same {
        others.iter().for_each(|other| assert_eq!(parse(other), parse(plain), "{other}"));
    }
    let floats = parse("model_metrics { metric_control { histogram_options { buckets: [1, .5, 2.f, 1e-2, -Inf] } } }");
    let buckets = &floats.model_metrics.unwrap().metric_control[0].histogram_options;
    assert_eq!(buckets.as_ref().unwrap().buckets, [1.0, 0.5, 2.0, 0.01, f64::NEG_INFINITY]);
}

#[test]
fn files_as_editors_save_them_mean_the_same() {
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{FEFF}{SAMPLE}").encode_utf16().flat_map(unit).collect();
    let saved: [Vec<u8>; 7] = [
        format!("\u{FEFF}{SAMPLE}").into(),
        SAMPLE.replace('\n', "\r\n").into(),
        SAMPLE.replace('\n', "\r").into(),
        SAMPLE.replace(' ', "\u{A0}").into(),
        SAMPLE.chars().map(|c| c as u8).collect(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        assert_eq!(ConfigFile::parse(bytes).unwrap().config(), &parse(SAMPLE));
    }
}

#[test]
fn an_error_shows_the_line_a_caret_and_the_fix() {
    let error = ConfigFile::parse("name: \"a\"\n\tmax_batchsize: 8\n").unwrap_err();
    let expected = "line 2, column 2: a model config has no field `max_batchsize`
 2 |  max_batchsize: 8
   |  ^^^^^^^^^^^^^
 help: did you mean `max_batch_size`?";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn each_mistake_has_its_own_message() {
    let cases = [
        ("input { dim: 1 }", "`input` has no field `dim`", "did you mean `dims`?"),
        ("input { data_type: FP32 }", "`FP32` is not a value of `data_type`", "did you mean `TYPE_FP32`?"),
        ("input { data_type: TYPE_BYTES }", "is not a value", "did you mean `TYPE_STRING`?"),
        ("input { data_type: TYPE_FLOAT16 }", "is not a value", "did you mean `TYPE_FP16`?"),
        ("input [ {}, ]", "a list cannot end with a comma", "remove the comma"),
        ("input [ {} {} ]", "expected `,` or `]` in the list `input`, found `{`", ""),
        ("dynamic_batching {", "`dynamic_batching` is never closed", "add `}`"),
        ("max_batch_size: {{ size }}", "expected an integer for `max_batch_size`, found `{`", "template"),
        ("max_batch_size: 3000000000", "expected a 32-bit integer for `max_batch_size`", ""),
        ("max_batch_size: 1.5", "expected an integer", ""),
        ("max_batch_size = 1", "expected `:` after `max_batch_size`", "in place of `=`"),
        ("name: “a”", "expected a string in quotes", "typographic"),
        ("name: 'a\n'", "not closed on its line", ""),
        (r"name: 'C:\models'", "not a known escape", "backslash"),
        (r"name: '\xff'", "not UTF-8", ""),
        ("// note", "expected a field name", "comments start with `#`"),
        ("name: 'a' name: 'b'", "`name` is given twice", ""),
        ("dynamic_batching {} sequence_batching {}", "cannot be set together with `dynamic_batching`", ""),
        ("name:", "found the end of the file", ""),
    ];
    for (text, message, help) in cases {
        let error = text.parse::<ModelConfig>().unwrap_err();
        assert!(error.message().contains(message) && error.help().unwrap_or_default().contains(help), "{error}");
    }
}

#[test]
fn a_file_over_the_limit_is_refused() {
    assert_eq!(
        ConfigFile::parse(vec![b' '; MAX_FILE_BYTES + 1]).unwrap_err().message(),
        "a config may be at most 4 MiB"
    );
}

#[test]
fn both_json_forms_read_back() {
    let config = parse(SAMPLE);
    let proto3 = serde_json::to_value(&config).unwrap();
    let triton = serde_json::to_value(config.as_triton_json()).unwrap();
    assert_eq!((&proto3["input"][0]["dims"], proto3.get("backend")), (&json!(["-1", "3"]), None));
    assert_eq!((&triton["input"][0]["dims"], &triton["backend"]), (&json!([-1, 3]), &json!("")));
    assert_eq!(proto3["sequence_batching"], json!({"direct": {"minimum_slot_utilization": 0.1}}));
    for json in [proto3, triton] {
        assert_eq!(serde_json::from_value::<ModelConfig>(json).unwrap(), config);
    }
    let error = serde_json::from_value::<ModelConfig>(json!({"input": [{"dims": [true]}]})).unwrap_err();
    assert_eq!(error.to_string(), "input: dims: expected a 64-bit integer, found true");
}

#[test]
fn damaged_files_never_panic_and_whatever_parses_prints_back() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut parsed = 0;
    for _ in 0..5000 {
        let mut bytes = SAMPLE.as_bytes().to_vec();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            bytes[at] = if rng.bool() { rng.u8(..) } else { rng.choice(*b"{}[]<>:,;\"'\\#-0x\n ").unwrap() };
        }
        match ConfigFile::parse(&bytes) {
            Ok(file) => {
                assert_eq!(&parse(&file.config().to_string()), file.config());
                parsed += 1;
            }
            Err(error) => assert!(error.line().is_some(), "{error}"),
        }
    }
    assert!(parsed > 100);
}

#[test]
fn one_mistake_does_not_hide_the_next() {
    let lines = |text: &str| -> Vec<_> {
        text.parse::<ModelConfig>().unwrap_err().each().map(|error| error.line().unwrap()).collect()
    };
    let faulty =
        "max_batchsize: 8\ninput [{\ndata_type: FLOAT\ndim: [1, 2] }]\nname = 'm'\nbackend: 'b'\noutput { 3 }\n]";
    assert_eq!(lines(faulty), [1, 3, 4, 5, 7]);
    assert_eq!(lines("input {\noutput {}\nbackend: 'b'\nplatform: 'p'"), [2, 1]);
    assert_eq!(lines(&"typo: 1\n".repeat(100)).len(), 20);
}
