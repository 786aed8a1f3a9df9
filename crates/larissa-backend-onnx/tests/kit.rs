//! The conformance kit on the real runtime, which is fetched if it is not there yet.

use larissa_backend::Device;
use larissa_backend::kit::{self, Kit};
use larissa_backend_onnx::OnnxBackend;

const CONFIG: &str = "max_batch_size: 4";
const IRIS: &str = "../../examples/models/iris/1";

#[test]
fn on_the_cpu_directly_and_through_io_binding() {
    for bind in [false, true] {
        kit::check(&OnnxBackend::new().bind_on_cpu(bind), CONFIG, IRIS).unwrap();
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU, and `larissa install onnx-cuda`"]
fn on_a_gpu() {
    Kit::new(CONFIG, IRIS).device(Device::Cuda(0)).check(&OnnxBackend::new()).unwrap();
}
