//! What the steps need from a Hugging Face `config.json`.

use std::collections::BTreeMap;

use larissa_backend::BackendError;
use serde::Deserialize;

use crate::folder::Folder;

pub(crate) const FILE: &str = "config.json";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Architecture {
    pub(crate) model_type: String,
    pub(crate) problem_type: Option<String>,
    pub(crate) id2label: Option<BTreeMap<usize, serde_json::Value>>,
    pub(crate) tokenizer_class: Option<String>,
    pub(crate) vocab_size: Option<usize>,
    pub(crate) type_vocab_size: Option<usize>,
    pub(crate) pad_token_id: Option<i64>,
    max_position_embeddings: Option<i64>,
    n_positions: Option<i64>,
}

impl Architecture {
    pub(crate) fn read(folder: Folder<'_>) -> Result<Self, BackendError> {
        Ok(folder.json(FILE)?.unwrap_or_default())
    }

    /// How many tokens the model has positions for.
    pub(crate) fn most_tokens(&self) -> Option<usize> {
        // These number their positions from just after the padding token's id.
        let skips_two = self.is_one_of(&["roberta", "xlm-roberta", "camembert", "mpnet", "longformer"]);
        let positions = usize::try_from(self.max_position_embeddings.or(self.n_positions)?).ok()?;
        positions.checked_sub(if skips_two { 2 } else { 0 })
    }

    /// Whether masked padding on the right is known to leave the answer as it is.
    pub(crate) fn ignores_padding(&self) -> bool {
        self.is_one_of(&["bert", "distilbert", "roberta", "xlm-roberta", "camembert", "mpnet", "electra", "albert"])
    }

    /// Whether the first token of its hidden state stands for the whole image.
    pub(crate) fn has_image_token(&self) -> bool {
        self.is_one_of(&["vit", "deit", "dinov2"])
    }

    fn is_one_of(&self, model_types: &[&str]) -> bool {
        model_types.contains(&self.model_type.as_str())
    }
}
