//! Version 1 of the worker protocol, written out with none of the crate's own wire code.
//!
//! Released workers speak exactly this, so a change that needs these frames edited breaks them.
#![allow(clippy::unwrap_used)]

mod common;

use std::io::{IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use common::{Echo, worker_command};
use larissa_backend::config::ModelConfig;
use larissa_backend::tensor::{Tensor, TensorMap};
use larissa_backend::{Backend, Batch, Call, Cancellation, InstanceContext, LoadContext, Responder};
use larissa_worker::WorkerBackend;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Server,
    Worker,
}

/// Who sends a frame, on which socket, its JSON and its payload. Socket 0 is for control.
fn conversation() -> Vec<(Side, usize, Value, &'static [u8])> {
    use Side::{Server, Worker};
    let seven = &[7, 0, 0, 0][..];
    let with = |body: Value, name| json!({"body": body, "tensors": [[name, "INT32", [1], 0, 4]]});
    let bare = |body: Value| json!({"body": body, "tensors": []});
    let load = json!({
        "config": {"name": "m"}, "version": "1", "version_folder": "/m/1", "model_folder": "/m",
        "auto_completes": true, "gpu": null, "cpus": 3, "instances": 2, "triton_config": "",
    });
    let streams = json!({"name": "m", "parameters": {"streams": {"string_value": "true"}}});
    let loaded = json!({"signature": null, "honoured": ["parameters[\"takes_any\"]"], "config": null});
    let answer = |tensors: Value, more| json!({"answers": [{"call": 1, "tensors": tensors, "more": more}]});
    vec![
        (Server, 0, json!({"larissa_worker_protocol": 1}), &[]),
        (Worker, 0, json!({"larissa_worker_protocol": 1, "wants_line": false}), &[]),
        (Server, 0, json!({"load": load}), &[]),
        (Worker, 0, json!({"Ok": loaded}), &[]),
        (Server, 0, json!({"start_instance": {"config": {"name": "m"}, "index": 0}}), &[]),
        (Worker, 1, bare(json!({"Ok": {"takes_calls": false}})), &[]),
        (Server, 1, with(json!({"wanted": ["y"]}), "x"), seven),
        (Worker, 1, with(json!({"Ok": null}), "y"), seven),
        (Server, 1, with(json!({"wanted": ["y"]}), "other"), seven),
        (Worker, 1, bare(json!({"Err": {"kind": "", "message": "", "field": null, "help": null}})), &[]),
        (Server, 0, json!({"start_instance": {"config": streams, "index": 1}}), &[]),
        (Worker, 2, bare(json!({"Ok": {"takes_calls": true}})), &[]),
        (Server, 2, with(json!([{"call": 1, "tensors": 1, "wanted": ["y"]}]), "x"), seven),
        (Worker, 2, with(answer(json!(1), true), "y"), seven),
        (Worker, 2, bare(answer(Value::Null, false)), &[]),
        (Worker, 2, bare(json!({"answers": [], "free": true})), &[]),
        (Server, 0, json!({"read": [1, 1]}), &[]),
    ]
}

/// Whether it says all that is expected, and perhaps more. An empty string stands for any.
fn covers(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => expected.iter().all(|(name, expected)| {
            let is_later = |found: &Value| name == "larissa_worker_protocol" && found.as_u64() > expected.as_u64();
            found.get(name).is_some_and(|found| covers(found, expected) || is_later(found))
        }),
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| covers(a, b))
        }
        (Value::String(_), Value::String(expected)) if expected.is_empty() => true,
        _ => found == expected,
    }
}

fn send(socket: &UnixStream, message: &Value, payload: &[u8], descriptor: Option<UnixStream>) {
    let mut text = message.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(8), b' ');
    let lengths = [text.len(), payload.len()].map(|length| (length as u64).to_le_bytes());
    let frame = [lengths.as_flattened(), &text, payload].concat();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let descriptor = descriptor.as_ref().map(AsFd::as_fd);
    let mut control = SendAncillaryBuffer::new(&mut space);
    if descriptor.is_some() {
        control.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
    }
    assert_eq!(sendmsg(socket, &[IoSlice::new(&frame)], &mut control, SendFlags::empty()), Ok(frame.len()));
}

