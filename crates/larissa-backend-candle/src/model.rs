//! Runs a network, within the CPU budget.

use std::sync::Arc;

use larissa_backend::config::Problem;
use larissa_backend::tensor::TensorMap;
use larissa_backend::{
    BackendError, Batch, Device, ErrorKind, Instance, InstanceContext, LoadContext, Model, Signature,
};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Inputs, Network, Result, convert};

const THREADS_PARAMETER: &str = "intra_op_thread_count";
const MAX_THREADS: usize = 1024;

#[derive(Clone)]
pub(crate) struct CandleModel {
    network: Arc<dyn Network>,
    device: candle_core::Device,
    threads_per_instance: usize,
}

impl CandleModel {
    pub(crate) fn new(network: Arc<dyn Network>, device: candle_core::Device, context: &LoadContext) -> Result<Self> {
        let threads_per_instance = match context.parameter(THREADS_PARAMETER)?.unwrap_or(0) {
            0 if context.device() == Device::Cpu => (context.cpus() / context.instances()).max(1),
            0 => 1,
            threads @ ..=MAX_THREADS => threads,
            threads => {
                let message = format!("{THREADS_PARAMETER} may be up to {MAX_THREADS}, but is {threads}");
                let problem = Problem::new(format!("parameters[{THREADS_PARAMETER:?}]"), message);
                return Err(BackendError::from(problem).into());
            }
        };
        Ok(Self { network, device, threads_per_instance })
    }
}

impl Model for CandleModel {
    fn signature(&self) -> Option<Signature> {
        self.network.signature()
    }

    fn instance(&self, context: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        let threads = self.threads_per_instance;
        let pool = ThreadPoolBuilder::new().num_threads(threads).thread_name(|index| format!("candle-{index}")).build();
        let pool =
            pool.map_err(|error| BackendError::internal(format_args!("cannot start {threads} threads: {error}")))?;
        Ok(Box::new(CandleInstance { model: self.clone(), context: context.clone(), pool }))
    }
}

struct CandleInstance {
    model: CandleModel,
    context: InstanceContext,
    /// Not shared: a rayon thread that waits takes up other work, so a small batch would wait out another's large one.
    pool: ThreadPool,
}

impl CandleInstance {
    fn forward(&self, batch: &Batch) -> Result<TensorMap> {
        let outputs = self.model.network.forward(&Inputs { batch, device: &self.model.device })?;
        let wanted = batch.wanted_outputs().iter().filter_map(|name| Some((&**name, outputs.get(name)?)));
        let declared = |name| self.context.config().output.iter().find(|output| output.name == name)?.data_type;
        wanted.map(|(name, tensor)| Ok((name, convert::from_candle(name, tensor, declared(name))?))).collect()
    }
}

impl Instance for CandleInstance {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        self.pool.install(|| self.forward(batch)).map_err(|error| match self.model.device.synchronize() {
            Ok(()) => error.into(),
            // A fault in a kernel leaves the GPU unusable to this process.
            Err(_) => BackendError::new(
                ErrorKind::Crashed,
                format_args!("the GPU is lost until this process restarts: {error}"),
            ),
        })
    }
}
