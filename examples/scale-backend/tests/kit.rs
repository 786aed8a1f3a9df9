//! The conformance kit, in process and through the worker.

use larissa_backend::kit;
use larissa_worker::WorkerBackend;

const CONFIG: &str = include_str!("../models/triple/config.pbtxt");

#[test]
fn in_process() {
    kit::check(&scale_backend::ScaleBackend, CONFIG, "models/triple/1").unwrap();
}

#[test]
fn as_a_worker() {
    kit::check(&WorkerBackend::new("scale", env!("CARGO_BIN_EXE_larissa-backend-scale")), CONFIG, "models/triple/1")
        .unwrap();
}
