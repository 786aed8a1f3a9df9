//! Samples for a text model, from a file of sentences.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use larissa_client::protocol::{DataType, InferRequest, ModelMetadata, NamedTensor, Tensor, TensorMetadata};
use tokenizers::{Encoding, Tokenizer, TruncationParams};

/// Every answer is kept, to be compared.
const MOST_SENTENCES: usize = 10_000;
const MOST_BYTES: u64 = 64 << 20;

/// Where the tokenizer sets no limit, that of BERT and its like.
const MOST_TOKENS: usize = 512;

pub(super) fn requests(file: &Path, model_folder: &Path, model: &ModelMetadata) -> Result<Vec<InferRequest>> {
    let unreadable = || format!("cannot read {}", file.display());
    let size = file.metadata().with_context(unreadable)?.len();
    ensure!(size <= MOST_BYTES, "{} is over the limit of {} MiB", file.display(), MOST_BYTES >> 20);
    let text = larissa_config::decode_text(&fs::read(file).with_context(unreadable)?);
    let lines: Vec<_> = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect();
    ensure!(
        (1..=MOST_SENTENCES).contains(&lines.len()),
        "{} needs 1 to {MOST_SENTENCES} lines, and has {}",
        file.display(),
        lines.len()
    );

    let tokenizer = Tokenizer::from_file(model_folder.join("tokenizer.json"));
    let mut tokenizer = tokenizer.map_err(|why| anyhow!("--text needs a tokenizer.json beside the model: {why}"))?;
    let usual = TruncationParams { max_length: MOST_TOKENS, ..TruncationParams::default() };
    let truncation = tokenizer.get_truncation().cloned().unwrap_or(usual);
    tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(|why| anyhow!(why))?;
    let request = |line: &str| {
        let encoding = tokenizer.encode(line, true).map_err(|why| anyhow!(why))?;
        Ok(InferRequest::new(model.inputs.iter().map(|input| tensor(input, &encoding)).collect::<Result<Vec<_>>>()?))
    };
    lines.into_iter().map(request).collect()
}

fn tensor(input: &TensorMetadata, encoding: &Encoding) -> Result<NamedTensor> {
    let values = match input.name.as_str() {
        "input_ids" => encoding.get_ids(),
        "attention_mask" => encoding.get_attention_mask(),
        "token_type_ids" => encoding.get_type_ids(),
        other => bail!("--text makes input_ids, attention_mask and token_type_ids, but the model also takes {other:?}"),
    };
    let tensor = match input.datatype {
        DataType::Int32 => Tensor::from_vec([1, values.len()], values.iter().map(|&value| value as i32).collect()),
        _ => Tensor::from_vec([1, values.len()], values.iter().map(|&value| i64::from(value)).collect()),
    };
    Ok(NamedTensor::new(&input.name, tensor?))
}
