//! A conformance test for any backend, in one line: [`check`], or [`Kit`] for its options.
//!
//! It loads the model, runs [made-up inputs](larissa_tensor::Tensor::sample) through it, and checks that:
//!
//! | Check | What must hold |
//! |---|---|
//! | outputs | Each has the config's type and shape, and can be asked for alone |
//! | batching | A row gets the same answer alone as in a batch |
//! | instances | Two instances, running at once on their own threads, agree |
//! | empty tensors | A size of 0 gets an answer or an error, and no panic |
//! | errors | A missing input is an error, a wrong type or rank is no panic, and the instance still works afterwards |
//! | unload | Outputs outlive their model, the model loads again, and a folder with no model is an error |
//!
//! A model that streams is judged by its last response.

mod compare;
mod ports;

use std::path::{Path, PathBuf};

use larissa_config::ModelConfig;
use larissa_tensor::{Concatenation, DataType, Tensor, TensorMap};

use self::compare::same;
use self::ports::Ports;
use crate::error::PANICKED;
use crate::{
    Backend, BackendError, Batch, Device, ErrorKind, Instance, InstanceContext, LoadContext, Model, catch_panic,
};

/// Runs every check with the default options. `config` is the text of a `config.pbtxt`; if the model has a
/// [signature](Model::signature), it need not list the tensors.
pub fn check(backend: &dyn Backend, config: &str, version_folder: impl AsRef<Path>) -> Result<(), Violation> {
    Kit::new(config, version_folder).check(backend)
}

/// A rule that a backend broke.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the {check} check failed: {detail}")]
#[non_exhaustive]
pub struct Violation {
    /// Which check, as the [module's table](self) names it, or `load`.
    pub check: &'static str,
    /// What was expected, and what came.
    pub detail: String,
}

/// The checks, with options.
#[derive(Clone, Debug)]
pub struct Kit {
    config: String,
    version_folder: PathBuf,
    device: Device,
    variable_size: usize,
    tolerance: f64,
    given: TensorMap,
}

/// One loaded model under test.
struct Subject {
    model: Box<dyn Model>,
    ports: Ports,
}

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

impl Kit {
    /// The arguments are those of [`check`].
    pub fn new(config: &str, version_folder: impl AsRef<Path>) -> Self {
        let (config, version_folder) = (config.to_owned(), version_folder.as_ref().to_owned());
        Self { config, version_folder, device: Device::Cpu, variable_size: 5, tolerance: 1e-3, given: TensorMap::new() }
    }

    /// Where the model is loaded. The CPU by default.
    pub fn device(mut self, device: Device) -> Self {
        self.device = device;
        self
    }

    /// The size given to each variable dimension. 5 by default.
    pub fn variable_size(mut self, size: usize) -> Self {
        self.variable_size = size;
        self
    }

    /// Uses this tensor for an input that cannot be made up, such as an encoded image. If the model batches, it is one row.
    pub fn input(mut self, name: &str, tensor: Tensor) -> Self {
        self.given.insert(name, tensor);
        self
    }

    /// How far apart two floats may be, relative to the larger of them or to 1. 0.001 by default.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// Runs every check, and stops at the first that fails.
    pub fn check(&self, backend: &dyn Backend) -> Result<(), Violation> {
        let failed = |check| {
            move |error: Box<dyn std::error::Error + Send + Sync>| Violation { check, detail: error.to_string() }
        };
        let subject = self.load(backend, &self.version_folder).map_err(failed("load"))?;
        let mut instance = subject.instance(0).map_err(failed("load"))?;
        let inputs = subject.ports.sample(self.variable_size, 0).map_err(|error| failed("load")(error.into()))?;
        let case = self.outputs(&subject, &mut *instance, inputs).map_err(failed("outputs"))?;
        self.batching(&subject, &mut *instance).map_err(failed("batching"))?;
        self.empty_tensors(&subject, &mut *instance, &case).map_err(failed("empty tensors"))?;
        self.errors(&subject, &mut *instance, &case).map_err(failed("errors"))?;
        drop(instance);
        self.instances(&subject, &case).map_err(failed("instances"))?;
        drop(subject);
        self.unload(backend, &case).map_err(failed("unload"))
    }

    fn load(&self, backend: &dyn Backend, folder: &Path) -> Outcome<Subject> {
        let config: ModelConfig = self.config.parse()?;
        let context = LoadContext::new(config.clone(), folder).with_device(self.device).with_instances(2);
        let model = catch_panic(|| backend.load(&context))?;
        Ok(Subject { ports: Ports::new(config, model.signature(), self.given.clone())?, model })
    }

    fn outputs(&self, subject: &Subject, instance: &mut dyn Instance, inputs: TensorMap) -> Outcome<Case> {
        let outputs = subject.run(instance, &[&inputs])?;
        for (name, expected) in outputs.iter() {
            let alone = catch_panic(|| instance.run(&Batch::new(inputs.clone(), [name])))?;
            same(name, alone.require(name)?, expected, self.tolerance)?;
        }
        Ok(Case { inputs, outputs })
    }

