//! From logits to the best classes.

use larissa_backend::config::Problem;
use larissa_backend::tensor::{DataType, Tensor, TensorMap};
use larissa_backend::{BackendError, LoadContext, Signature, TensorSpec};

use crate::architecture::Architecture;
use crate::folder::Folder;
use crate::labels::Labels;
use crate::numbers::{FLOATS, listed_type, read_floats};
use crate::parameters::{choice, count};
use crate::step::{Step, bad_row, sizes};

pub(crate) const LOGITS: &str = "logits";
pub(crate) const LABEL: &str = "label";
pub(crate) const SCORE: &str = "score";
const INDEX: &str = "index";

#[derive(Clone, Copy)]
enum Function {
    Softmax,
    Sigmoid,
    None,
}

const FUNCTIONS: [(&str, Function); 3] =
    [("softmax", Function::Softmax), ("sigmoid", Function::Sigmoid), ("none", Function::None)];

pub(crate) struct Classify {
    logits: TensorSpec,
    /// If unset, the number of classes decides.
    function: Option<Function>,
    top_k: usize,
    labels: Option<Labels>,
}

impl Classify {
    pub(crate) fn load(context: &LoadContext) -> Result<Self, BackendError> {
        let config = context.config();
        let architecture = Architecture::read(Folder(context.version_folder()))?;
        let labels = Labels::find(context, &architecture)?;
        let trained_for = match architecture.problem_type.as_deref() {
            Some("regression") => Some(Function::None),
            Some("multi_label_classification") => Some(Function::Sigmoid),
            _ => None,
        };
        let listed = config.input.iter().position(|input| input.name == LOGITS);
        let listed = listed.and_then(|index| Some((index, *config.input[index].model_dims().last()?)));
        let classes = match (listed, &labels) {
            (Some((index, classes)), Some(labels)) if classes >= 0 && classes as usize != labels.names.len() => {
                return Err(Problem::new(format!("input[{index}].dims"), miscount(classes as usize, labels)).into());
            }
            // This lets an ensemble see, as it loads, that the labels are another model's.
            (None, Some(labels)) => labels.names.len() as i64,
            _ => -1,
        };
        Ok(Self {
            logits: TensorSpec::new(LOGITS, listed_type(config, LOGITS, FLOATS), vec![-1, classes]),
            function: choice(context, "function", &FUNCTIONS)?.or(trained_for),
            top_k: count(context, "top_k", 1..=1 << 30)?.unwrap_or(1),
            labels,
        })
    }

    fn scores(&self, logits: &[f32]) -> Vec<f32> {
        match self.function.unwrap_or(if logits.len() == 1 { Function::Sigmoid } else { Function::Softmax }) {
            Function::None => logits.to_vec(),
            Function::Sigmoid => logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).collect(),
            Function::Softmax => {
                let largest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
                let weights: Vec<_> = logits.iter().map(|logit| f64::from(logit - largest).exp()).collect();
                let total: f64 = weights.iter().sum();
                weights.iter().map(|weight| (weight / total) as f32).collect()
            }
        }
    }

    fn label(&self, class: usize) -> String {
        self.labels.as_ref().map_or_else(|| format!("LABEL_{class}"), |labels| labels.names[class].clone())
    }
}

fn miscount(classes: usize, labels: &Labels) -> String {
    format!("input {LOGITS:?} has {classes} classes, but {} has {} labels", labels.file, labels.names.len())
}

impl Step for Classify {
    fn signature(&self) -> Signature {
        let kept = match &self.labels {
            Some(labels) => self.top_k.min(labels.names.len()) as i64,
            None if self.top_k == 1 => 1,
            None => -1,
        };
        let outputs = [(LABEL, DataType::Bytes), (SCORE, DataType::Fp32), (INDEX, DataType::Int64)];
        let outputs = outputs.map(|(name, datatype)| TensorSpec::new(name, datatype, vec![-1, kept]));
        Signature::new([self.logits.clone()], outputs)
    }

    fn run(&self, inputs: &TensorMap) -> Result<TensorMap, BackendError> {
        let logits = inputs.require(LOGITS)?;
        let [rows, classes] = sizes(LOGITS, logits)?;
        if let Some(labels) = self.labels.as_ref().filter(|labels| labels.names.len() != classes) {
            return Err(BackendError::invalid_input(miscount(classes, labels)));
        }
        let kept = self.top_k.min(classes);
        let mut best = Vec::with_capacity(rows * kept);
        for (row, logits) in read_floats(logits)?.chunks(classes).enumerate() {
            let scores = self.scores(logits);
            if scores.iter().any(|score| score.is_nan()) {
                return Err(bad_row(LOGITS, row, "NaN or infinity leaves the classes with no scores"));
            }
            // Logits still differ where scores have rounded to the same number.
            let better = |a: &usize, b: &usize| logits[*b].total_cmp(&logits[*a]).then(a.cmp(b));
            let mut order: Vec<_> = (0..classes).collect();
            order.select_nth_unstable_by(kept - 1, better);
            order[..kept].sort_unstable_by(better);
            best.extend(order[..kept].iter().map(|&class| (class, scores[class])));
        }
        let shape = [rows, kept];
        Ok([
            (LABEL, Tensor::from_strings(shape, best.iter().map(|&(class, _)| self.label(class)))?),
            (SCORE, Tensor::from_vec(shape, best.iter().map(|&(_, score)| score).collect())?),
            (INDEX, Tensor::from_vec(shape, best.iter().map(|&(class, _)| class as i64).collect())?),
        ]
        .into())
    }
}
