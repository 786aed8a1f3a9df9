//! Works out the steps that go around a Hugging Face model, from its tensors and its files.

use larissa_backend::BackendError;
use larissa_backend::config::{DataType, EnsembleStep, Input, ModelConfig, Output};

use crate::architecture::{self, Architecture};
use crate::classify::{LABEL, LOGITS, SCORE};
use crate::folder::Folder;
use crate::picture::{IMAGE, PIXELS, PROCESSOR_FILE};
use crate::pool::{EMBEDDING, HIDDEN};
use crate::text::{IDS, MASK, PAIR, Settings, Side, TEXT, TYPES, has_tokenizer};

/// Requests of one length can share a batch, and a few masked tokens cost next to nothing.
const PADDING_MULTIPLE: &str = "8";

pub(crate) fn around(model: &ModelConfig, folder: Folder<'_>) -> Result<Vec<ModelConfig>, BackendError> {
    let takes = |name| model.input.iter().any(|input| input.name == name);
    if !folder.has(architecture::FILE) || !(takes(IDS) || takes(PIXELS)) {
        return Ok(Vec::new());
    }
    let mut draft = Draft::new(model, folder)?;
    let fed = if takes(IDS) { draft.tokenize()? } else { draft.prepare_image()? };
    if let Some(input) = model.input.iter().find(|input| !input.optional && !fed.contains(&input.name.as_str())) {
        return Err(BackendError::internal(format_args!("no built-in step makes its input {:?}", input.name)));
    }
    // An output of a fixed rank, as the batch and then the rest.
    let gives = |name: &str, rank| {
        model.output.iter().find(|output| output.name == name && draft.row_dims(&output.dims).len() + 1 == rank)
    };
    if let Some(logits) = gives(LOGITS, 2) {
        draft.call_model(&fed, logits, LOGITS);
        draft.classify(logits);
    } else if let Some(embedding) = gives("sentence_embedding", 2) {
        draft.call_model(&fed, embedding, EMBEDDING);
        let output = Output::new(EMBEDDING, type_of(embedding.data_type), draft.row_dims(&embedding.dims));
        draft.ensemble.output.push(output);
    } else if let Some(hidden) = gives(HIDDEN, 3).or(gives("token_embeddings", 3)) {
        draft.call_model(&fed, hidden, HIDDEN);
        draft.pool(hidden, &fed)?;
    } else {
        return Err(BackendError::internal(format_args!(
            "it gives neither {LOGITS:?} of shape [rows, classes] nor {HIDDEN:?} of shape [rows, tokens, width]"
        )));
    }
    draft.steps.push(draft.ensemble);
    Ok(draft.steps)
}

struct Draft<'a> {
    model: &'a ModelConfig,
    folder: Folder<'a>,
    architecture: Architecture,
    steps: Vec<ModelConfig>,
    ensemble: ModelConfig,
}

impl<'a> Draft<'a> {
    fn new(model: &'a ModelConfig, folder: Folder<'a>) -> Result<Self, BackendError> {
        let mut ensemble = ModelConfig::default();
        ensemble.name = format!("{}-pipeline", model.name);
        ensemble.platform = "ensemble".to_owned();
        ensemble.max_batch_size = model.max_batch_size.max(1);
        Ok(Self { model, folder, architecture: Architecture::read(folder)?, steps: Vec::new(), ensemble })
    }

    /// Returns the model's inputs that it makes.
    fn tokenize(&mut self) -> Result<Vec<&'a str>, BackendError> {
        if !has_tokenizer(self.folder) {
            return Err(BackendError::internal("its folder has neither a tokenizer.json nor a vocab.txt"));
        }
        let mut step = self.step("tokenize");
        // A model with one token type does not tell the texts of a pair apart.
        let has_types = self.architecture.type_vocab_size.is_none_or(|types| types > 1);
        let is_made = |input: &&Input| match input.name.as_str() {
            TYPES => has_types || !input.optional,
            name => name == IDS || name == MASK,
        };
        let made: Vec<_> = self.model.input.iter().filter(is_made).collect();
        let output = |input: &&Input| Output::new(&input.name, type_of(input.data_type), self.row_dims(&input.dims));
        step.output = made.iter().map(output).collect();
        let fed: Vec<_> = made.iter().map(|input| input.name.as_str()).collect();

