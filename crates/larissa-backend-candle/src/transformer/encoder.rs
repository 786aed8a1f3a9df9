//! A stack of self-attention layers.

use std::num::NonZeroUsize;

use candle_core::Tensor;
use candle_nn::{LayerNorm, VarBuilder};

use super::Family;
use super::elementwise::{Activation, add_rows};
use super::linear::Linear;
use crate::{Checkpoint, Error, Result};

/// What `config.json` says about the layers.
#[derive(Clone, Copy)]
pub(super) struct EncoderConfig {
    family: Family,
    pub(super) width: usize,
    inner_width: usize,
    heads: usize,
    layers: usize,
    activation: Activation,
    norm_epsilon: f64,
    attention_bias: bool,
}

impl EncoderConfig {
    pub(super) fn read(checkpoint: &Checkpoint, family: Family) -> Result<Self> {
        refuse_variants(checkpoint)?;
        let [width_key, inner_width_key, heads_key, layers_key, activation_key] = match family {
            Family::DistilBert => ["dim", "hidden_dim", "n_heads", "n_layers", "activation"],
            _ => ["hidden_size", "intermediate_size", "num_attention_heads", "num_hidden_layers", "hidden_act"],
        };
        let size = |key| checkpoint.field(key).map(NonZeroUsize::get);
        let (width, heads) = (size(width_key)?, size(heads_key)?);
        if !width.is_multiple_of(heads) {
            let message = format!("{width_key} must be a multiple of {heads_key}, but they are {width} and {heads}");
            return Err(Error::internal(message));
        }
        let stated_epsilon: Option<f64> = checkpoint.field("layer_norm_eps")?;
        Ok(Self {
            family,
            width,
            inner_width: size(inner_width_key)?,
            heads,
            layers: size(layers_key)?,
            activation: checkpoint.field::<Option<_>>(activation_key)?.unwrap_or(Activation::Gelu),
            // transformers' DistilBERT does not read the field.
            norm_epsilon: stated_epsilon.filter(|_| family != Family::DistilBert).unwrap_or(1e-12),
            attention_bias: family != Family::Vit || checkpoint.field::<Option<bool>>("qkv_bias")?.unwrap_or(true),
        })
    }

    /// Candle also finds the old names, `gamma` and `beta`.
    pub(super) fn norm(&self, weights: VarBuilder) -> Result<LayerNorm> {
        Ok(candle_nn::layer_norm(self.width, self.norm_epsilon, weights)?)
    }
}

/// These would load, and then give wrong answers.
fn refuse_variants(checkpoint: &Checkpoint) -> Result<()> {
    let positions: Option<String> = checkpoint.field("position_embedding_type")?;
    let (found, served) = if let Some(kind) = positions.filter(|kind| kind != "absolute") {
        (format!("position_embedding_type {kind:?}"), "\"absolute\" positions")
    } else if checkpoint.field::<Option<bool>>("is_decoder")? == Some(true) {
        ("is_decoder set".to_owned(), "encoders")
    } else if checkpoint.field::<Option<serde::de::IgnoredAny>>("quantization_config")?.is_some() {
        ("a quantization_config".to_owned(), "floating-point weights")
    } else {
        return Ok(());
    };
    Err(Error::internal(format_args!("config.json has {found}, and the candle backend serves only {served}")))
}

pub(super) struct Encoder {
    layers: Vec<Layer>,
}

impl Encoder {
    pub(super) fn load(config: &EncoderConfig, body: &VarBuilder) -> Result<Self> {
        let stack = body.pp(if config.family == Family::DistilBert { "transformer.layer" } else { "encoder.layer" });
        let layers = (0..config.layers).map(|index| Layer::load(config, &stack.pp(index)));
        Ok(Self { layers: layers.collect::<Result<_>>()? })
    }

    /// `hidden` is `[rows, tokens, width]`. `mask` is `[rows, tokens]`, and is added to the attention scores.
    pub(super) fn forward(&self, hidden: Tensor, mask: Option<&Tensor>) -> Result<Tensor> {
        self.layers.iter().try_fold(hidden, |hidden, layer| layer.forward(&hidden, mask))
    }
}

