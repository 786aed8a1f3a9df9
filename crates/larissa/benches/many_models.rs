//! Start-up with 1,000 models, and what they cost while idle: `cargo bench -p larissa`. It needs Linux's `/proc`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const MODELS: usize = 1000;
const IDLE: Duration = Duration::from_secs(30);
const LARISSA: &str = env!("CARGO_BIN_EXE_larissa");

fn main() -> Result<()> {
    ensure!(Command::new(LARISSA).args(["install", "onnx"]).output()?.status.success(), "cannot install the runtime");
    let repository = tempfile::tempdir()?;
    let iris = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/models/iris");
    let config = fs::read_to_string(iris.join("config.pbtxt"))?;
    for name in (0..MODELS).map(|index| format!("iris{index}")) {
        let folder = repository.path().join(&name);
        fs::create_dir_all(folder.join("1"))?;
        fs::write(folder.join("config.pbtxt"), config.replace("\"iris\"", &format!("{name:?}")))?;
        for file in ["1/model.onnx", "labels.txt"] {
            fs::copy(iris.join(file), folder.join(file))?;
        }
    }
    println!("mode  ready in  memory  threads  processor time in {IDLE:?} idle");
    ["none", "none", "none", "poll"].into_iter().try_for_each(|mode| measure(repository.path(), mode))
}

fn measure(repository: &Path, mode: &str) -> Result<()> {
    let started = Instant::now();
    let mut server = Command::new(LARISSA)
        .args(["serve", "--http-port=0", "--grpc-port=0", "--metrics-port=0", "--model-control-mode", mode])
        .arg(repository)
        .stdout(Stdio::piped())
        .spawn()?;
    let mut lines = BufReader::new(server.stdout.take().context("no output")?).lines().map_while(Result::ok);
    // The address is printed once the ports are open.
    let table = lines.by_ref().take_while(|line| !line.starts_with("HTTP"));
    let (ready, took) = (table.filter(|row| row.contains("ready")).count(), started.elapsed());

    let idle = || -> Result<_> {
        std::thread::sleep(Duration::from_secs(1));
        let before = processor_times(server.id())?;
        std::thread::sleep(IDLE);
        let since =
            |(thread, time): (_, Duration)| time.saturating_sub(before.get(&thread).copied().unwrap_or_default());
        let spent: Duration = processor_times(server.id())?.into_iter().map(since).sum();
        Ok((spent, status(server.id(), "VmRSS")?, status(server.id(), "Threads")?))
    };
    let idle = idle();
    server.kill()?;
    server.wait()?;
    ensure!(ready == MODELS, "only {ready} models became ready");
    let (spent, kibibytes, threads) = idle?;
    println!("{mode}  {took:>8.2?}  {:>3} MB  {threads:>7}  {spent:.2?}", kibibytes * 1024 / 1_000_000);
    Ok(())
}

/// To the nanosecond, for each thread, since those left over from the start end meanwhile.
fn processor_times(process: u32) -> Result<BTreeMap<PathBuf, Duration>> {
    let mut times = BTreeMap::new();
    for thread in fs::read_dir(format!("/proc/{process}/task"))? {
        let path = thread?.path();
        let Ok(line) = fs::read_to_string(path.join("schedstat")) else { continue };
        times.insert(path, Duration::from_nanos(line.split(' ').next().unwrap_or_default().parse()?));
    }
    Ok(times)
}

fn status(process: u32, field: &str) -> Result<u64> {
    let text = fs::read_to_string(format!("/proc/{process}/status"))?;
    let value = text.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
    Ok(value.with_context(|| format!("no {field} in the status"))?.parse()?)
}
