//! BERT's tokenizer, from the `vocab.txt` of a model that has no `tokenizer.json`.

use std::collections::BTreeMap;

use larissa_backend::BackendError;
use tokenizers::models::bpe::Vocab;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::{AddedToken, Tokenizer};

use super::settings::{self, Settings, Token};
use crate::architecture::{self, Architecture};
use crate::folder::Folder;

pub(super) const FILE: &str = "vocab.txt";

/// Other classes have a file of the same name, and split text in other ways.
const CLASSES: [&str; 6] = ["Bert", "DistilBert", "Electra", "MobileBert", "ConvBert", "SqueezeBert"];

pub(super) fn build(
    folder: Folder<'_>,
    settings: &Settings,
    architecture: &Architecture,
) -> Result<Tokenizer, BackendError> {
    let is_bert = |class: &str| CLASSES.contains(&class.trim_end_matches("Fast").trim_end_matches("Tokenizer"));
    let class = settings.tokenizer_class.as_ref().or(architecture.tokenizer_class.as_ref());
    if let Some(class) = class.filter(|class| !is_bert(class)) {
        let what = format!("is for a {class}, and only BERT's can be read; save a tokenizer.json beside it");
        return Err(folder.fault(FILE, what));
    }
    let vocabulary = read_vocabulary(folder, architecture)?;
    let named = |token: &Option<Token>, usual: &str| token.as_ref().map_or(usual, Token::text).to_owned();
    let required = |token, usual| {
        let text = named(token, usual);
        let id = vocabulary.get(&text).ok_or_else(|| folder.fault(FILE, format_args!("has no line {text:?}")))?;
        Ok::<_, BackendError>((text, *id))
    };
    let (unknown, _) = required(&settings.unk_token, "[UNK]")?;
    let (first, separator) = (required(&settings.cls_token, "[CLS]")?, required(&settings.sep_token, "[SEP]")?);
    let mut special = vec![unknown.clone(), first.0.clone(), separator.0.clone()];
    special.extend([named(&settings.pad_token, "[PAD]"), named(&settings.mask_token, "[MASK]")]);
    special.extend(settings.additional_special_tokens.iter().flatten().map(|token| token.text().to_owned()));

    let invalid = |error| folder.fault(FILE, format_args!("is not valid: {error}"));
    let model = WordPiece::builder().vocab(vocabulary).unk_token(unknown).build().map_err(invalid)?;
    let mut tokenizer = Tokenizer::new(model);
    let normalizer = BertNormalizer::new(
        true,
        settings.tokenize_chinese_chars.unwrap_or(true),
        settings.strip_accents,
        settings.do_lower_case.unwrap_or(true),
    );
    tokenizer.with_normalizer(Some(normalizer)).map_err(invalid)?;
    tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
    tokenizer.with_post_processor(Some(BertProcessing::new(separator, first)));
    for (id, token) in added_tokens(folder, settings)? {
        let text = token.content.clone();
        tokenizer.add_tokens([token]).map_err(invalid)?;
        if let Some(found) = tokenizer.token_to_id(&text).filter(|&found| found != id) {
            let what = format!("gives {text:?} the id {found}, but {} or added_tokens.json says {id}", settings::FILE);
            return Err(folder.fault(FILE, what));
        }
    }
    special.retain(|text| tokenizer.token_to_id(text).is_some());
    tokenizer.add_special_tokens(special.into_iter().map(|text| AddedToken::from(text, true))).map_err(invalid)?;
    Ok(tokenizer)
}

/// A token's id is its line, so a line too many would shift every id after it.
fn read_vocabulary(folder: Folder<'_>, architecture: &Architecture) -> Result<Vocab, BackendError> {
    let text = folder.text(FILE)?.unwrap_or_default();
    let tokens: Vec<_> = text.trim_ascii_end().lines().map(str::trim_ascii).collect();
    // Some published vocabularies have one token that is blank.
    let mut blanks = (0..tokens.len()).filter(|&id| tokens[id].is_empty());
    if let Some(id) = blanks.next().filter(|&id| id == 0).or_else(|| blanks.next()) {
        return Err(folder.fault(FILE, format_args!("is blank at line {}; expected one token on each line", id + 1)));
    }
    if let Some(most) = architecture.vocab_size.filter(|&most| tokens.len() > most) {
        let what = format!("has {} lines, but vocab_size in {} is {most}", tokens.len(), architecture::FILE);
        return Err(folder.fault(FILE, what));
    }
    Ok(tokens.into_iter().map(str::to_owned).zip(0..).collect())
}

fn added_tokens(folder: Folder<'_>, settings: &Settings) -> Result<BTreeMap<u32, AddedToken>, BackendError> {
    let older: BTreeMap<String, u32> = folder.json("added_tokens.json")?.unwrap_or_default();
    let older = older.into_iter().map(|(text, id)| (id, Token::Plain(text)));
    let convert = |(id, token)| match token {
        Token::Plain(text) => (id, AddedToken::from(text, false)),
        Token::Detailed { content, special, single_word, normalized } => {
            (id, AddedToken::from(content, special).single_word(single_word).normalized(normalized.unwrap_or(!special)))
        }
    };
    Ok(older.chain(settings.added_tokens_decoder.clone()).map(convert).collect())
}
