//! Real worker processes that crash, hang and lie, behind a real engine. This test program is also the worker.
#![allow(clippy::unwrap_used)]

mod common;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use larissa_backend::config::Problem;
use larissa_backend::{
    Backend, BackendError, Batch, Instance, InstanceContext, LoadContext, Model, Need, Signature, TensorSpec,
};
use larissa_engine::{DataType, Engine, ErrorKind, LoadError, ModelFolder, ModelState, Request, Tensor, TensorMap};
use larissa_worker::WorkerBackend;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use tempfile::TempDir;

/// What the first element of `x` makes the worker do. Any other value gets the worker's process id.
const ABORT: i32 = -1;
const EXIT: i32 = -2;
const HANG: i32 = -3;
const PANIC: i32 = -4;
const REFUSE: i32 = -5;
const GIVE_UP: i32 = -6;

#[derive(Clone)]
struct Stuntman;

impl Backend for Stuntman {
    fn name(&self) -> &str {
        "stunt"
    }

    fn gpus(&self) -> Result<u32, BackendError> {
        Err(BackendError::internal("it has no taste for them"))
    }

    fn load(&self, context: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        if context.parameter("abort")? == Some(true) {
            std::process::abort();
        }
        let gate = context.version_folder().join("gate");
        wait_until(|| !gate.exists());
        if context.version_folder().join("broken").exists() {
            return Err(Problem::new("backend", "the files are broken").with_help("mend them").into());
        }
        Ok(Box::new(Self))
    }
}

impl Model for Stuntman {
    fn signature(&self) -> Option<Signature> {
        let spec = |name| TensorSpec::new(name, DataType::Int32, vec![-1, 1]);
        Some(Signature::new([spec("x"), spec("spare").with_need(Need::Optional)], [spec("pid")]))
    }

    fn instance(&self, _: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        Ok(Box::new(Self))
    }
}

impl Instance for Stuntman {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        let x = batch.input("x")?;
        match x.as_slice::<i32>()?[0] {
            ABORT => std::process::abort(),
            EXIT => std::process::exit(0),
            HANG => loop {
                std::thread::park();
            },
            PANIC => panic!("on purpose"),
            GIVE_UP => Err(BackendError::new(larissa_backend::ErrorKind::Crashed, "the device is lost")),
            REFUSE => Err(BackendError::invalid_input("not that one")),
            _ => Ok([("pid", Tensor::from_vec(x.shape(), vec![std::process::id() as i32; x.len()])?)].into()),
        }
    }
}

#[test]
#[ignore = "this is the worker that the other tests start"]
fn worker() {
    larissa_worker::serve(Stuntman);
}

fn stunt_worker() -> WorkerBackend {
    WorkerBackend::with_command("stunt", || Ok(common::worker_command("worker")))
}

fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out");
        std::thread::sleep(Duration::from_millis(2));
    }
}

struct Served {
    engine: Engine,
    folder: TempDir,
}

impl Served {
    fn load(backend: WorkerBackend, config: &str) -> Result<Self, LoadError> {
        let (engine, folder) = (Engine::builder().backend(backend).build(), TempDir::new().unwrap());
        std::fs::create_dir(folder.path().join("1")).unwrap();
        std::fs::write(folder.path().join("config.pbtxt"), format!("backend: 'stunt'\n{config}")).unwrap();
        engine.load(&ModelFolder::new("m", folder.path())).map(|()| Self { engine, folder })
    }

    fn file(&self, name: &str) -> impl AsRef<Path> + use<> {
        self.folder.path().join("1").join(name)
    }

    fn send(&self, value: i32) -> impl Future<Output = Result<Pid, larissa_engine::Error>> + use<> {
        let request = Request::new().input("x", Tensor::from_vec([1, 1], vec![value]).unwrap());
        let answer = self.engine.model("m", None).unwrap().infer(request);
        async { Ok(Pid::from_raw(answer.await?.outputs.require("pid").unwrap().as_slice().unwrap()[0]).unwrap()) }
    }
}

#[tokio::test]
async fn a_worker_that_dies_hangs_or_gives_up_fails_one_request_and_is_replaced() {
    let served = Served::load(stunt_worker().timeout(Duration::from_secs(2)), "").unwrap();
    for (stunt, expected) in [
        (ABORT, "SIGABRT"),
        (EXIT, "died (exit status: 0)"),
        (HANG, "did not answer in time"),
        (GIVE_UP, "the device is lost"),
    ] {
        let before = served.send(0).await.unwrap();
        let error = served.send(stunt).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Internal && error.to_string().contains(expected), "{error}");
        assert!(test_kill_process(before).is_err(), "the old worker is still there");
        assert_ne!(served.send(0).await.unwrap(), before);
    }
}

