//! `${NAME}` and `${NAME:-default}`.
#![allow(clippy::unwrap_used)]

use larissa_config::{ConfigError, ConfigParser, ModelConfig, Variables};

fn parse(text: &str, values: &[(&str, &str)]) -> Result<ModelConfig, ConfigError> {
    let variables = values.iter().fold(Variables::new(), |variables, (name, value)| variables.set(*name, *value));
    ConfigParser::new().variables(variables).parse(text).map(|file| file.config().clone())
}

#[test]
fn a_value_wins_over_the_default_unless_it_is_empty() {
    let rows = |values| parse("max_batch_size: ${ROWS:-8}", values).unwrap().max_batch_size;
    assert_eq!([rows(&[("ROWS", "16\n")]), rows(&[("ROWS", "")]), rows(&[("rows", "2")])], [16, 8, 8]);
    let config = parse("input { data_type: ${T} dims: ${D} }", &[("T", "TYPE_FP32"), ("D", "[-1, 3]")]).unwrap();
    assert_eq!(config.input[0].dims, [-1, 3]);
}

#[test]
fn in_a_string_any_value_stays_text() {
    for value in ["a\" backend: \"b", "it's", "C:\\new", "two\nlines", "${X}", "# é\0", ""] {
        for text in [r#"name: "<${X}>""#, "name: '<${X}>'"] {
            let config = parse(text, &[("X", value)]).unwrap();
            assert_eq!((config.name, config.backend), (format!("<{value}>"), String::new()));
        }
    }
}

#[test]
fn in_a_string_a_name_with_no_value_stays_as_written() {
    let text = r#"name: "\"${HOME} ${PATH:-none} ${} ${a b} $X \x24{Y:-z} ${" # ${UNSET}"#;
    assert_eq!(parse(text, &[]).unwrap().name, "\"${HOME} none ${} ${a b} $X ${Y:-z} ${");
}

#[test]
fn elsewhere_each_missing_or_unfit_value_is_shown_at_its_line() {
    let text = "name: '${A}'\nmax_batch_size: ${ROWS}\ninput { dims: ${DIMS} }";
    let errors: Vec<_> = parse(text, &[("A", "\n\n"), ("DIMS", "1 name: 'x'")]).unwrap_err().each().collect();
    let found: Vec<_> = errors.iter().map(|error| (error.line().unwrap(), error.message())).collect();
    let unfit = "the value of DIMS is not a number, a word or a list";
    assert_eq!(found, [(2, "the variable ROWS has no value"), (3, unfit)]);
}

#[test]
fn a_config_cannot_grow_past_the_limit() {
    let error = parse(&"name: '${A}'".repeat(1000), &[("A", &"x".repeat(100_000))]).unwrap_err();
    assert_eq!(error.message(), "a config may be at most 4 MiB");
}

#[test]
fn names_that_no_config_asked_for_are_known() {
    let variables = Variables::new().set("ROWS", "1").set("ROSW", "1");
    ConfigParser::new().variables(variables.clone()).parse("max_batch_size: ${ROWS} # ${ROSW}").unwrap();
    assert_eq!(variables.unused().collect::<Vec<_>>(), ["ROSW"]);
}
