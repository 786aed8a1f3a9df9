//! From text to token ids.

mod encoder;
mod settings;
mod word_piece;

use larissa_backend::config::ModelConfig;
use larissa_backend::tensor::{DataType, TensorMap};
use larissa_backend::{BackendError, LoadContext, Need, Signature, TensorSpec};
use tokenizers::Encoding;

pub(crate) use self::encoder::has_tokenizer;
use self::encoder::{Encoder, MOST_TOKENS};
pub(crate) use self::settings::{Settings, Side};
use crate::folder::Folder;
use crate::numbers::{INTEGERS, integers, listed_type};
use crate::parameters::{choice, count, flag, problem};
use crate::step::{Step, bad_row, string_input};

pub(crate) const TEXT: &str = "text";
pub(crate) const PAIR: &str = "text_pair";
pub(crate) const IDS: &str = "input_ids";
pub(crate) const MASK: &str = "attention_mask";
pub(crate) const TYPES: &str = "token_type_ids";

const USUAL_MAX_BYTES: usize = 256 << 10;

pub(crate) struct Tokenize {
    encoder: Encoder,
    max_bytes: usize,
    max_length: usize,
    truncates: bool,
    /// Rows are padded to a multiple of this, but never past `max_length`.
    multiple: usize,
    /// Those of the ids, the mask and the token types.
    datatypes: [DataType; 3],
}

impl Tokenize {
    pub(crate) fn load(context: &LoadContext) -> Result<Self, BackendError> {
        let (config, folder) = (context.config(), Folder(context.version_folder()));
        let encoder = Encoder::read(folder)?;
        let fixed = fixed_length(config);
        let max_length = count(context, "max_length", 1..=MOST_TOKENS)?.or(fixed).unwrap_or(encoder.model_length);
        if let Some(fixed) = fixed.filter(|&fixed| fixed != max_length) {
            return Err(
                problem("max_length", format_args!("is {max_length}, but the outputs' dims say {fixed}")).into()
            );
        }
        let special = encoder.special_tokens(false);
        if max_length <= special {
            let what = format!("is {max_length}, which leaves no room beside {special} special tokens");
            return Err(problem("max_length", what).into());
        }
        let fills = choice(context, "padding", &[("longest", false), ("max_length", true)])?;
        let multiple = match (fills, fixed) {
            (Some(false), Some(fixed)) => {
                return Err(
                    problem("padding", format_args!("is \"longest\", but the outputs' dims say {fixed}")).into()
                );
            }
            (Some(true), _) | (_, Some(_)) => max_length,
            _ => count(context, "pad_to_multiple_of", 1..=MOST_TOKENS)?.unwrap_or(1),
        };
        if multiple > 1 && encoder.padding_id.is_none() {
            return Err(folder.fault(settings::FILE, "names no pad_token, and the config asks for padding"));
        }
        Ok(Self {
            encoder,
            max_bytes: count(context, "max_bytes", 1..=1 << 30)?.unwrap_or(USUAL_MAX_BYTES),
            max_length,
            truncates: flag(context, "truncate")?.unwrap_or(true),
            multiple,
            datatypes: [IDS, MASK, TYPES].map(|name| listed_type(config, name, INTEGERS)),
        })
    }

    fn split(&self, input: &str, row: usize, bytes: &[u8]) -> Result<Encoding, BackendError> {
        if bytes.len() > self.max_bytes {
            let why = format!("the text has {} bytes, and the limit is {}", bytes.len(), self.max_bytes);
            return Err(bad_row(input, row, why));
        }
        let text = str::from_utf8(bytes)
            .map_err(|error| bad_row(input, row, format_args!("byte {} is not UTF-8", error.valid_up_to())))?;
        self.encoder.split(text).map_err(|error| bad_row(input, row, error))
    }

    fn encode(&self, row: usize, text: &[u8], pair: Option<&[u8]>) -> Result<Encoding, BackendError> {
        let (first, second) = (self.split(TEXT, row, text)?, pair.map(|pair| self.split(PAIR, row, pair)).transpose()?);
        let special = self.encoder.special_tokens(second.is_some());
        let whole = first.len() + second.as_ref().map_or(0, Encoding::len) + special;
        if whole == 0 {
            return Err(bad_row(TEXT, row, "the text has no tokens"));
        }
        if whole > self.max_length && (!self.truncates || special >= self.max_length) {
            return Err(bad_row(
                TEXT,
                row,
                format_args!("it has {whole} tokens, and the limit is {}", self.max_length),
            ));
        }
        self.encoder.join(first, second, self.max_length).map_err(|error| bad_row(TEXT, row, error))
    }

    fn pad(&self, rows: &[Encoding]) -> Result<TensorMap, BackendError> {
        let longest = rows.iter().map(Encoding::len).max().unwrap_or_default();
        let length = longest.next_multiple_of(self.multiple).min(self.max_length).max(longest);
        let padding_id = match (self.encoder.padding_id, rows.iter().position(|row| row.len() < length)) {
            (None, Some(row)) => {
                return Err(bad_row(TEXT, row, "it is shorter than another, and the tokenizer has no padding token"));
            }
            (id, _) => id.unwrap_or_default(),
        };
        let table = |datatype, field: fn(&Encoding) -> &[u32], filler| {
            let mut values = vec![filler; rows.len() * length];
            for (index, row) in rows.iter().map(field).enumerate() {
                let indent = if self.encoder.padding_side == Side::Left { length - row.len() } else { 0 };
                values[index * length + indent..][..row.len()].copy_from_slice(row);
            }
            integers(datatype, &[rows.len(), length], values)
        };
        let [ids, mask, types] = self.datatypes;
        Ok([
            (IDS, table(ids, Encoding::get_ids, padding_id)?),
            (MASK, table(mask, Encoding::get_attention_mask, 0)?),
            (TYPES, table(types, Encoding::get_type_ids, 0)?),
        ]
        .into())
    }
}

/// The number of tokens, if the config's outputs leave no choice.
fn fixed_length(config: &ModelConfig) -> Option<usize> {
    let lengths = config.output.iter().filter_map(|output| usize::try_from(*output.model_dims().last()?).ok());
    lengths.max().map(|length| length.min(MOST_TOKENS))
}

impl Step for Tokenize {
    fn signature(&self) -> Signature {
        let outputs = [IDS, MASK, TYPES].into_iter().zip(self.datatypes);
        Signature::new(
            [string_input(TEXT), string_input(PAIR).with_need(Need::Optional)],
            outputs.map(|(name, datatype)| TensorSpec::new(name, datatype, vec![-1, -1])),
        )
    }

    fn run(&self, inputs: &TensorMap) -> Result<TensorMap, BackendError> {
        let (texts, pairs) = (inputs.require(TEXT)?, inputs.get(PAIR));
        if let Some(pairs) = pairs.filter(|pairs| pairs.len() != texts.len()) {
            let (pairs, texts) = (pairs.len(), texts.len());
            return Err(BackendError::invalid_input(format!(
                "input {PAIR:?} has {pairs} rows, but {TEXT:?} has {texts}"
            )));
        }
        let mut pairs = pairs.map(|pairs| pairs.strings()).transpose()?.into_iter().flatten();
        let rows = texts.strings()?.enumerate().map(|(row, text)| self.encode(row, text, pairs.next()));
        self.pad(&rows.collect::<Result<Vec<_>, _>>()?)
    }
}
