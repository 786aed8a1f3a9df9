//! The files that a config names.

use std::path::Path;

use larissa_config::{ModelConfig, Problem};

/// Looks for all of them at once, before the weights take their time to load.
pub(super) fn missing(config: &ModelConfig, folder: &Path) -> Vec<Problem> {
    let labels = config.output.iter().enumerate().filter(|(_, output)| !output.label_filename.is_empty());
    let labels = labels.map(|(index, t)| (format!("output[{index}].label_filename"), folder.join(&t.label_filename)));
    let samples = config.model_warmup.iter().enumerate().filter(|(_, sample)| sample.batch_size > 0);
    let samples = samples.flat_map(|(index, sample)| {
        sample.inputs.iter().filter_map(move |(name, input)| {
            let path = folder.join("warmup").join(input.input_data_file.as_ref()?);
            Some((format!("model_warmup[{index}].inputs[{name:?}]"), path))
        })
    });
    let check = |(field, path): (String, std::path::PathBuf)| Some(Problem::new(field, size_of(&path).err()?));
    labels.chain(samples).filter_map(check).collect()
}

pub(super) fn read_limited(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    if size_of(path)? > limit {
        return Err(format!("{} is over the limit of {} MiB", path.display(), limit >> 20));
    }
    std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

fn size_of(path: &Path) -> Result<u64, String> {
    let file = path.metadata().map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    if file.is_file() { Ok(file.len()) } else { Err(format!("{} is not a file", path.display())) }
}
