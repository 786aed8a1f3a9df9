use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::Arc;

use larissa_backend::{BackendError, Batch, Instance, InstanceContext, Model, Signature, TensorSpec};
use larissa_tensor::TensorMap;
use ort::session::Session;
use ort::value::ValueType;

use crate::datatype::from_onnx;
use crate::ffi::Runner;
use crate::options::Options;

pub(crate) struct OnnxModel {
    session: Arc<Session>,
    options: Options,
    signature: Signature,
}

impl OnnxModel {
    pub(crate) fn new(session: Session, options: Options) -> Result<Self, BackendError> {
        let mut signature = Signature::default();
        for input in session.inputs() {
            signature.inputs.push(describe(input.name(), input.dtype()).ok_or_else(|| {
                let (name, kind) = (input.name(), input.dtype());
                BackendError::internal(format_args!("input {name:?} is a {kind}, which the V2 protocol cannot carry"))
            })?);
        }
        for weight in session.overridable_initializers() {
            signature.inputs.extend(describe(weight.name(), weight.dtype()).map(optional));
        }
        for output in session.outputs() {
            let (name, kind) = (output.name(), output.dtype());
            match describe(name, kind) {
                Some(spec) => signature.outputs.push(spec),
                None => tracing::warn!("output {name:?} is not served: the V2 protocol cannot carry a {kind}"),
            }
        }
        Ok(Self { session: Arc::new(session), options, signature })
    }
}

fn describe(name: &str, kind: &ValueType) -> Option<TensorSpec> {
    match kind {
        // The runtime reports a scalar and a tensor of unknown rank alike, with no dimensions.
        ValueType::Tensor { ty, shape, .. } => {
            Some(TensorSpec::new(name, from_onnx(*ty)?, Some(shape.to_vec()).filter(|shape| !shape.is_empty())))
        }
        ValueType::Optional(inner) => describe(name, inner).map(optional),
        _ => None,
    }
}

fn optional(mut spec: TensorSpec) -> TensorSpec {
    spec.optional = true;
    spec
}

impl Model for OnnxModel {
    fn signature(&self) -> Option<Signature> {
        Some(self.signature.clone())
    }

    fn instance(&self, _: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        let runner = self.options.for_runs().and_then(|options| Runner::new(Arc::clone(&self.session), options));
        let specs = self.signature.inputs.iter().chain(&self.signature.outputs);
        let names = specs.filter_map(|spec| Some((spec.name.clone(), CString::new(&*spec.name).ok()?))).collect();
        Ok(Box::new(OnnxInstance { runner: runner.map_err(BackendError::internal)?, names }))
    }
}

struct OnnxInstance {
    runner: Runner,
    names: HashMap<String, CString>,
}

impl OnnxInstance {
    fn c_name(&self, name: &str) -> Result<&CStr, BackendError> {
        let unknown = || BackendError::invalid_input(format_args!("the graph has no tensor {name:?}"));
        self.names.get(name).map(CString::as_c_str).ok_or_else(unknown)
    }
}

impl Instance for OnnxInstance {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        let inputs = batch.inputs().iter().map(|(name, tensor)| Ok((self.c_name(name)?, tensor)));
        let inputs = inputs.collect::<Result<Vec<_>, BackendError>>()?;
        let wanted = batch.wanted_outputs().iter().map(|name| self.c_name(name)).collect::<Result<Vec<_>, _>>()?;
        let outputs =
            self.runner.run(&inputs, &wanted).map_err(|error| BackendError::internal(error.message().trim()))?;
        Ok(batch.wanted_outputs().iter().cloned().zip(outputs).collect())
    }
}
