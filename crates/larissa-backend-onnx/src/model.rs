use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use larissa_backend::{BackendError, Batch, ErrorKind, Instance, InstanceContext, Model, Need, Signature, TensorSpec};
use larissa_cuda::BufferPool;
use larissa_tensor::TensorMap;
use ort::value::ValueType;

use crate::datatype::from_onnx;
use crate::ffi::Runner;
use crate::session::{Loaded, Recipe};
use crate::steady::is_steady;

pub(crate) struct OnnxModel {
    recipe: Recipe,
    /// The session that the signature was read from. It stays for every instance on the CPU, and goes to the first on
    /// a GPU.
    first: Mutex<Option<Arc<Loaded>>>,
    staging: Option<BufferPool>,
    signature: Signature,
    gpu_is_lost: Arc<AtomicBool>,
}

impl OnnxModel {
    pub(crate) fn new(recipe: Recipe) -> Result<Self, BackendError> {
        let loaded = recipe.load()?;
        let session = &loaded.session;
        let mut signature = Signature::default();
        for input in session.inputs() {
            signature.inputs.push(describe(input.name(), input.dtype()).ok_or_else(|| {
                let (name, kind) = (input.name(), input.dtype());
                BackendError::internal(format_args!("input {name:?} is a {kind}, which the V2 protocol cannot carry"))
            })?);
        }
        for weight in session.overridable_initializers() {
            signature.inputs.extend(describe(weight.name(), weight.dtype()).map(|spec| spec.with_need(Need::Unlisted)));
        }
        for output in session.outputs() {
            let (name, kind) = (output.name(), output.dtype());
            match describe(name, kind) {
                Some(spec) => signature.outputs.push(spec),
                None => tracing::warn!("output {name:?} is not served: the V2 protocol cannot carry a {kind}"),
            }
        }
        let first = Mutex::new(Some(Arc::new(loaded)));
        Ok(Self { staging: recipe.staging(), recipe, first, signature, gpu_is_lost: Arc::default() })
    }
}

fn describe(name: &str, kind: &ValueType) -> Option<TensorSpec> {
    match kind {
        // The runtime reports a scalar and a tensor of unknown rank alike, with no dimensions.
        ValueType::Tensor { ty, shape, .. } => {
            Some(TensorSpec::new(name, from_onnx(*ty)?, Some(shape.to_vec()).filter(|shape| !shape.is_empty())))
        }
        ValueType::Optional(inner) => describe(name, inner).map(|spec| spec.with_need(Need::Optional)),
        _ => None,
    }
}

impl Model for OnnxModel {
    fn signature(&self) -> Option<Signature> {
        Some(self.signature.clone())
    }

    fn is_ready(&self) -> bool {
        !self.gpu_is_lost.load(Ordering::Relaxed)
    }

    fn instance(&self, _: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        Ok(Box::new(self.new_instance()?))
    }

    fn portable_instance(&self, _: &InstanceContext) -> Option<Box<dyn Instance + Send>> {
        let suits = self.recipe.shares_session() && self.staging.is_none() && is_steady(&self.recipe.file);
        Some(Box::new(suits.then(|| self.new_instance().ok()).flatten()?))
    }
}

impl OnnxModel {
    fn new_instance(&self) -> Result<OnnxInstance, BackendError> {
        let mut first = self.first.lock().unwrap_or_else(PoisonError::into_inner);
        let existing = if self.recipe.shares_session() { first.clone() } else { first.take() };
        drop(first);
        let loaded = existing.map_or_else(|| self.recipe.load().map(Arc::new), Ok)?;
        let runner = self.recipe.options.for_runs().and_then(|options| Runner::new(loaded, options));
        let specs = self.signature.inputs.iter().chain(&self.signature.outputs);
        let names = specs.filter_map(|spec| Some((spec.name.clone(), CString::new(&*spec.name).ok()?))).collect();
        Ok(OnnxInstance {
            runner: runner.map_err(BackendError::internal)?,
            staging: self.staging.clone(),
            names,
            gpu_is_lost: Arc::clone(&self.gpu_is_lost),
        })
    }
}

struct OnnxInstance {
    runner: Runner,
    /// Present where runs go through I/O binding.
    staging: Option<BufferPool>,
    names: HashMap<String, CString>,
    gpu_is_lost: Arc<AtomicBool>,
}

impl OnnxInstance {
    fn c_name(&self, name: &str) -> Result<&CStr, BackendError> {
        let unknown = || BackendError::invalid_input(format_args!("the graph has no tensor {name:?}"));
        self.names.get(name).map(CString::as_c_str).ok_or_else(unknown)
    }

    /// A fault in a kernel leaves the GPU unusable to this process, which shows as a stream that cannot be waited for.
    fn explain(&self, error: &ort::Error) -> BackendError {
        let message = error.message().trim();
        if self.runner.stream().is_none_or(|stream| stream.synchronize().is_ok()) {
            return BackendError::internal(message);
        }
        self.gpu_is_lost.store(true, Ordering::Relaxed);
        BackendError::new(ErrorKind::Crashed, format_args!("the GPU is lost until this process restarts: {message}"))
    }
}

impl Instance for OnnxInstance {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        let names = batch.pieces().map(|(name, _)| self.c_name(name)).collect::<Result<Vec<_>, _>>()?;
        let wanted = batch.wanted_outputs().iter().map(|name| self.c_name(name)).collect::<Result<Vec<_>, _>>()?;
        let outputs = match &self.staging {
            None => self.runner.run(&names, batch.inputs().iter().map(|(_, tensor)| tensor), &wanted),
            Some(pool) => self.runner.run_bound(&names, batch.pieces().map(|(_, pieces)| pieces), &wanted, pool),
        };
        let outputs = outputs.map_err(|error| self.explain(&error))?;
        Ok(batch.wanted_outputs().iter().cloned().zip(outputs).collect())
    }

    fn gathers_inputs(&self) -> bool {
        self.staging.is_some()
    }
}
