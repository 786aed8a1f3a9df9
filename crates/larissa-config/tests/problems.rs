//! Rules beyond syntax, and the lines they point at.

use larissa_config::{ConfigFile, ModelConfig, Problem};

#[test]
fn each_broken_rule_points_at_its_line() {
    let cases = [
        ("\nmax_batch_size: -1", "must be 0 or more"),
        ("input [{ name: 'a' data_type: 1 },\n{ name: 'a' data_type: 1 }]", "input \"a\" is listed twice"),
        ("output { name: 'a' data_type: 1 }\noutput { name: 'b' }", "output \"b\" needs a data_type"),
        ("input { name: 'a' data_type: 1\ndims: [0] }", "has 0 in its dims"),
        ("input { name: 'a' data_type: 1 dims: [6]\nreshape { shape: [2, 2] } }", "different numbers of elements"),
        ("input { name: 'a' data_type: 1 dims: [-1]\nreshape { shape: [] } }", "different numbers of elements"),
        ("output { name: 'a' data_type: 1\nlabel_filename: '../x' }", "stays inside the model's folder"),
        ("max_batch_size: 2 dynamic_batching {\npreferred_batch_size: 3 }", "max_batch_size, which is 2"),
        ("\ndynamic_batching { priority_levels: 2 }", "default_priority_level names level 0"),
        ("instance_group { kind: KIND_CPU\ngpus: 0 }", "a KIND_CPU group cannot list gpus"),
        ("batch_input { data_type: TYPE_INT32\nsource_input: 'x' }", "exactly one of the model's inputs"),
        ("model_warmup { inputs [\n{ key: 'x' value { data_type: 1 } }] }", "needs zero_data"),
    ];
    for (text, message) in cases {
        let file = ConfigFile::parse(text).unwrap();
        let [problem] = &file.config().problems()[..] else { panic!("{text}: {:?}", file.config().problems()) };
        let error = file.explain(problem);
        assert!(error.message().contains(message) && error.line() == Some(2), "{error}");
    }
}

#[test]
fn a_parameter_is_found_by_its_key() {
    let file = ConfigFile::parse("parameters { key: 'z' }\nparameters { key: 'a.b' }").unwrap();
    assert_eq!(file.explain(&Problem::new(r#"parameters["a.b"]"#, "wrong")).line(), Some(2));
}

#[test]
fn a_program_cannot_slip_two_schedulers_past_the_check() {
    let mut config = ModelConfig::default();
    config.dynamic_batching.get_or_insert_default();
    config.sequence_batching.get_or_insert_default();
    assert_eq!(config.problems()[0].to_string(), "`dynamic_batching` cannot be set together with `sequence_batching`");
}

#[test]
fn validation_reports_every_problem_and_a_file_adds_their_lines() {
    let file = ConfigFile::parse("max_batch_size: -1\ninstance_group { count: -2 }").unwrap();
    assert_eq!(Vec::from_iter(file.validate().unwrap_err().each().map(|error| error.line())), [Some(1), Some(2)]);
    let unplaced = file.into_config().validate().unwrap_err();
    assert_eq!(unplaced.to_string(), "max_batch_size must be 0 or more, not -1\ncount cannot be -2");
    assert_eq!(ConfigFile::default().validate(), Ok(()));
}
