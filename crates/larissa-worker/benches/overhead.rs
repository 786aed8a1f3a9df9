//! What a worker adds to a request: `cargo bench -p larissa-worker`.
//!
//! One caller sends requests through the engine to an echo model, first in process and then in a worker, in turns.

#[path = "../tests/common/mod.rs"]
mod common;

use std::error::Error;
use std::process::{Command, ExitCode};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use common::Echo;
use larissa_backend::BackendError;
use larissa_engine::{DataType, Engine, ModelFolder, Request, Tensor};
use larissa_worker::WorkerBackend;

const CONFIG: &str = "backend: 'echo'
input { name: 'x' data_type: TYPE_FP32 dims: -1 }
output { name: 'y' data_type: TYPE_FP32 dims: -1 }";

fn main() -> Result<ExitCode, Box<dyn Error>> {
    if std::env::args().any(|argument| argument == "--worker") {
        return Ok(larissa_worker::serve(Echo::default()));
    }
    let folder = tempfile::tempdir()?;
    std::fs::create_dir(folder.path().join("1"))?;
    std::fs::write(folder.path().join("config.pbtxt"), CONFIG)?;
    let worker = WorkerBackend::with_command("echo", || {
        let mut command = Command::new(std::env::current_exe().map_err(BackendError::internal)?);
        command.arg("--worker");
        Ok(command)
    });
    let engines = [Engine::builder().backend(Echo::default()).build(), Engine::builder().backend(worker).build()];
    engines.iter().try_for_each(|engine| engine.load(&ModelFolder::new("echo", folder.path())))?;

    println!(
        "{:>8} {:>12} {:>12} {:>12}   (microseconds: median, and mean)",
        "bytes", "in process", "in a worker", "added"
    );
    for (elements, requests) in [(16, 5000), (150_528, 500)] {
        let input = Tensor::sample(DataType::Fp32, [elements], 0)?;
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..10 {
            for (engine, times) in engines.iter().zip(&mut times) {
                times.extend(time_requests(&engine.model("echo", None)?, &input, requests)?);
            }
        }
        let [near, far] = times.map(median_and_mean);
        let cell = |[median, mean]: [f64; 2]| format!("{median:.1} {mean:.1}");
        let added = [far[0] - near[0], far[1] - near[1]];
        println!("{:>8} {:>12} {:>12} {:>12}", input.as_bytes().len(), cell(near), cell(far), cell(added));
    }
    engines.iter().for_each(Engine::shut_down);
    Ok(ExitCode::SUCCESS)
}

fn time_requests(model: &larissa_engine::Model, input: &Tensor, count: usize) -> Result<Vec<Duration>, Box<dyn Error>> {
    let (reply, replies) = mpsc::channel();
    let time = |_| {
        let (reply, start) = (reply.clone(), Instant::now());
        model.submit(Request::new().input("x", input.clone()), move |outcome| _ = reply.send(outcome))?.detach();
        let response = replies.recv()??;
        let elapsed = start.elapsed();
        if response.outputs.get("y") == Some(input) { Ok(elapsed) } else { Err("the echo is wrong".into()) }
    };
    (0..count).map(time).collect()
}

fn median_and_mean(mut times: Vec<Duration>) -> [f64; 2] {
    times.sort_unstable();
    [times[times.len() / 2], times.iter().sum::<Duration>() / times.len() as u32].map(|time| time.as_secs_f64() * 1e6)
}
