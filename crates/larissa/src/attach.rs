//! `larissa attach`: the terminal of a Python model that has stopped at a breakpoint.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use anyhow::Context;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The path that the server's log gives
    socket: PathBuf,
}

pub(crate) fn run(Flags { socket }: &Flags) -> anyhow::Result<()> {
    let mut debugger =
        UnixStream::connect(socket).with_context(|| format!("no model waits at {}", socket.display()))?;
    let mut commands = debugger.try_clone()?;
    std::thread::spawn(move || {
        _ = io::copy(&mut io::stdin(), &mut commands);
        commands.shutdown(Shutdown::Write)
    });
    let (mut terminal, mut buffer) = (io::stdout(), [0; 4096]);
    // The prompt ends no line, so each piece is flushed.
    while let Ok(read @ 1..) = debugger.read(&mut buffer) {
        terminal.write_all(&buffer[..read]).and_then(|()| terminal.flush())?;
    }
    Ok(())
}
