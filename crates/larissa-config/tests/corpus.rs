//! Real configs from public repositories, against the parses that protobuf's own parser gives.
//!
//! The files are other people's, so they live outside this repository, in the folder `LARISSA_CONFIG_CORPUS` names.

use std::path::PathBuf;

use larissa_config::{ConfigFile, ModelConfig};

#[test]
#[ignore = "needs the config corpus; `cargo xtask test` runs it where that is present"]
fn valid_files_parse_to_their_json_and_invalid_ones_fail_at_their_line() {
    let corpus = PathBuf::from(std::env::var_os("LARISSA_CONFIG_CORPUS").expect("LARISSA_CONFIG_CORPUS is not set"));
    let (mut valid, mut invalid) = (0, 0);
    for row in std::fs::read_to_string(corpus.join("index.tsv")).unwrap().lines().skip(1) {
        let columns: Vec<_> = row.split('\t').collect();
        let (path, error_at) = (corpus.join(columns[0]), columns[5]);
        let parsed = ConfigFile::read(&path);
        if let Some((line, _)) = error_at.split_once(':') {
            let error = parsed.expect_err(columns[0]);
            assert_eq!(error.line(), line.parse().ok(), "{error}");
            invalid += 1;
            continue;
        }
        let config = parsed.unwrap_or_else(|error| panic!("{error}")).config().clone();
        let json = std::fs::read_to_string(path.with_extension("json")).unwrap();
        let expected: serde_json::Value = serde_json::from_str(&json).unwrap();
        assert_eq!(serde_json::to_value(&config).unwrap(), expected, "{path:?}");
        assert_eq!(serde_json::from_str::<ModelConfig>(&json).unwrap(), config, "{path:?}");
        assert_eq!(config.to_string().parse::<ModelConfig>().unwrap(), config, "{path:?}");
        valid += 1;
    }
    assert_eq!((valid, invalid), (344, 21));
}
