use std::path::Path;

use larissa_backend::Signature;
use larissa_config::{ModelConfig, Problem, decode_text};

use super::files::read_limited;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// The labels of each output, and doubts about files that do not seem to fit theirs.
pub(super) fn read(
    config: &ModelConfig,
    signature: Option<Signature>,
    folder: &Path,
) -> Result<(Vec<Vec<String>>, Vec<Problem>), Problem> {
    let specs = signature.unwrap_or_default().outputs;
    let built_in = |name: &str| specs.iter().find(|spec| spec.name == name).map(|spec| spec.labels.clone());
    let mut all: Vec<_> = config.output.iter().map(|output| built_in(&output.name).unwrap_or_default()).collect();
    let mut doubts = Vec::new();
    for (index, output) in config.output.iter().enumerate().filter(|(_, output)| !output.label_filename.is_empty()) {
        let (field, path) = (format!("output[{index}].label_filename"), folder.join(&output.label_filename));
        let bytes = read_limited(&path, MAX_FILE_BYTES).map_err(|reason| Problem::new(&field, reason))?;
        let mut labels: Vec<_> = decode_text(&bytes).trim_end().lines().map(|line| line.trim().to_owned()).collect();
        let classes = output.dims.iter().try_fold(1usize, |n, &size| n.checked_mul(usize::try_from(size).ok()?));
        // A blank line normally stands for a class with no label. Here that would give more lines than classes.
        if classes == Some(labels.iter().filter(|label| !label.is_empty()).count()) {
            labels.retain(|label| !label.is_empty());
        }
        if let Some(classes) = classes.filter(|&classes| classes != labels.len()) {
            let message =
                format!("{} has {} lines, but {:?} has {classes} classes", path.display(), labels.len(), output.name);
            doubts.push(Problem::new(field, message));
        }
        all[index] = labels;
    }
    Ok((all, doubts))
}
