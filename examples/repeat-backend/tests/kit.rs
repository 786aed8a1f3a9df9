//! The conformance kit, and the stream that the kit sees only the end of.

use larissa_backend::kit::Kit;
use larissa_backend::tensor::Tensor;
use larissa_backend::{Backend, Call, LoadContext};
use repeat_backend::RepeatBackend;

const CONFIG: &str = include_str!("../models/repeat/config.pbtxt");
const FOLDER: &str = "models/repeat/1";

#[test]
fn it_passes_the_kit() {
    // A made-up number may be 0, which gets no response.
    let twice = Tensor::from_vec([1], vec![2u32]).unwrap();
    Kit::new(CONFIG, FOLDER).input("times", twice).check(&RepeatBackend).unwrap();
}

#[test]
fn it_answers_as_often_as_it_is_asked() {
    let context = LoadContext::new(CONFIG.parse().unwrap(), FOLDER);
    let model = RepeatBackend.load(&context).unwrap();
    let mut instance = model.instance(&context.instance_context(0)).unwrap();

    let (text, times) = (Tensor::from_strings([1], ["ho"]).unwrap(), Tensor::from_vec([1], vec![100u32]).unwrap());
    let (call, responses) = Call::channel([("text", text), ("times", times)], ["echo", "index"]);
    instance.answer(vec![call]);
    let indexes = responses.map(|response| response.unwrap().outputs["index"].as_slice::<u32>().unwrap()[0]);
    assert!(indexes.eq(0..100));
}
