//! Adds two batching policies to an engine. Each model's config chooses one.

mod echo;
mod shed_long;
mod shortest_first;

use std::error::Error;
use std::sync::mpsc;

use larissa_engine::{DataType, Engine, ModelFolder, QueuedRequest, Request, Tensor};

use crate::shortest_first::ShortestFirst;

// The delay is so long that every request is queued before the first runs.
const CONFIG: &str = "
    backend: 'echo'
    max_batch_size: 4
    dynamic_batching { max_queue_delay_microseconds: 60000000 }
    input { name: 'x' data_type: TYPE_INT32 dims: -1 }
    output { name: 'y' data_type: TYPE_INT32 dims: -1 }";

const SHORTEST_FIRST: &str = "parameters { key: 'larissa.policy' value { string_value: 'shortest-first' } }";

const SHED_LONG: &str = "
    parameters { key: 'larissa.policy' value { string_value: 'shed-long' } }
    parameters { key: 'longest_when_busy' value { string_value: '25' } }";

fn length(request: &QueuedRequest) -> usize {
    request.input(0).and_then(|input| input.shape().last().copied()).unwrap_or(0)
}

/// Sends inputs of several lengths, and returns the lengths in the order that they were answered.
fn run(parameters: &str) -> Result<Vec<usize>, Box<dyn Error>> {
    let engine = Engine::builder()
        .backend(echo::Echo)
        .policy("shortest-first", |model| Ok(ShortestFirst::new(model)))
        .policy("shed-long", shed_long::around_stock)
        .build();
    let config = format!("{CONFIG} {parameters}");
    engine.load(&ModelFolder::from_files("text", [("config.pbtxt", &*config), ("1/weights", "")])?)?;

    let (model, (answered, answers)) = (engine.model("text", None)?, mpsc::channel());
    for length in [20, 30, 10] {
        let (request, answered) =
            (Request::new().input("x", Tensor::zeros(DataType::Int32, [1, length])?), answered.clone());
        match model.submit(request, move |answer| _ = answered.send(answer.map(|_| length))) {
            Ok(submission) => submission.detach(),
            Err(refusal) => println!("{length} was refused: {refusal}"),
        }
    }
    // Ends the delay, and waits for the answers.
    engine.shut_down();
    Ok(answers.try_iter().collect::<Result<_, _>>()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    for (name, parameters) in [("stock", ""), ("shortest-first", SHORTEST_FIRST), ("shed-long", SHED_LONG)] {
        println!("{name}: {:?}", run(parameters)?);
    }
    Ok(())
}

#[test]
fn the_config_chooses_the_policy() {
    assert_eq!(run("").unwrap(), [20, 30, 10]);
    assert_eq!(run(SHORTEST_FIRST).unwrap(), [10, 20, 30]);
    assert_eq!(run(SHED_LONG).unwrap(), [20, 10]);
}