struct Layer {
    config: EncoderConfig,
    query: Linear,
    key: Linear,
    value: Linear,
    merge: Linear,
    attention_norm: LayerNorm,
    expand: Linear,
    contract: Linear,
    feed_forward_norm: LayerNorm,
}

impl Layer {
    fn load(config: &EncoderConfig, weights: &VarBuilder) -> Result<Self> {
        let [query, key, value, merge] = match config.family {
            Family::Bert | Family::Roberta => ["self.query", "self.key", "self.value", "output.dense"],
            Family::DistilBert => ["q_lin", "k_lin", "v_lin", "out_lin"],
            Family::Vit => ["attention.query", "attention.key", "attention.value", "output.dense"],
        };
        let [expand, contract] = match config.family {
            Family::DistilBert => ["ffn.lin1", "ffn.lin2"],
            _ => ["intermediate.dense", "output.dense"],
        };
        let [attention_norm, feed_forward_norm] = match config.family {
            Family::Bert | Family::Roberta => ["attention.output.LayerNorm", "output.LayerNorm"],
            Family::DistilBert => ["sa_layer_norm", "output_layer_norm"],
            Family::Vit => ["layernorm_before", "layernorm_after"],
        };
        let (width, attention) = (config.width, weights.pp("attention"));
        let projection = |name| match config.attention_bias {
            true => Linear::load(width, width, attention.pp(name)),
            false => Ok(Linear { weight: attention.pp(name).get((width, width), "weight")?, bias: None }),
        };
        Ok(Self {
            config: *config,
            query: projection(query)?,
            key: projection(key)?,
            value: projection(value)?,
            merge: Linear::load(width, width, attention.pp(merge))?,
            attention_norm: config.norm(weights.pp(attention_norm))?,
            expand: Linear::load(width, config.inner_width, weights.pp(expand))?,
            contract: Linear::load(config.inner_width, width, weights.pp(contract))?,
            feed_forward_norm: config.norm(weights.pp(feed_forward_norm))?,
        })
    }

    fn forward(&self, hidden: &Tensor, mask: Option<&Tensor>) -> Result<Tensor> {
        let hidden = self.residual(hidden, &self.attention_norm, |input| self.attend(input, mask))?;
        self.residual(&hidden, &self.feed_forward_norm, |input| {
            self.config.activation.apply(input.apply(&self.expand)?)?.apply(&self.contract)
        })
    }

    /// ViT normalises a block's input, and the others the sum.
    fn residual(
        &self,
        input: &Tensor,
        norm: &LayerNorm,
        block: impl Fn(&Tensor) -> candle_core::Result<Tensor>,
    ) -> Result<Tensor> {
        Ok(match self.config.family {
            Family::Vit => add_rows(block(&input.apply(norm)?)?, input)?,
            _ => add_rows(block(input)?, input)?.apply(norm)?,
        })
    }

    fn attend(&self, input: &Tensor, mask: Option<&Tensor>) -> candle_core::Result<Tensor> {
        let ((rows, tokens, width), heads) = (input.dims3()?, self.config.heads);
        let by_head = |all: Tensor| all.reshape((rows, tokens, heads, width / heads))?.transpose(1, 2)?.contiguous();
        let scale = ((width / heads) as f64).sqrt().recip();
        let query = by_head(input.apply(&self.query)?.affine(scale, 0.0)?)?;
        let mut scores = query.matmul(&by_head(input.apply(&self.key)?)?.t()?)?;
        if let Some(mask) = mask {
            scores = add_rows(scores, mask)?;
        }
        let mixed = candle_nn::ops::softmax_last_dim(&scores)?.matmul(&by_head(input.apply(&self.value)?)?)?;
        mixed.transpose(1, 2)?.reshape((rows, tokens, width))?.apply(&self.merge)
    }
}