    fn batching(&self, subject: &Subject, instance: &mut dyn Instance) -> Outcome {
        let count = subject.ports.max_rows().min(3);
        let rows = (1..=count).map(|seed| subject.ports.sample(self.variable_size, seed as u64));
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        if rows.len() < 2 {
            return Ok(());
        }
        let together = subject.run(instance, &rows.iter().collect::<Vec<_>>())?;
        for (index, row) in rows.iter().enumerate() {
            for (name, alone) in subject.run(instance, &[row])?.iter() {
                same(name, &together.require(name)?.split(&vec![1; count])?[index], alone, self.tolerance)?;
            }
        }
        Ok(())
    }

    fn empty_tensors(&self, subject: &Subject, instance: &mut dyn Instance, case: &Case) -> Outcome {
        if let Some(outputs) = survive(instance, &subject.ports.batch(subject.ports.sample(0, 0)?))? {
            subject.ports.check_outputs(&outputs, 1)?;
        }
        self.repeat(subject, instance, case)
    }

    fn errors(&self, subject: &Subject, instance: &mut dyn Instance, case: &Case) -> Outcome {
        let required = subject.ports.has_required_input();
        if survive(instance, &subject.ports.batch(TensorMap::new()))?.is_some() && required {
            return Err("a batch with no inputs got an answer".into());
        }
        for (name, tensor) in case.inputs.iter() {
            let other_type = if tensor.datatype() == DataType::Bytes { DataType::Fp32 } else { DataType::Bytes };
            let other_rank = tensor.clone().reshape([tensor.shape(), &[1, 1]].concat())?;
            for wrong in [Tensor::sample(other_type, tensor.shape(), 0)?, other_rank] {
                let mut inputs = case.inputs.clone();
                inputs.insert(name, wrong);
                survive(instance, &subject.ports.batch(inputs))?;
            }
        }
        self.repeat(subject, instance, case)
    }

    fn instances(&self, subject: &Subject, case: &Case) -> Outcome {
        let work = |index| {
            let mut instance = subject.instance(index)?;
            (0..4).try_for_each(|_| self.repeat(subject, &mut *instance, case))
        };
        std::thread::scope(|scope| {
            let other = scope.spawn(|| work(1));
            work(0).and(other.join().map_err(|_| PANICKED)?)
        })
    }

    /// The model that gave `case` has been dropped by now.
    fn unload(&self, backend: &dyn Backend, case: &Case) -> Outcome {
        let subject = self.load(backend, &self.version_folder)?;
        self.repeat(&subject, &mut *subject.instance(0)?, case)?;
        match self.load(backend, &self.version_folder.join("absent")) {
            Err(error) if error.to_string().starts_with(PANICKED) => Err(error),
            Ok(_) if backend.default_file().is_some() => Err("a folder that does not exist was loaded".into()),
            _ => Ok(()),
        }
    }

    fn repeat(&self, subject: &Subject, instance: &mut dyn Instance, case: &Case) -> Outcome {
        let again = subject.run(instance, &[&case.inputs])?;
        case.outputs.iter().try_for_each(|(name, first)| Ok(same(name, again.require(name)?, first, self.tolerance)?))
    }
}

/// Inputs, and the answer that they got the first time.
struct Case {
    inputs: TensorMap,
    outputs: TensorMap,
}

impl Subject {
    fn instance(&self, index: usize) -> Outcome<Box<dyn Instance>> {
        Ok(catch_panic(|| self.model.instance(&InstanceContext::new(self.ports.config().clone(), index)))?)
    }

    /// Runs requests of one row each as a batch, and keeps the outputs that the config lists.
    fn run(&self, instance: &mut dyn Instance, requests: &[&TensorMap]) -> Outcome<TensorMap> {
        let join = |name| Concatenation::new(requests.iter().filter_map(|request| request.get(name).cloned()));
        let names = requests.iter().take(1).flat_map(|request| request.iter().map(|(name, _)| name));
        let batch = self.ports.batch(names.map(|name| Ok((name, join(name)?))).collect::<Outcome<Vec<_>>>()?);
        Ok(self.ports.check_outputs(&catch_panic(|| instance.run(&batch))?, requests.len())?)
    }
}

/// Runs a batch that may be refused, but must not bring the backend down.
fn survive(instance: &mut dyn Instance, batch: &Batch) -> Result<Option<TensorMap>, BackendError> {
    match catch_panic(|| instance.run(batch)) {
        Err(error) if error.kind() == ErrorKind::Crashed || error.to_string().starts_with(PANICKED) => Err(error),
        outcome => Ok(outcome.ok()),
    }
}
