//! A worker may answer before the server has finished sending the call. This test program is also the worker.
#![allow(clippy::unwrap_used)]

mod common;

use std::sync::mpsc;
use std::time::Duration;

use common::{Echo, worker_command};
use larissa_engine::{Engine, ModelFolder, Request, Tensor};
use larissa_worker::WorkerBackend;

/// Sending and ending apart makes the server listen on a thread of its own.
const CONFIG: &str = "backend: 'echo' parameters { key: 'streams' value { string_value: 'true' } }
input { name: 'x' data_type: TYPE_INT32 dims: 1 }
output { name: 'y' data_type: TYPE_INT32 dims: 1 }";

#[test]
#[ignore = "this is the worker that the other test starts"]
fn worker() {
    larissa_worker::serve(Echo::default());
}

#[test]
fn no_answer_is_too_early() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("1")).unwrap();
    std::fs::write(folder.path().join("config.pbtxt"), CONFIG).unwrap();
    let backend = WorkerBackend::with_command("echo", || Ok(worker_command("worker")));
    let engine = Engine::builder().backend(backend).build();
    engine.load(&ModelFolder::new("echo", folder.path())).unwrap();
    let model = engine.model("echo", None).unwrap();
    for value in 0..3000 {
        let (x, (reply, replies)) = (Tensor::from_vec([1], vec![value]).unwrap(), mpsc::channel());
        model.submit(Request::new().input("x", x.clone()), move |outcome| _ = reply.send(outcome)).unwrap().detach();
        let response = replies.recv_timeout(Duration::from_secs(20)).unwrap().unwrap();
        assert_eq!(response.outputs.get("y"), Some(&x));
    }
}
