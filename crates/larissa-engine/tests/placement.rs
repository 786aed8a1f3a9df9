//! Which devices a config's instances land on, with a backend that says it has two GPUs or none.
#![allow(clippy::unwrap_used)]

mod support;

use std::sync::{Arc, Mutex};

use larissa_backend::{Backend, BackendError, LoadContext, Model};
use larissa_engine::Device::{Cpu, Cuda};
use larissa_engine::{Device, Engine};
use support::{Bench, Closure, VECTORS, echo};

type Loads = Vec<(Device, usize)>;

struct Rig {
    gpus: Option<u32>,
    loads: Arc<Mutex<Loads>>,
}

impl Backend for Rig {
    fn name(&self) -> &str {
        "rig"
    }

    fn gpus(&self) -> Result<u32, BackendError> {
        self.gpus.ok_or_else(|| BackendError::internal("there is no driver"))
    }

    fn default_instances(&self, _: usize) -> usize {
        3
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        self.loads.lock().unwrap().push((context.device(), context.instances()));
        Ok(Box::new(Closure::new(echo)))
    }
}

fn place(gpus: Option<u32>, forced: Option<Device>, groups: &str) -> Result<Loads, String> {
    let loads = Arc::default();
    let mut bench = Bench::new(Closure::new(echo));
    bench.engine = Engine::builder().backend(Rig { gpus, loads: Arc::clone(&loads) }).device(forced).build();
    let model =
        bench.load(&format!("{VECTORS} backend: 'rig' instance_group [{groups}]")).map_err(|e| e.to_string())?;
    let loads = loads.lock().unwrap().clone();
    assert!(model.devices().iter().eq(loads.iter().map(|(device, _)| device)));
    Ok(loads)
}

#[test]
fn a_model_loads_once_on_each_device_that_its_groups_name() {
    let cases: [(&str, &[_]); 6] = [
        ("", &[(Cuda(0), 1), (Cuda(1), 1)]),
        ("{ count: 2 }", &[(Cuda(0), 2), (Cuda(1), 2)]),
        ("{ kind: KIND_GPU gpus: 1 count: 4 }", &[(Cuda(1), 4)]),
        ("{ kind: KIND_CPU }", &[(Cpu, 3)]),
        ("{ kind: KIND_CPU count: 1 }, { kind: KIND_GPU }, { gpus: 0 }", &[(Cpu, 1), (Cuda(0), 2), (Cuda(1), 1)]),
        ("{ gpus: 0 }, { gpus: 1 passive: true }", &[(Cuda(0), 1)]),
    ];
    for (groups, expected) in cases {
        assert_eq!(place(Some(2), None, groups).unwrap(), expected, "{groups}");
    }
    assert!(place(Some(2), None, "{ gpus: 2 }").unwrap_err().contains("there is no GPU 2; this machine shows 2"));
}

#[test]
fn without_a_gpu_only_kind_auto_takes_the_cpu() {
    assert_eq!(place(None, None, "{ kind: KIND_AUTO }").unwrap(), [(Cpu, 3)]);
    for groups in ["{ kind: KIND_GPU }", "{ gpus: 0 }"] {
        let error = place(None, None, groups).unwrap_err();
        assert!(error.contains("there is no driver") && error.contains("--device cpu"), "{error}");
    }
}

#[test]
fn a_forced_device_overrides_every_group() {
    let groups = "{ kind: KIND_GPU gpus: [0, 5] count: 2 }, { kind: KIND_CPU count: 1 }";
    assert_eq!(place(None, Some(Cpu), groups).unwrap(), [(Cpu, 3)]);
    assert_eq!(place(Some(2), Some(Cuda(1)), groups).unwrap(), [(Cuda(1), 3)]);
}
