//! BERT, RoBERTa, XLM-RoBERTa and DistilBERT.

use std::num::NonZeroUsize;

use candle_core::Tensor;
use candle_nn::LayerNorm;
use larissa_backend::tensor::DataType;
use larissa_backend::{Need, Signature, TensorSpec};

use super::Family;
use super::elementwise::add_rows;
use super::encoder::{Encoder, EncoderConfig};
use super::head::Head;
use super::tokens::{IDS, Limits, MASK, TYPES, Tokens};
use crate::{Checkpoint, Error, Inputs, Network, Outputs, Result};

pub(crate) struct TextModel {
    limits: Limits,
    numbering: Numbering,
    words: Tensor,
    positions: Tensor,
    types: Option<Tensor>,
    norm: LayerNorm,
    encoder: Encoder,
    head: Head,
}

impl TextModel {
    pub(crate) fn load(checkpoint: &Checkpoint, family: Family) -> Result<Self> {
        let config = EncoderConfig::read(checkpoint, family)?;
        let head = Head::load(checkpoint, family, config.width)?;
        let size = |key| checkpoint.field(key).map(NonZeroUsize::get);
        let numbering = match family {
            Family::Roberta => Numbering::AfterPadding(checkpoint.field::<Option<_>>("pad_token_id")?.unwrap_or(1)),
            _ => Numbering::FromZero,
        };
        let positions = size("max_position_embeddings")?;
        let limits = Limits {
            vocabulary: size("vocab_size")?,
            length: numbering.longest(positions)?,
            types: (family != Family::DistilBert).then(|| size("type_vocab_size")).transpose()?,
        };
        let body = family.body(&checkpoint.weights());
        let table = |name, rows| body.pp("embeddings").pp(name).get((rows, config.width), "weight");
        Ok(Self {
            words: table("word_embeddings", limits.vocabulary)?,
            positions: table("position_embeddings", positions)?,
            types: limits.types.map(|rows| table("token_type_embeddings", rows)).transpose()?,
            norm: config.norm(body.pp("embeddings.LayerNorm"))?,
            encoder: Encoder::load(&config, &body)?,
            limits,
            numbering,
            head,
        })
    }

    fn embed(&self, tokens: &Tokens) -> Result<Tensor> {
        let look_up = |table: &Tensor, rows: &[u32]| table.index_select(&Tensor::new(rows, table.device())?, 0);
        let mut sum = look_up(&self.words, &tokens.ids)?;
        if let Some(table) = &self.types {
            // Without types, one row of type 0 is added to every token.
            sum = add_rows(sum, &look_up(table, tokens.types.as_deref().unwrap_or(&[0]))?)?;
        }
        sum = add_rows(sum, &look_up(&self.positions, &self.numbering.positions(tokens))?)?;
        Ok(sum.reshape((tokens.rows, tokens.length, ()))?.apply(&self.norm)?)
    }
}

impl Network for TextModel {
    fn signature(&self) -> Option<Signature> {
        let input = |name, need| TensorSpec::new(name, DataType::Int64, vec![-1, -1]).with_need(need);
        let types = self.types.as_ref().map(|_| input(TYPES, Need::Optional));
        let inputs = [input(IDS, Need::Required), input(MASK, Need::Optional)].into_iter().chain(types);
        Some(Signature::new(inputs, self.head.specs(-1)))
    }

    fn forward(&self, inputs: &Inputs) -> Result<Outputs> {
        let tokens = Tokens::read(inputs.batch(), &self.limits)?;
        let mask = tokens.mask.as_ref().filter(|mask| mask.contains(&0)).map(|mask| {
            // Minus infinity would turn a row that is all padding into NaN.
            let penalties = mask.iter().map(|&seen| if seen == 0 { f32::MIN } else { 0.0 });
            Tensor::from_vec(penalties.collect(), (tokens.rows, tokens.length), inputs.device())
        });
        self.head.forward(self.encoder.forward(self.embed(&tokens)?, mask.transpose()?.as_ref())?)
    }
}

/// How tokens are given their rows in the table of positions.
#[derive(Clone, Copy)]
enum Numbering {
    FromZero,
    /// Padding has this id, and that is its position too. Other tokens count on from it.
    AfterPadding(u32),
}

impl Numbering {
    fn longest(self, table_rows: usize) -> Result<usize> {
        let Self::AfterPadding(padding) = self else { return Ok(table_rows) };
        table_rows.checked_sub(padding as usize + 1).filter(|&tokens| tokens > 0).ok_or_else(|| {
            Error::internal(format_args!(
                "positions start after pad_token_id, which is {padding}, but max_position_embeddings is {table_rows}"
            ))
        })
    }

    fn positions(self, tokens: &Tokens) -> Vec<u32> {
        let rows = tokens.ids.chunks(tokens.length);
        let Self::AfterPadding(padding) = self else { return rows.flat_map(|row| (0..).take(row.len())).collect() };
        let next = |last: &mut u32, &id: &u32| {
            *last += u32::from(id != padding);
            Some(if id == padding { padding } else { *last })
        };
        rows.flat_map(|row| row.iter().scan(padding, next)).collect()
    }
}
