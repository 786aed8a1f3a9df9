//! Servers on loopback: Larissa with a small backend, and one that gives set answers.
#![allow(dead_code, clippy::unwrap_used)]

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use larissa_backend::tensor::{Tensor, TensorMap};
use larissa_backend::{Backend, BackendError, Batch, Instance, InstanceContext, LoadContext, Model};
use larissa_client::protocol::{InferRequest, NamedTensor};
use larissa_engine::{Engine, ModelFolder};
use larissa_server::{Api, GrpcService, HttpService, Server};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

/// Has every character that means something in a URL.
pub(crate) const MODEL: &str = "an echo?#%2F é";
const CONFIG: &str = r#"backend: "echo" max_batch_size: 8
    input { name: "x" data_type: TYPE_FP32 dims: -1 } output { name: "y" data_type: TYPE_FP32 dims: -1 }
    dynamic_batching { max_queue_delay_microseconds: 1 }"#;
const TEXT_CONFIG: &str = r#"backend: "echo"
    input { name: "x" data_type: TYPE_STRING dims: -1 } output { name: "y" data_type: TYPE_STRING dims: -1 }"#;

struct Echo;

impl Backend for Echo {
    fn name(&self) -> &str {
        "echo"
    }

    fn load(&self, _: &LoadContext) -> Result<Box<dyn Model>, BackendError> {
        Ok(Box::new(Self))
    }
}

impl Model for Echo {
    fn instance(&self, _: &InstanceContext) -> Result<Box<dyn Instance>, BackendError> {
        Ok(Box::new(Self))
    }
}

impl Instance for Echo {
    fn run(&mut self, batch: &Batch) -> Result<TensorMap, BackendError> {
        Ok([("y", batch.input("x")?.clone())].into())
    }
}

pub(crate) fn request(values: &[f32]) -> InferRequest {
    InferRequest::new([NamedTensor::new("x", Tensor::from_vec([1, values.len()], values.to_vec()).unwrap())])
}

/// Starts Larissa, and returns its HTTP and its gRPC socket.
pub(crate) fn larissa() -> [SocketAddr; 2] {
    let engine = Engine::builder().backend(Echo).build();
    for (name, config) in [(MODEL, CONFIG), ("text", TEXT_CONFIG)] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("1")).unwrap();
        std::fs::write(folder.path().join("config.pbtxt"), config).unwrap();
        engine.load(&ModelFolder::new(name, folder.path())).unwrap();
    }

    let (api, any_port) = (Api::new(engine), ([127, 0, 0, 1], 0));
    let server = Server::builder(api.clone()).http(any_port, HttpService::new(api.clone()));
    let server = server.grpc(any_port, GrpcService::new(api)).bind().unwrap().listen().unwrap();
    let sockets: Vec<_> =
        server.endpoints().map(|(_, endpoint)| endpoint.address().to_string().parse().unwrap()).collect();
    tokio::spawn(server.run_until(std::future::pending()));
    sockets.try_into().unwrap()
}

/// Starts Larissa, and returns an address for each protocol that the client was built with.
pub(crate) fn larissa_addresses() -> Vec<String> {
    let [http, grpc] = larissa();
    [http.to_string()].into_iter().chain(cfg!(feature = "grpc").then(|| format!("grpc://{grpc}"))).collect()
}

pub(crate) async fn listener() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let socket = listener.local_addr().unwrap();
    (listener, socket)
}

/// Answers each request with the next status and body, on a connection that it then closes. Keeps the requests.
pub(crate) async fn scripted(answers: &[(u16, &'static str)]) -> (String, Arc<Mutex<Vec<String>>>) {
    let ((listener, socket), answers) = (listener().await, answers.to_vec());
    let seen = Arc::new(Mutex::new(Vec::new()));
    let requests = seen.clone();
    tokio::spawn(async move {
        for (status, body) in answers {
            let (mut stream, mut head) = (BufReader::new(listener.accept().await.unwrap().0), String::new());
            while stream.read_line(&mut head).await.unwrap() > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut sent = vec![0; length.unwrap_or(0)];
            stream.read_exact(&mut sent).await.unwrap();
            requests.lock().unwrap().push(head + &String::from_utf8_lossy(&sent));
            stream
                .write_all(format!("HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{body}").as_bytes())
                .await
                .unwrap();
        }
    });
    (socket.to_string(), seen)
}
