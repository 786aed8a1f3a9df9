//! Decides which outputs a checkpoint is served with, and computes them from the encoder's.

use std::collections::BTreeMap;

use candle_core::{IndexOp, Tensor};
use larissa_backend::TensorSpec;
use larissa_backend::tensor::DataType;
use serde_json::Value;

use super::Family;
use super::elementwise::Activation;
use super::linear::Linear;
use crate::{Checkpoint, Error, Outputs, Result};

const HIDDEN_STATE: &str = "last_hidden_state";
const LOGITS: &str = "logits";
const CLASS_PREFIXES: [&str; 5] = ["Bert", "DistilBert", "Roberta", "XLMRoberta", "ViT"];

pub(super) struct Head {
    width: usize,
    classifier: Option<Classifier>,
    offers_hidden_state: bool,
}

impl Head {
    pub(super) fn load(checkpoint: &Checkpoint, family: Family, width: usize) -> Result<Self> {
        let listed = &checkpoint.context().config().output;
        let lists_hidden_state = listed.iter().any(|output| output.name == HIDDEN_STATE);
        let only_hidden_state = lists_hidden_state && listed.len() == 1;
        let classifies = !only_hidden_state && classifies(checkpoint, family)?;
        let classifier = classifies.then(|| Classifier::load(checkpoint, family, width)).transpose()?;
        // It is far larger than the logits, and a caller who names no output gets them all.
        Ok(Self { width, classifier, offers_hidden_state: !classifies || lists_hidden_state })
    }

    /// `tokens` is -1 if their number varies.
    pub(super) fn specs(&self, tokens: i64) -> impl Iterator<Item = TensorSpec> {
        let hidden_state = TensorSpec::new(HIDDEN_STATE, DataType::Fp32, vec![-1, tokens, self.width as i64]);
        let logits = self.classifier.as_ref().map(|Classifier { classes, labels, .. }| {
            TensorSpec::new(LOGITS, DataType::Fp32, vec![-1, *classes as i64]).with_labels(labels.clone())
        });
        logits.into_iter().chain(self.offers_hidden_state.then_some(hidden_state))
    }

    pub(super) fn forward(&self, hidden: Tensor) -> Result<Outputs> {
        let logits = self.classifier.as_ref().map(|classifier| classifier.forward(&hidden)).transpose()?;
        Ok(logits.map(|logits| (LOGITS, logits)).into_iter().chain([(HIDDEN_STATE, hidden)]).collect())
    }
}

/// Whether the checkpoint was trained to classify whole inputs. Any other task is an error, except pretraining.
fn classifies(checkpoint: &Checkpoint, family: Family) -> Result<bool> {
    let served = if family == Family::Vit { "ForImageClassification" } else { "ForSequenceClassification" };
    let refuse = |found: &str| {
        Err(Error::internal(format_args!(
            "{found}, and the only head that the candle backend serves is *{served}. Export the model to ONNX or, to \
             serve it without its head, list {HIDDEN_STATE:?} as the only output in config.pbtxt"
        )))
    };
    let classes = checkpoint.field::<Option<Vec<String>>>("architectures")?.unwrap_or_default();
    let Some(class) = classes.first() else {
        // A token classifier's weights look just like a sequence classifier's.
        let heads = ["classifier.weight", "classifier.out_proj.weight", "qa_outputs.weight"];
        return match heads.into_iter().find(|name| checkpoint.weights().contains_tensor(name)) {
            Some(name) => refuse(&format!("config.json has no \"architectures\" to say what the weight {name} is for")),
            None => Ok(false),
        };
    };
    match CLASS_PREFIXES.iter().find_map(|prefix| class.strip_prefix(prefix)) {
        Some(task) if task == served => Ok(true),
        Some("Model") => Ok(false),
        Some("ForMaskedLM" | "ForPreTraining" | "ForMaskedImageModeling") => {
            let model = &checkpoint.context().config().name;
            tracing::info!("{model} is a {class}: it is served without that head, as {HIDDEN_STATE}");
            Ok(false)
        }
        _ => refuse(&format!("the checkpoint is a {class}")),
    }
}

struct Classifier {
    pooler: Option<(Linear, Activation)>,
    projection: Linear,
    classes: usize,
    labels: Vec<String>,
}

impl Classifier {
    fn load(checkpoint: &Checkpoint, family: Family, width: usize) -> Result<Self> {
        let weights = checkpoint.weights();
        let (pooler, projection) = match family {
            Family::Bert => (Some((family.body(&weights).pp("pooler.dense"), Activation::Tanh)), "classifier"),
            Family::DistilBert => (Some((weights.pp("pre_classifier"), Activation::Relu)), "classifier"),
            Family::Roberta => (Some((weights.pp("classifier.dense"), Activation::Tanh)), "classifier.out_proj"),
            Family::Vit => (None, "classifier"),
        };
        let classes = weights.pp(projection).get_unchecked("weight")?.dim(0)?;
        let projection = Linear::load(width, classes, weights.pp(projection))?;
        let pooler =
            pooler.map(|(dense, activation)| Linear::load(width, width, dense).map(|dense| (dense, activation)));
        Ok(Self { pooler: pooler.transpose()?, projection, classes, labels: labels(checkpoint, classes)? })
    }

    fn forward(&self, hidden: &Tensor) -> candle_core::Result<Tensor> {
        let first_token = hidden.i((.., 0))?;
        match &self.pooler {
            Some((dense, activation)) => activation.apply(first_token.apply(dense)?)?.apply(&self.projection),
            None => first_token.apply(&self.projection),
        }
    }
}

fn labels(checkpoint: &Checkpoint, classes: usize) -> Result<Vec<String>> {
    let Some(names) = checkpoint.field::<Option<BTreeMap<usize, Value>>>("id2label")? else { return Ok(Vec::new()) };
    if !names.keys().copied().eq(0..classes) {
        return Err(Error::internal(format_args!(
            "the weights have {classes} classes, so id2label in config.json should number {classes} labels from 0, \
             but it has {} up to {}",
            names.len(),
            names.keys().last().unwrap_or(&0)
        )));
    }
    // Some checkpoints label their classes with numbers.
    Ok(names.values().map(|name| name.as_str().map_or_else(|| name.to_string(), str::to_owned)).collect())
}
