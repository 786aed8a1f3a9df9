//! The built-in architectures. They share one encoder, and differ in their embeddings, heads and weights' names.

mod elementwise;
mod encoder;
mod head;
mod linear;
mod text;
mod tokens;
mod vision;

use candle_nn::VarBuilder;
pub(crate) use text::TextModel;
pub(crate) use vision::VisionModel;

/// Models whose weights have the same names and meanings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Bert,
    DistilBert,
    /// XLM-RoBERTa too.
    Roberta,
    Vit,
}

impl Family {
    /// The weights below the head, which have a prefix if they were saved with one.
    fn body<'a>(self, weights: &VarBuilder<'a>) -> VarBuilder<'a> {
        let prefixed = weights.pp(match self {
            Self::Bert => "bert",
            Self::DistilBert => "distilbert",
            Self::Roberta => "roberta",
            Self::Vit => "vit",
        });
        let landmarks = ["embeddings.word_embeddings.weight", "embeddings.cls_token"];
        if landmarks.iter().any(|name| prefixed.contains_tensor(name)) { prefixed } else { weights.clone() }
    }
}
