//! Lets a fuzzer be the peer on a worker's socket.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;

use larissa_backend::{BackendError, Cancellation, Receipt, Responder};

use crate::wire::{Answer, Asked, Channel, Control, Hello, Link, Loaded, Question, Report, Run, Started};

/// Reads `bytes`, which must fit a socket's buffer, as frames of one kind of message, until one is refused.
pub fn receive(kind: u8, bytes: &[u8]) -> io::Result<()> {
    let (mut peer, socket) = UnixStream::pair()?;
    peer.write_all(bytes)?;
    drop(peer);
    let (mut control, mut link) = (Channel::new(socket.try_clone()?), Link::new(socket)?.receiver);
    loop {
        match kind % 9 {
            0 => _ = control.hear::<Hello>()?,
            1 => {
                if let Control::Load(load) = control.hear()? {
                    _ = load.context();
                }
            }
            2 => _ = control.hear::<Answer<Loaded>>()?.map(|loaded| loaded.signature()).map_err(BackendError::from),
            3 => _ = link.receive::<Answer<Started>>()?,
            4 => _ = link.receive::<Run<Vec<String>>>()?,
            5 => _ = link.receive::<Answer<()>>()?.0.map_err(BackendError::from),
            6 => {
                let (batch, tensors) = link.receive::<Vec<Asked>>()?;
                let mut tensors = tensors.into_iter();
                batch.into_iter().for_each(|asked| {
                    _ = asked.into_call(&mut tensors, Responder::new(&Cancellation::default(), drop))
                });
            }
            7 => {
                let (report, tensors) = link.receive::<Report>()?;
                let mut tensors = tensors.into_iter();
                report.answers.into_iter().for_each(|it| _ = it.into_delivery(&mut tensors, || Receipt::new(|| ())));
            }
            _ => _ = link.receive::<(u64, Question)>()?,
        }
    }
}
