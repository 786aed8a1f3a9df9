//! One text, or one pair, as tokens.

use larissa_backend::BackendError;
use tokenizers::utils::truncation::truncate_encodings;
use tokenizers::{Encoding, PostProcessor, Tokenizer, TruncationDirection, TruncationParams};

use super::settings::{SentenceSettings, Settings, Side, Token};
use super::word_piece;
use crate::architecture::Architecture;
use crate::folder::Folder;

const FILE: &str = "tokenizer.json";
const USUAL_LENGTH: usize = 512;
pub(super) const MOST_TOKENS: usize = 1 << 20;

pub(crate) fn has_tokenizer(folder: Folder<'_>) -> bool {
    folder.has(FILE) || folder.has(word_piece::FILE)
}

pub(super) struct Encoder {
    /// Its own padding is off, because that starts a pool of threads.
    tokenizer: Tokenizer,
    lowercases: bool,
    cuts_from: TruncationDirection,
    pub(super) model_length: usize,
    pub(super) padding_id: Option<u32>,
    pub(super) padding_side: Side,
}

impl Encoder {
    pub(super) fn read(folder: Folder<'_>) -> Result<Self, BackendError> {
        let (settings, architecture) = (Settings::read(folder)?, Architecture::read(folder)?);
        let sentences = SentenceSettings::read(folder)?;
        let mut tokenizer = match folder.json::<Tokenizer>(FILE)? {
            Some(tokenizer) => tokenizer,
            None if folder.has(word_piece::FILE) => word_piece::build(folder, &settings, &architecture)?,
            None => return Err(folder.fault(FILE, format_args!("is missing, and so is {}", word_piece::FILE))),
        };
        let stated = sentences.max_seq_length.or(settings.model_max_length.map(|length| length as usize));
        let limits = stated.into_iter().chain(architecture.most_tokens()).filter(|&length| length <= MOST_TOKENS);
        let saved = tokenizer.get_truncation().map(|truncation| truncation.max_length.min(MOST_TOKENS));
        let padding_id = (settings.pad_token.as_ref().map(Token::text).and_then(|text| tokenizer.token_to_id(text)))
            .or(tokenizer.get_padding().map(|padding| padding.pad_id))
            .or_else(|| ["[PAD]", "<pad>"].into_iter().find_map(|text| tokenizer.token_to_id(text)))
            .or_else(|| architecture.pad_token_id?.try_into().ok());
        tokenizer.with_padding(None).with_truncation(None).map_err(|error| folder.fault(FILE, error))?;
        Ok(Self {
            tokenizer,
            lowercases: sentences.do_lower_case,
            cuts_from: match settings.truncation_side {
                Side::Left => TruncationDirection::Left,
                Side::Right => TruncationDirection::Right,
            },
            model_length: limits.min().or(saved).unwrap_or(USUAL_LENGTH),
            padding_id,
            padding_side: settings.padding_side,
        })
    }

    /// How many tokens are put around the text's own.
    pub(super) fn special_tokens(&self, is_pair: bool) -> usize {
        self.tokenizer.get_post_processor().map_or(0, |processor| processor.added_tokens(is_pair))
    }

    /// The text's own tokens.
    pub(super) fn split(&self, text: &str) -> tokenizers::Result<Encoding> {
        if self.lowercases {
            return self.tokenizer.encode_fast(text.to_lowercase(), false);
        }
        self.tokenizer.encode_fast(text, false)
    }

    /// Adds the special tokens, and cuts the longer text until the whole fits.
    pub(super) fn join(&self, first: Encoding, second: Option<Encoding>, most: usize) -> tokenizers::Result<Encoding> {
        let max_length = most.saturating_sub(self.special_tokens(second.is_some()));
        let rule = TruncationParams { max_length, direction: self.cuts_from, ..TruncationParams::default() };
        let (mut first, mut second) = truncate_encodings(first, second, &rule)?;
        // Left in, every piece that was cut from one text would be paired with every piece of the other.
        first.take_overflowing();
        if let Some(second) = &mut second {
            second.take_overflowing();
            second.set_type_ids(vec![1; second.len()]);
        }
        self.tokenizer.post_process(first, second, true)
    }
}