        let can_batch = self.model.max_batch_size > 1 && step.output.iter().all(|output| output.dims == [-1]);
        let pads_right = Settings::read(self.folder)?.padding_side == Side::Right;
        if can_batch && pads_right && fed.contains(&MASK) && self.architecture.ignores_padding() {
            step.parameters.insert("pad_to_multiple_of".to_owned(), PADDING_MULTIPLE.into());
        }
        let mut pair = Input::new(PAIR, DataType::Bytes, [1]);
        pair.optional = true;
        self.ensemble.input = vec![Input::new(TEXT, DataType::Bytes, [1]), pair];
        self.add(step, &[TEXT, PAIR], &fed);
        Ok(fed)
    }

    /// Returns the model's inputs that it makes.
    fn prepare_image(&mut self) -> Result<Vec<&'a str>, BackendError> {
        if !self.folder.has(PROCESSOR_FILE) {
            return Err(BackendError::internal(format_args!("its folder has no {PROCESSOR_FILE}")));
        }
        let mut step = self.step("image");
        let pixels = self.model.input.iter().filter(|input| input.name == PIXELS);
        step.output
            .extend(pixels.map(|input| Output::new(PIXELS, type_of(input.data_type), self.row_dims(&input.dims))));
        self.ensemble.input = vec![Input::new(IMAGE, DataType::Bytes, [1])];
        self.add(step, &[IMAGE], &[PIXELS]);
        Ok(vec![PIXELS])
    }

    fn classify(&mut self, logits: &Output) {
        let mut step = self.step("classify");
        step.input.push(Input::new(LOGITS, type_of(logits.data_type), self.row_dims(&logits.dims)));
        self.ensemble.output = vec![Output::new(LABEL, DataType::Bytes, [1]), Output::new(SCORE, DataType::Fp32, [1])];
        self.add(step, &[LOGITS], &[LABEL, SCORE]);
    }

    fn pool(&mut self, hidden: &Output, fed: &[&str]) -> Result<(), BackendError> {
        let mut step = self.step("pool");
        if fed.contains(&PIXELS) {
            if !self.architecture.has_image_token() {
                let model_type = &self.architecture.model_type;
                return Err(BackendError::internal(format_args!("how a {model_type:?} model is pooled is not known")));
            }
            step.parameters.insert("pooling".to_owned(), "cls".into());
        }
        let dims = self.row_dims(&hidden.dims);
        step.input.push(Input::new(HIDDEN, type_of(hidden.data_type), dims));
        let mask = self.model.input.iter().find(|input| input.name == MASK && fed.contains(&MASK));
        step.input.extend(mask.map(|mask| Input::new(MASK, type_of(mask.data_type), [-1])));
        self.ensemble.output.push(Output::new(EMBEDDING, DataType::Fp32, &dims[1..]));
        self.add(step, if mask.is_some() { &[HIDDEN, MASK] } else { &[HIDDEN] }, &[EMBEDDING]);
        Ok(())
    }

    /// A shape of the model's, without its first size.
    fn row_dims(&self, dims: &'a [i64]) -> &'a [i64] {
        if self.model.max_batch_size > 0 { dims } else { dims.get(1..).unwrap_or_default() }
    }

    fn step(&self, kind: &str) -> ModelConfig {
        let mut step = ModelConfig::default();
        step.name = format!("{}-{kind}", self.model.name);
        step.backend = crate::backend::NAME.to_owned();
        step.max_batch_size = self.ensemble.max_batch_size;
        step.parameters.insert("step".to_owned(), kind.into());
        step
    }

    fn add(&mut self, step: ModelConfig, inputs: &[&str], outputs: &[&str]) {
        self.wire(&step.name, inputs, outputs.iter().map(|&name| (name, name)));
        self.steps.push(step);
    }

    fn call_model(&mut self, inputs: &[&str], output: &Output, tensor: &str) {
        self.wire(&self.model.name, inputs, [(output.name.as_str(), tensor)]);
    }

    fn wire<'n>(&mut self, model: &str, inputs: &[&str], outputs: impl IntoIterator<Item = (&'n str, &'n str)>) {
        let mut step = EnsembleStep::default();
        (step.model_name, step.model_version) = (model.to_owned(), -1);
        step.input_map = inputs.iter().map(|&name| (name.to_owned(), name.to_owned())).collect();
        step.output_map = outputs.into_iter().map(|(name, tensor)| (name.to_owned(), tensor.to_owned())).collect();
        self.ensemble.ensemble_scheduling.get_or_insert_default().step.push(step);
    }
}

/// Every tensor of a completed config has a type.
fn type_of(listed: Option<DataType>) -> DataType {
    listed.unwrap_or(DataType::Fp32)
}