fn receive(mut socket: &UnixStream) -> (Value, Vec<u8>, Option<OwnedFd>) {
    let (mut prefix, mut space) = ([0; 16], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let read = recvmsg(socket, &mut [IoSliceMut::new(&mut prefix)], &mut control, RecvFlags::WAITALL).unwrap();
    assert_eq!(read.bytes, 16, "the peer has gone");
    let [text, payload] = [0, 1].map(|part| {
        let mut bytes = vec![0; u64::from_le_bytes(prefix.as_chunks().0[part]) as usize];
        socket.read_exact(&mut bytes).map(|()| bytes).unwrap()
    });
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    (serde_json::from_slice(&text).unwrap(), payload, descriptor)
}

/// Sends one side's frames, and checks the other's. Returns what it heard, and the sockets.
fn play(side: Side, control: UnixStream, edit: fn(&mut Value)) -> (Vec<Value>, Vec<UnixStream>) {
    let (mut heard, mut sockets) = (Vec::new(), vec![control]);
    for (speaker, socket, mut message, payload) in conversation() {
        if speaker == side {
            let (ours, theirs) = message.get("start_instance").map(|_| UnixStream::pair().unwrap()).unzip();
            edit(&mut message);
            send(&sockets[socket], &message, payload, theirs);
            sockets.extend(ours);
        } else {
            let (found, found_payload, descriptor) = receive(&sockets[socket]);
            assert!(covers(&found, &message) && found_payload == payload, "expected {message}, found {found}");
            sockets.extend(descriptor.map(UnixStream::from));
            heard.push(found);
        }
    }
    (heard, sockets)
}

#[test]
#[ignore = "this is a worker that another test starts"]
fn worker() {
    larissa_worker::serve(Echo::default());
}

#[test]
#[ignore = "this is a worker that another test starts"]
fn released_worker() {
    let control = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned().unwrap());
    let (_, sockets) = play(Side::Worker, control, |_| {});
    std::fs::write(std::env::var_os("HEARD_ALL").unwrap(), "").unwrap();
    _ = (&sockets[0]).read(&mut [0]);
}

#[test]
fn the_server_runs_a_released_worker() {
    let folder = tempfile::tempdir().unwrap();
    let heard_all = folder.path().join("heard-all");
    let mark = heard_all.clone();
    let backend = WorkerBackend::with_command("echo", move || {
        let mut command = worker_command("released_worker");
        command.env("HEARD_ALL", &mark);
        Ok(command)
    });
    let config = |rest: &str| format!("name: 'm' {rest}").parse::<ModelConfig>().unwrap();
    let context = LoadContext::new(config(""), "/m/1").with_version("1", "/m").with_cpus(3).with_instances(2);
    let (model, seven) = (backend.load(&context).unwrap(), Tensor::from_vec([1], vec![7]).unwrap());

    let mut merged = model.instance(&InstanceContext::new(config(""), 0)).unwrap();
    assert_eq!(merged.run(&Batch::new([("x", seven.clone())], ["y"])).unwrap().get("y"), Some(&seven));
    assert_eq!(merged.run(&Batch::new([("other", seven.clone())], ["y"])).unwrap_err().to_string(), "");

    let streams = config("parameters { key: 'streams' value { string_value: 'true' } }");
    let (sender, outcomes) = mpsc::channel();
    let responder = Responder::new(&Cancellation::default(), move |delivery| _ = sender.send(delivery.outcome));
    let call = Call::new(TensorMap::from([("x", seven.clone())]), vec!["y".into()], responder);
    model.instance(&InstanceContext::new(streams, 1)).unwrap().answer(vec![call]);
    let outputs: Vec<_> = outcomes.iter().map(|outcome| outcome.map(|it| it.unwrap().outputs)).collect();
    assert_eq!(outputs, [Some(TensorMap::from([("y", seven)])), None]);

    // Only the worker sees the last frame.
    let deadline = Instant::now() + Duration::from_secs(60);
    while !heard_all.exists() {
        assert!(Instant::now() < deadline, "the worker did not hear the whole conversation");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[test]
fn the_worker_serves_a_later_server() {
    fn from_the_future(message: &mut Value) {
        if let Some(version) = message.get_mut("larissa_worker_protocol") {
            *version = json!(99);
            message["later"] = json!(true);
        }
        if message.get("body").is_some() {
            message["later"] = json!(true);
        }
        for place in ["/load", "/load/config", "/start_instance", "/start_instance/config", "/body", "/body/0"] {
            if let Some(Value::Object(fields)) = message.pointer_mut(place) {
                fields.insert("later".to_owned(), json!({"field": [1]}));
            }
        }
    }
    let (ours, theirs) = UnixStream::pair().unwrap();
    let mut worker = worker_command("worker").stdin(OwnedFd::from(theirs)).stdout(std::io::stderr()).spawn().unwrap();
    let (heard, _) = play(Side::Server, ours, from_the_future);
    assert!(heard[0]["larissa_worker_protocol"].as_u64() < Some(99));
    assert!(worker.wait().unwrap().success());
}

#[test]
fn a_worker_says_whether_its_model_takes_any_tensors() {
    let backend = WorkerBackend::with_command("echo", || Ok(worker_command("worker")));
    for takes_any in [false, true] {
        let config = format!("parameters {{ key: 'takes_any' value {{ string_value: '{takes_any}' }} }}");
        let model = backend.load(&LoadContext::new(config.parse().unwrap(), ".")).unwrap();
        assert_eq!(model.takes_any_tensors(), takes_any);
    }
}
