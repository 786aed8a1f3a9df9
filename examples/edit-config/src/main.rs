//! Reads a `config.pbtxt`, edits it, checks it and prints it: `edit-config [FILE]`.

use std::process::ExitCode;

use larissa_config::{ConfigError, ConfigFile, DataType, Input, InstanceGroup, InstanceKind, ModelConfig};

const IRIS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../models/iris/config.pbtxt");

fn main() -> ExitCode {
    match ConfigFile::read(std::env::args_os().nth(1).unwrap_or(IRIS.into())).and_then(edit) {
        Ok(config) => print!("{config}"),
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn edit(file: ConfigFile) -> Result<ModelConfig, ConfigError> {
    // The file knows its lines, so its own mistakes are best found before the edit.
    file.validate()?;
    let mut config = file.into_config();

    let mut weight = Input::new("weight", DataType::Fp32, [1]);
    weight.optional = true;
    config.input.push(weight);
    config.instance_group.push(InstanceGroup::new(InstanceKind::Cpu, 2));
    config.set_parameter("intra_op_thread_count", 1);
    let batching = config.dynamic_batching.get_or_insert_default();
    batching.preferred_batch_size = vec![16, 32];
    batching.max_queue_delay_microseconds = 500;

    config.validate()?;
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_printed_holds_the_edits() {
        let printed = edit(ConfigFile::read(IRIS).unwrap()).unwrap().to_string();
        let config: ModelConfig = printed.parse().unwrap();
        assert_eq!(Vec::from_iter(config.input.iter().map(|input| &input.name)), ["measurements", "weight"]);
        assert_eq!(config.instance_group, [InstanceGroup::new(InstanceKind::Cpu, 2)]);
        assert_eq!(config.parameter("intra_op_thread_count"), Some("1"));
        assert_eq!(config.dynamic_batching.unwrap().preferred_batch_size, [16, 32]);
    }

    #[test]
    fn an_edit_that_does_not_fit_is_refused() {
        let error = edit(ConfigFile::parse("max_batch_size: 16").unwrap()).unwrap_err();
        assert_eq!(error.message(), "preferred_batch_size 32 is not between 1 and max_batch_size, which is 16");
    }
}
