//! A small HTTP server. It also plays a proxy, by answering inside the tunnel itself.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Debug)]
pub(super) struct Request {
    pub(super) method: String,
    pub(super) target: String,
    headers: Vec<String>,
}

impl Request {
    pub(super) fn header(&self, wanted: &str) -> Option<&str> {
        let mut headers = self.headers.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    }

    pub(super) fn is_for_wheel(&self) -> bool {
        self.target.ends_with(".whl")
    }

    fn read(stream: &TcpStream) -> Option<Self> {
        let mut lines = BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let mut words = first.split(' ').map(str::to_owned);
        Some(Self { method: words.next()?, target: words.next()?, headers: lines.collect() })
    }
}

pub(super) struct Connection(TcpStream);

impl Connection {
    pub(super) fn send(&mut self, bytes: &[u8]) {
        // The client hangs up on responses that it refuses.
        let _ = self.0.write_all(bytes);
    }

    pub(super) fn begin(&mut self, status: u16, header: &str) {
        self.send(format!("HTTP/1.1 {status} Test\r\nConnection: close\r\n{header}\r\n\r\n").as_bytes());
    }

    pub(super) fn respond(&mut self, status: u16, body: impl AsRef<[u8]>) {
        self.begin(status, &format!("Content-Length: {}", body.as_ref().len()));
        self.send(body.as_ref());
    }

    pub(super) fn redirect(&mut self, location: &str) {
        self.begin(302, &format!("Content-Length: 0\r\nLocation: {location}"));
    }

    pub(super) fn stall_until_the_client_leaves(&mut self) {
        let _ = std::io::copy(&mut self.0, &mut std::io::sink());
    }
}

pub(super) struct Server {
    pub(super) address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub(super) fn start(mut answer: impl FnMut(&Request, &mut Connection) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { address: listener.local_addr().unwrap(), requests: Arc::default(), stopped: Arc::default() };
        let (requests, stopped) = (server.requests.clone(), server.stopped.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let mut connection = Connection(stream);
                while let Some(request) = Request::read(&connection.0) {
                    requests.lock().unwrap().push(request.clone());
                    if request.method != "CONNECT" {
                        answer(&request, &mut connection);
                        break;
                    }
                    connection.send(b"HTTP/1.1 200 OK\r\n\r\n");
                }
            }
        });
        server
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub(super) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub(super) fn wheel_requests(&self) -> usize {
        self.requests().iter().filter(|request| request.is_for_wheel()).count()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the thread that waits in `accept`.
        let _ = TcpStream::connect(self.address);
    }
}
