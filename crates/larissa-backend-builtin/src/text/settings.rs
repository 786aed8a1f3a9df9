//! What the files beside a tokenizer say about it.

use std::collections::BTreeMap;

use larissa_backend::BackendError;
use serde::Deserialize;

use crate::folder::Folder;

pub(super) const FILE: &str = "tokenizer_config.json";

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Side {
    Left,
    #[default]
    Right,
}

/// A token's text, alone or with the rules for finding it.
#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub(super) enum Token {
    Plain(String),
    Detailed {
        content: String,
        #[serde(default)]
        special: bool,
        #[serde(default)]
        single_word: bool,
        normalized: Option<bool>,
    },
}

impl Token {
    pub(super) fn text(&self) -> &str {
        let (Self::Plain(content) | Self::Detailed { content, .. }) = self;
        content
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    pub(super) tokenizer_class: Option<String>,
    /// 1e30 stands for no limit.
    pub(super) model_max_length: Option<f64>,
    pub(crate) padding_side: Side,
    pub(super) truncation_side: Side,
    pub(super) do_lower_case: Option<bool>,
    pub(super) strip_accents: Option<bool>,
    pub(super) tokenize_chinese_chars: Option<bool>,
    pub(super) added_tokens_decoder: BTreeMap<u32, Token>,
    pub(super) additional_special_tokens: Option<Vec<Token>>,
    pub(super) unk_token: Option<Token>,
    pub(super) cls_token: Option<Token>,
    pub(super) sep_token: Option<Token>,
    pub(super) pad_token: Option<Token>,
    pub(super) mask_token: Option<Token>,
}

impl Settings {
    pub(crate) fn read(folder: Folder<'_>) -> Result<Self, BackendError> {
        let own: Self = folder.json(FILE)?.unwrap_or_default();
        let older: Self = folder.json("special_tokens_map.json")?.unwrap_or_default();
        Ok(Self {
            additional_special_tokens: own.additional_special_tokens.or(older.additional_special_tokens),
            unk_token: own.unk_token.or(older.unk_token),
            cls_token: own.cls_token.or(older.cls_token),
            sep_token: own.sep_token.or(older.sep_token),
            pad_token: own.pad_token.or(older.pad_token),
            mask_token: own.mask_token.or(older.mask_token),
            ..own
        })
    }
}

/// What sentence-transformers does to a text before its tokenizer sees it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SentenceSettings {
    pub(super) max_seq_length: Option<usize>,
    pub(super) do_lower_case: bool,
}

impl SentenceSettings {
    pub(super) fn read(folder: Folder<'_>) -> Result<Self, BackendError> {
        Ok(folder.json("sentence_bert_config.json")?.unwrap_or_default())
    }
}
