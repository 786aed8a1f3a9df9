//! From a vector for each token to one for each row.

use larissa_backend::tensor::{DataType, Tensor, TensorMap};
use larissa_backend::{BackendError, LoadContext, Need, Signature, TensorSpec};

use crate::folder::Folder;
use crate::numbers::{FLOATS, INTEGERS, listed_type, read_floats, read_integers};
use crate::parameters::{choice, flag};
use crate::sentence_model::SentenceModel;
use crate::step::{Step, bad_row, sizes};
use crate::text::MASK;

pub(crate) const HIDDEN: &str = "last_hidden_state";
pub(crate) const EMBEDDING: &str = "embedding";

/// PyTorch's floor for a norm, which keeps a vector of zeros finite.
const SMALLEST_NORM: f64 = 1e-12;

#[derive(Clone, Copy)]
pub(crate) enum Pooling {
    Mean,
    Cls,
    Max,
    Last,
}

const POOLINGS: [(&str, Pooling); 4] =
    [("mean", Pooling::Mean), ("cls", Pooling::Cls), ("max", Pooling::Max), ("last", Pooling::Last)];

pub(crate) struct Pool {
    pooling: Pooling,
    normalizes: bool,
    hidden_type: DataType,
    mask_type: DataType,
}

impl Pool {
    pub(crate) fn load(context: &LoadContext) -> Result<Self, BackendError> {
        let folder = Folder(context.version_folder());
        let model = SentenceModel::read(folder)?;
        Ok(Self {
            pooling: choice(context, "pooling", &POOLINGS)?.map_or_else(|| model.pooling(folder), Ok)?,
            normalizes: flag(context, "normalize")?.unwrap_or(model.normalizes),
            hidden_type: listed_type(context.config(), HIDDEN, FLOATS),
            mask_type: listed_type(context.config(), MASK, INTEGERS),
        })
    }

    /// `None` if there are no tokens.
    fn embed(&self, tokens: &[&[f32]]) -> Option<impl Iterator<Item = f32> + use<>> {
        let (first, rest) = tokens.split_first()?;
        let widen = |token: &[f32]| token.iter().copied().map(f64::from).collect::<Vec<_>>();
        let fold = |combine: fn(f64, f64) -> f64| {
            let mut vector = widen(first);
            for token in rest {
                vector.iter_mut().zip(*token).for_each(|(so_far, &value)| *so_far = combine(*so_far, value.into()));
            }
            vector
        };
        let vector = match self.pooling {
            Pooling::Cls => widen(first),
            Pooling::Last => widen(tokens.last()?),
            Pooling::Max => fold(f64::max),
            Pooling::Mean => fold(|a, b| a + b).into_iter().map(|sum| sum / tokens.len() as f64).collect(),
        };
        let norm = || vector.iter().map(|value| value * value).sum::<f64>().sqrt().max(SMALLEST_NORM);
        let divisor = if self.normalizes { norm() } else { 1.0 };
        Some(vector.into_iter().map(move |value| (value / divisor) as f32))
    }
}

impl Step for Pool {
    fn signature(&self) -> Signature {
        let hidden = TensorSpec::new(HIDDEN, self.hidden_type, vec![-1, -1, -1]);
        let mask = TensorSpec::new(MASK, self.mask_type, vec![-1, -1]).with_need(Need::Optional);
        Signature::new([hidden, mask], [TensorSpec::new(EMBEDDING, DataType::Fp32, vec![-1, -1])])
    }

    fn run(&self, inputs: &TensorMap) -> Result<TensorMap, BackendError> {
        let hidden = inputs.require(HIDDEN)?;
        let [rows, tokens, width] = sizes(HIDDEN, hidden)?;
        if let Some(shape) = inputs.get(MASK).map(Tensor::shape).filter(|shape| *shape != [rows, tokens]) {
            return Err(BackendError::invalid_input(format_args!(
                "input {MASK:?} has shape {shape:?}; expected [{rows}, {tokens}], to match {HIDDEN:?}"
            )));
        }
        let mask = inputs.get(MASK).map(read_integers).transpose()?;
        let values = read_floats(hidden)?;
        let mut embeddings = Vec::with_capacity(rows * width);
        for row in 0..rows {
            let is_seen = |token: &usize| mask.as_ref().is_none_or(|mask| mask[*token] != 0);
            let seen = (row * tokens..(row + 1) * tokens).filter(is_seen);
            let seen: Vec<_> = seen.map(|token| &values[token * width..][..width]).collect();
            let embedding = self.embed(&seen).ok_or_else(|| bad_row(MASK, row, "it is all 0, so no token is left"))?;
            embeddings.extend(embedding);
        }
        Ok([(EMBEDDING, Tensor::from_vec([rows, width], embeddings)?)].into())
    }
}
