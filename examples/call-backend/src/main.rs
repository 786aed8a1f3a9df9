//! Calls two backends with no server and no engine: one a batch at a time, and one call by call.
//!
//! ONNX Runtime is downloaded on the first run, if it is not installed. Nothing checks the inputs against the config or
//! applies its `reshape`, since that is the engine's work.

mod words;

use larissa_backend::config::{ConfigFile, ModelConfig};
use larissa_backend::tensor::Tensor;
use larissa_backend::{Backend, Batch, Call, LoadContext};
use larissa_backend_onnx::OnnxBackend;

const IRIS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../models/iris");
const FLOWERS: [[f32; 4]; 2] = [[5.1, 3.5, 1.4, 0.2], [6.7, 3.0, 5.2, 2.3]];

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    println!("{:?}", classify(&FLOWERS)?);
    println!("{:?}", split("one word at a time")?);
    Ok(())
}

/// The probability of each species, in a row for each flower.
fn classify(flowers: &[[f32; 4]]) -> Result<Tensor> {
    let config = ConfigFile::read(format!("{IRIS}/config.pbtxt"))?.into_config();
    let context = LoadContext::new(config, format!("{IRIS}/1"));
    let model = OnnxBackend::new().load(&context)?;
    let mut instance = model.instance(&context.instance_context(0))?;

    let measurements = Tensor::from_vec([flowers.len(), 4], flowers.concat())?;
    let outputs = instance.run(&Batch::new([("measurements", measurements)], ["species"]))?;
    Ok(outputs.require("species")?.clone())
}

/// Gathers the responses of a backend that streams.
fn split(text: &str) -> Result<Vec<String>> {
    let context = LoadContext::new(ModelConfig::default(), ".");
    let model = words::Words.load(&context)?;
    let mut instance = model.instance(&context.instance_context(0))?;

    let (call, responses) = Call::channel([("text", Tensor::from_strings([1], [text])?)], ["word"]);
    instance.answer(vec![call]);
    let mut words = Vec::new();
    for response in responses {
        words.extend(response?.outputs.require("word")?.strings()?.map(|word| String::from_utf8_lossy(word).into()));
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flowers_are_a_setosa_and_a_virginica() {
        let species = classify(&FLOWERS).unwrap();
        let likely =
            species.as_slice::<f32>().unwrap().chunks(3).map(|row| row.iter().position(|&chance| chance > 0.5));
        assert_eq!(Vec::from_iter(likely), [Some(0), Some(2)]);
    }

    #[test]
    fn each_word_is_a_response() {
        assert_eq!(split("to be or").unwrap(), ["to", "be", "or"]);
    }
}
