//! Placement and metrics on a real GPU, with no runtime but the driver. `cargo xtask test --gpu` runs this.

use std::sync::mpsc;

use larissa_backend::{Backend, BackendError, Batch, Device, Instance, InstanceContext, LoadContext, Model};
use larissa_cuda::{BufferPool, Gpu, Monitor, Stream};
use larissa_engine::{DataType, Engine, ModelFolder, Request, Tensor, TensorMap};
use larissa_http::MetricsService;

/// Echoes through pinned memory, with a stream for each instance.
struct Pinning;

struct OnGpu(Gpu);

struct Echo(BufferPool, Stream);

impl Backend for Pinning {
    fn name(&self) -> &str {
        "pinning"
    }

    fn gpus(&self) -> Result<u32, BackendError> {
        larissa_cuda::device_count().map_err(BackendError::internal)
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        let Device::Cuda(ordinal) = context.device() else { return Err(BackendError::internal("placed on the CPU")) };
        Ok(Box::new(OnGpu(Gpu::open(ordinal).map_err(BackendError::internal)?)))
    }
}

impl Model for OnGpu {
    fn instance(&self, _: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        Ok(Box::new(Echo(BufferPool::pinned(&self.0), self.0.stream().map_err(BackendError::internal)?)))
    }
}

impl Instance for Echo {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        let (_, x) = batch.pieces().next().ok_or_else(|| BackendError::internal("no input"))?;
        let mut buffer = self.0.take(x.byte_count()).map_err(BackendError::internal)?;
        let gathered = x.gather_into(&mut buffer).unwrap_or_default().to_vec();
        self.1.synchronize().map_err(BackendError::internal)?;
        Ok([("y", Tensor::from_bytes(x.datatype(), x.shape(), gathered)?)].into())
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn kind_auto_lands_on_every_gpu_and_each_has_metrics() {
    let folder = tempfile::tempdir().unwrap();
    let config = "backend: 'pinning' instance_group { count: 2 }
        input { name: 'x' data_type: TYPE_FP32 dims: -1 } output { name: 'y' data_type: TYPE_FP32 dims: -1 }";
    std::fs::create_dir(folder.path().join("1")).unwrap();
    std::fs::write(folder.path().join("config.pbtxt"), config).unwrap();
    let engine = Engine::builder().backend(Pinning).build();
    engine.load(&ModelFolder::new("m", folder.path())).unwrap();

    let (model, count) = (engine.model("m", None).unwrap(), larissa_cuda::device_count().unwrap());
    assert_eq!(model.devices(), (0..count).map(Device::Cuda).collect::<Vec<_>>());
    let (x, (reply, replies)) = (Tensor::sample(DataType::Fp32, [100_000], 0).unwrap(), mpsc::channel());
    let _submission = model.submit(Request::new().input("x", x.clone()), move |outcome| reply.send(outcome).unwrap());
    assert_eq!(replies.recv().unwrap().unwrap().outputs.get("y"), Some(&x));

    let text = MetricsService::new(engine.clone()).gpus(Monitor::open().unwrap()).render();
    assert_eq!(text.matches("nv_gpu_memory_used_bytes{gpu_uuid=\"GPU-").count(), count as usize, "{text}");
    engine.shut_down();
}
