//! This same program as a server, for as long as one config is measured.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail};
use larissa_client::{Client, TensorFormat};
use rustix::process::{Pid, Signal, kill_process};

const KEY_HEADER: &str = "tune-key";
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

/// Port 0 lets the system choose, so that no other server can be mistaken for this one.
const OWN_FLAGS: [&str; 6] = [
    "--model-control-mode=explicit",
    "--allow-http=true",
    "--http-address=127.0.0.1",
    "--http-port=0",
    "--allow-grpc=false",
    "--allow-metrics=false",
];

/// What a server is started with, and how it is called.
#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) model: PathBuf,
    pub(crate) flags: Vec<OsString>,
    pub(crate) format: TensorFormat,
}

/// It has no model until one is loaded. Dropping it stops it.
pub(super) struct Server {
    pub(super) client: Client,
    process: Process,
}

struct Process(Child);

impl Server {
    pub(super) fn start(launch: &Launch) -> Result<Self> {
        // Whoever can load a model can run code, and other users of the machine can reach the port.
        let key = random_key().context("cannot read /dev/urandom")?;
        let (said, says) = io::pipe()?;
        let process = Command::new(env::current_exe().context("cannot find this program")?)
            .arg("serve")
            .arg(&launch.model)
            .args(&launch.flags)
            .args(OWN_FLAGS)
            .env("LARISSA_HTTP_RESTRICTED_API", format!("model-repository:{KEY_HEADER}={key}"))
            .env_remove("LARISSA_MODEL_REPOSITORY")
            .env_remove("LARISSA_LOAD_MODEL")
            .stdin(Stdio::null())
            .stdout(says.try_clone()?)
            .stderr(says)
            .spawn()
            .map(Process)
            .context("cannot start the server")?;

        let mut said = BufReader::new(said);
        let client = Client::builder(&address(&mut said)?).header(KEY_HEADER, key);
        // A full pipe would stall it.
        thread::Builder::new().spawn(move || io::copy(&mut said, &mut io::sink()))?;
        Ok(Self { client: client.tensor_format(launch.format).build()?, process })
    }

    pub(super) fn id(&self) -> u32 {
        self.process.0.id()
    }
}

/// Reads its output as far as the line that says where it listens.
fn address(said: &mut impl BufRead) -> Result<String> {
    let mut earlier = String::new();
    for line in said.split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        let port = line.split_once(" http://127.0.0.1:").and_then(|(_, rest)| rest.strip_suffix("/v2"));
        if let Some(port) = port {
            return Ok(format!("127.0.0.1:{port}"));
        }
        earlier.extend([&line, "\n"]);
    }
    bail!("the server did not start:\n{}", earlier.trim_end())
}

fn random_key() -> io::Result<String> {
    let mut bytes = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

impl Drop for Process {
    fn drop(&mut self) {
        // Asked first, so that it removes its temporary files.
        _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
        let asked = Instant::now();
        while matches!(self.0.try_wait(), Ok(None)) && asked.elapsed() < EXIT_PATIENCE {
            thread::sleep(Duration::from_millis(5));
        }
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
