//! An engine whose one backend is a closure, on a real model folder.
#![allow(dead_code, clippy::unwrap_used)]

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use larissa_backend::{Backend, BackendError, Batch, Instance, InstanceContext, LoadContext, Signature};
use larissa_engine::{Engine, Error, LoadError, Model, ModelFolder, Request, Response, Tensor, TensorMap};
use tempfile::TempDir;

pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// `x` in and `y` out, each a batch of INT32 vectors.
pub(crate) const VECTORS: &str = "max_batch_size: 4
input { name: 'x' data_type: TYPE_INT32 dims: -1 }
output { name: 'y' data_type: TYPE_INT32 dims: -1 }
";

type Run = dyn Fn(&Batch) -> Result<TensorMap, BackendError> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Closure {
    name: &'static str,
    make: Arc<dyn Fn() -> Box<dyn Instance> + Send + Sync>,
    pub(crate) signature: Option<Signature>,
}

impl Closure {
    pub(crate) fn new(run: impl Fn(&Batch) -> Result<TensorMap, BackendError> + Send + Sync + 'static) -> Self {
        let run: Arc<Run> = Arc::new(run);
        Self::of_instances(move || Box::new(Running(Arc::clone(&run))))
    }

    /// For instances that do more than run batches, as those of `per_call` do.
    pub(crate) fn of_instances(make: impl Fn() -> Box<dyn Instance> + Send + Sync + 'static) -> Self {
        Self { name: "closure", make: Arc::new(make), signature: None }
    }

    pub(crate) fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }
}

impl Backend for Closure {
    fn name(&self) -> &str {
        self.name
    }

    fn default_file(&self) -> Option<&str> {
        Some("model.closure")
    }

    fn load(&self, _: &LoadContext) -> Result<Box<dyn larissa_backend::Model>, BackendError> {
        Ok(Box::new(self.clone()))
    }
}

impl larissa_backend::Model for Closure {
    fn signature(&self) -> Option<Signature> {
        self.signature.clone()
    }

    fn instance(&self, _: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        Ok((self.make)())
    }
}

struct Running(Arc<Run>);

impl Instance for Running {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        (self.0)(batch)
    }
}

pub(crate) struct Bench {
    pub(crate) engine: Engine,
    folder: TempDir,
}

impl Bench {
    pub(crate) fn new(backend: Closure) -> Self {
        Self { engine: Engine::builder().backend(backend).build(), folder: TempDir::new().unwrap() }
            .with("1/model.closure", "")
    }

    pub(crate) fn with(self, file: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.folder.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    pub(crate) fn load(&self, config: &str) -> Result<Model, LoadError> {
        std::fs::write(self.folder.path().join("config.pbtxt"), config).unwrap();
        self.engine.load(&ModelFolder::new("m", self.folder.path()))?;
        Ok(self.engine.model("m", None).unwrap())
    }
}

pub(crate) fn serve(config: &str, backend: Closure) -> Model {
    Bench::new(backend).load(config).unwrap_or_else(|error| panic!("{error}"))
}

pub(crate) fn echo(batch: &Batch) -> Result<TensorMap, BackendError> {
    Ok([("y", batch.input("x")?.clone())].into())
}

/// A backend that echoes, and reports every batch that it is given.
pub(crate) fn recording() -> (Closure, Receiver<TensorMap>) {
    let (record, seen) = channel();
    let run = move |batch: &Batch| {
        _ = record.send(batch.inputs().clone());
        echo(batch)
    };
    (Closure::new(run), seen)
}

/// A backend that reports each batch's `x`, with a sender whose drop lets that batch finish.
pub(crate) fn gated() -> (Closure, Gate) {
    let (started, runs) = channel();
    let run = move |batch: &Batch| {
        let (release, released) = channel();
        _ = started.send((batch.input("x")?.as_slice::<i32>()?.to_vec(), release));
        _ = released.recv_timeout(PATIENCE);
        echo(batch)
    };
    (Closure::new(run), Gate(Mutex::new(runs)))
}

pub(crate) struct Gate(Mutex<Receiver<(Vec<i32>, Sender<()>)>>);

impl Gate {
    pub(crate) fn next_run(&self) -> (Vec<i32>, Sender<()>) {
        self.0.lock().unwrap().recv_timeout(PATIENCE).unwrap()
    }
}

pub(crate) fn ints(shape: &[usize], values: &[i32]) -> Tensor {
    Tensor::from_vec(shape, values.to_vec()).unwrap()
}

pub(crate) fn row(values: &[i32]) -> Request {
    Request::new().input("x", ints(&[1, values.len()], values))
}

pub(crate) fn y(outcome: Result<Response, Error>) -> Vec<i32> {
    outcome.unwrap().outputs.require("y").unwrap().as_slice().unwrap().to_vec()
}

pub(crate) fn add(engine: &Engine, name: &str, config: &str) -> Result<Model, LoadError> {
    engine.load(&ModelFolder::from_files(name, [("config.pbtxt", config), ("1/.keep", "")]).unwrap())?;
    Ok(engine.model(name, None).unwrap())
}

/// An ensemble from `x` to these outputs. Each step is a model, the tensor for its `x`, and the tensor for its `y`.
pub(crate) fn ensemble(outputs: &[&str], steps: &[(&str, &str, &str)]) -> String {
    let output = |name| format!("output {{ name: '{name}' data_type: TYPE_INT32 dims: -1 }} ");
    let step = |(model, x, y): &(_, _, _)| {
        let maps = format!("input_map {{ key: 'x' value: '{x}' }} output_map {{ key: 'y' value: '{y}' }}");
        format!("\nstep {{ model_name: '{model}' model_version: -1 {maps} }}")
    };
    let (outputs, steps): (String, String) = (outputs.iter().map(output).collect(), steps.iter().map(step).collect());
    format!(
        "max_batch_size: 4 input {{ name: 'x' data_type: TYPE_INT32 dims: -1 }} {outputs} ensemble_scheduling {{ {steps} }}"
    )
}

pub(crate) fn eventually(condition: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}
