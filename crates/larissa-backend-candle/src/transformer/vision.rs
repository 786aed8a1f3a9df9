//! ViT.

use std::num::NonZeroU16;

use candle_core::{DType, Tensor};
use candle_nn::LayerNorm;
use larissa_backend::tensor::DataType;
use larissa_backend::{Signature, TensorSpec};

use super::Family;
use super::elementwise::add_rows;
use super::encoder::{Encoder, EncoderConfig};
use super::head::Head;
use super::linear::Linear;
use crate::{Checkpoint, Error, Inputs, Network, Outputs, Result};

const PIXELS: &str = "pixel_values";

pub(crate) struct VisionModel {
    /// Channels, height and width.
    image: [usize; 3],
    /// Height and width.
    patch: [usize; 2],
    tokens: usize,
    projection: Linear,
    class_token: Tensor,
    /// All the tokens' positions, as one row.
    positions: Tensor,
    encoder: Encoder,
    norm: LayerNorm,
    head: Head,
}

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected a size from 1 to 65535, or a height and a width")]
enum Extent {
    Square(NonZeroU16),
    Rectangle([NonZeroU16; 2]),
}

impl Extent {
    fn sides(self) -> [usize; 2] {
        let sides = match self {
            Self::Square(side) => [side; 2],
            Self::Rectangle(sides) => sides,
        };
        sides.map(|side| side.get().into())
    }
}

impl VisionModel {
    pub(crate) fn load(checkpoint: &Checkpoint) -> Result<Self> {
        let config = EncoderConfig::read(checkpoint, Family::Vit)?;
        let head = Head::load(checkpoint, Family::Vit, config.width)?;
        let channels = checkpoint.field::<Option<NonZeroU16>>("num_channels")?.map_or(3, |count| count.get().into());
        let [height, width] = checkpoint.field::<Extent>("image_size")?.sides();
        let patch = checkpoint.field::<Extent>("patch_size")?.sides();
        let tokens = 1 + (height / patch[0]) * (width / patch[1]);
        let body = Family::Vit.body(&checkpoint.weights());
        let convolution = body.pp("embeddings.patch_embeddings.projection");
        Ok(Self {
            image: [channels, height, width],
            patch,
            tokens,
            // The convolution's stride is its size, so it is a dense layer over each patch.
            projection: Linear {
                weight: convolution.get((config.width, channels, patch[0], patch[1]), "weight")?.flatten_from(1)?,
                bias: Some(convolution.get(config.width, "bias")?),
            },
            class_token: body.get((1, 1, config.width), "embeddings.cls_token")?,
            positions: body.get((1, tokens, config.width), "embeddings.position_embeddings")?.flatten_all()?,
            encoder: Encoder::load(&config, &body)?,
            norm: config.norm(body.pp("layernorm"))?,
            head,
        })
    }

    fn embed(&self, pixels: &Tensor) -> candle_core::Result<Tensor> {
        let ((rows, channels, height, width), [patch_height, patch_width]) = (pixels.dims4()?, self.patch);
        let (down, across) = (height / patch_height, width / patch_width);
        let covered = pixels.narrow(2, 0, down * patch_height)?.narrow(3, 0, across * patch_width)?;
        let grid = covered.reshape((rows, channels, down, patch_height, across, patch_width))?;
        let patches = grid.permute((0, 2, 4, 1, 3, 5))?.reshape((rows, down * across, ()))?.apply(&self.projection)?;
        let class_tokens = self.class_token.broadcast_as((rows, 1, patches.dim(2)?))?.contiguous()?;
        add_rows(Tensor::cat(&[class_tokens, patches], 1)?, &self.positions)
    }
}

impl Network for VisionModel {
    fn signature(&self) -> Option<Signature> {
        let shape = [&[-1], &self.image.map(|size| size as i64)[..]].concat();
        Some(Signature::new([TensorSpec::new(PIXELS, DataType::Fp32, shape)], self.head.specs(self.tokens as i64)))
    }

    fn forward(&self, inputs: &Inputs) -> Result<Outputs> {
        let pixels = inputs.tensor(PIXELS)?;
        if pixels.dtype() != DType::F32 || !matches!(pixels.dims(), [(1..), image @ ..] if image == self.image) {
            let found = inputs.batch().input(PIXELS)?;
            return Err(Error::invalid_input(format_args!(
                "input {PIXELS:?} is {} {:?}, but must be one or more FP32 images of shape {:?}",
                found.datatype(),
                found.shape(),
                self.image
            )));
        }
        self.head.forward(self.encoder.forward(self.embed(&pixels)?, None)?.apply(&self.norm)?)
    }
}
