//! What an ensemble adds to each step: `cargo bench -p larissa-engine`.
//!
//! One caller sends a tensor through a chain of echo models, by calling each itself and then as an ensemble, in turns.
//! A step's whole cost includes the hand-off to its instance's thread, which a plain request pays too.

#[path = "../tests/support/mod.rs"]
mod support;

use std::error::Error;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use larissa_engine::{DataType, Engine, Model, Request, Tensor};
use support::{Closure, add, echo};

const PORTS: &str =
    "input { name: 'x' data_type: TYPE_FP32 dims: -1 } output { name: 'y' data_type: TYPE_FP32 dims: -1 }";
const STEPS: u32 = 10;
const REQUESTS: u32 = 2000;

fn main() -> Result<(), Box<dyn Error>> {
    let engine = Engine::builder().backend(Closure::new(echo).named("echo")).build();
    let load = |name: &str, config: String| add(&engine, name, &config);
    let steps = (0..STEPS).map(|index| load(&format!("s{index}"), format!("backend: 'echo' {PORTS}")));
    let steps = steps.collect::<Result<Vec<_>, _>>()?;
    let (one, all) = (load("one", chain(1))?, load("all", chain(STEPS))?);

    println!("elements   each further step   a step of an ensemble   a plain request");
    for elements in [16, 150_528] {
        let x = Tensor::zeros(DataType::Fp32, [elements])?;
        let mut rounds = [const { Vec::new() }; 3];
        for _ in 0..9 {
            let (short, long) = (time(std::slice::from_ref(&one), &x)?, time(std::slice::from_ref(&all), &x)?);
            let times = [long.saturating_sub(short) / (STEPS - 1), long / STEPS, time(&steps, &x)? / STEPS];
            rounds.iter_mut().zip(times).for_each(|(round, time)| round.push(time));
        }
        let [further, whole, plain] = rounds.map(|mut times| *times.select_nth_unstable(4).1);
        println!("{elements:>8}   {further:>17.1?}   {whole:>21.1?}   {plain:>15.1?}");
    }
    Ok(())
}

fn chain(length: u32) -> String {
    let wire = |index| match index {
        0 => "x".to_owned(),
        _ if index == length => "y".to_owned(),
        _ => format!("t{index}"),
    };
    let step = |index| {
        let (from, to) = (wire(index), wire(index + 1));
        let maps = format!("input_map {{ key: 'x' value: '{from}' }} output_map {{ key: 'y' value: '{to}' }}");
        format!("step {{ model_name: 's{index}' model_version: -1 {maps} }}")
    };
    format!("{PORTS} ensemble_scheduling {{ {} }}", (0..length).map(step).collect::<String>())
}

/// The mean time to call each of these in turn.
fn time(models: &[Model], x: &Tensor) -> Result<Duration, Box<dyn Error>> {
    let (started, (sender, answers)) = (Instant::now(), mpsc::channel());
    for model in (0..REQUESTS).flat_map(|_| models) {
        let sender = sender.clone();
        model.submit(Request::new().input("x", x.clone()), move |answer| _ = sender.send(answer))?.detach();
        answers.recv()??;
    }
    Ok(started.elapsed() / REQUESTS)
}