#[tokio::test]
async fn errors_and_panics_keep_their_kind_and_their_worker() {
    let served = Served::load(stunt_worker(), "").unwrap();
    let before = served.send(0).await.unwrap();
    assert_eq!(served.send(REFUSE).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(served.send(PANIC).await.unwrap_err().to_string(), "model \"m\": the backend panicked: on purpose");
    for signal in [Signal::TERM, Signal::INT] {
        kill_process(before, signal).unwrap();
    }
    assert_eq!(served.send(0).await.unwrap(), before);
    assert!(served.engine.model("m", None).unwrap().config().input[1].optional);
}

#[tokio::test]
async fn a_batch_that_crashed_is_not_run_again() {
    let served =
        Served::load(stunt_worker(), "max_batch_size: 2 dynamic_batching { max_queue_delay_microseconds: 3600000000 }");
    let served = served.unwrap();
    for answer in [served.send(ABORT), served.send(0)] {
        assert!(answer.await.unwrap_err().to_string().contains("SIGABRT"));
    }
}

#[tokio::test]
async fn requests_wait_through_a_restart_while_the_model_is_not_ready() {
    let served = Served::load(stunt_worker(), "").unwrap();
    let before = served.send(0).await.unwrap();
    std::fs::write(served.file("gate"), "").unwrap();
    kill_process(before, Signal::KILL).unwrap();
    wait_until(|| served.engine.statuses()[0].state == ModelState::Recovering);
    let waiting = served.send(0);
    assert!(!served.engine.all_models_ready());
    std::fs::remove_file(served.file("gate")).unwrap();
    assert_ne!(waiting.await.unwrap(), before);
    assert!(served.engine.all_models_ready());
}

#[tokio::test]
async fn a_restart_that_fails_is_reported_and_tried_again() {
    let served = Served::load(stunt_worker(), "").unwrap();
    std::fs::write(served.file("broken"), "").unwrap();
    served.send(ABORT).await.unwrap_err();
    let error = served.send(0).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Unavailable && error.to_string().ends_with("the files are broken"), "{error}");
    std::fs::remove_file(served.file("broken")).unwrap();
    wait_until(|| served.engine.all_models_ready());
    served.send(0).await.unwrap();
}

#[tokio::test]
async fn unloading_ends_the_worker() {
    let served = Served::load(stunt_worker(), "instance_group { count: 3 }").unwrap();
    let worker = served.send(0).await.unwrap();
    served.engine.shut_down();
    assert!(test_kill_process(worker).is_err());
}

#[test]
fn loads_that_fail_say_why() {
    let script = |script: &'static str| {
        WorkerBackend::with_command("stunt", move || {
            let mut command = Command::new("sh");
            command.args(["-c", script]);
            Ok(command)
        })
    };
    let future = r#"printf '\036\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0{"larissa_worker_protocol":99}' >&0; sleep 60"#;
    let cases = [
        (stunt_worker(), "parameters { key: 'abort' value { string_value: 'true' } }", "died (signal: 6 (SIGABRT)"),
        (stunt_worker(), "parameters { key: 'abort' value { string_value: '?' } }", "config.pbtxt:2:12: parameter"),
        (stunt_worker(), "instance_group { kind: KIND_GPU }", "but it has no taste for them"),
        (WorkerBackend::new("stunt", "/no/such/program"), "", "cannot start /no/such/program"),
        (script("exit 127"), "", "died (exit status: 127)"),
        (script("echo 'this is no worker at all' >&0; sleep 60"), "", "what it sent is not a frame"),
        (script(future), "", "it speaks worker protocol 99, and this server speaks 1"),
    ];
    for (backend, config, expected) in cases {
        let error = Served::load(backend, config).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_sequence_does_not_outlive_its_worker() {
    let config = "max_batch_size: 1 sequence_batching { max_sequence_idle_microseconds: 60000000 }";
    let served = Served::load(stunt_worker(), config).unwrap();
    let model = served.engine.model("m", None).unwrap();
    let send = |value, starts| {
        let request = Request::new().input("x", Tensor::from_vec([1, 1], vec![value]).unwrap());
        model.infer(request.sequence(larissa_engine::SequenceStep::new(1).starting(starts)))
    };
    send(0, true).await.unwrap();
    send(EXIT, false).await.unwrap_err();
    assert!(send(0, false).await.unwrap_err().to_string().contains("lost when its worker restarted"));
    send(0, true).await.unwrap();
    send(0, false).await.unwrap();
}
