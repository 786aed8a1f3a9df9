//! Frames on a Unix socket: two little-endian `u64` lengths, then that much JSON and that much payload. A frame may
//! carry one file descriptor.

use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use bytes::Bytes;
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const PREFIX: usize = 16;
const MAX_JSON_BYTES: u64 = 256 << 20;

/// A frame up to this size takes one system call to read.
const FIRST_READ: usize = 64 << 10;

#[cfg(target_os = "linux")]
const FLAGS: (SendFlags, RecvFlags) = (SendFlags::NOSIGNAL, RecvFlags::CMSG_CLOEXEC);
#[cfg(not(target_os = "linux"))]
const FLAGS: (SendFlags, RecvFlags) = (SendFlags::empty(), RecvFlags::empty());

pub(crate) struct Channel {
    socket: UnixStream,
    outgoing: Vec<u8>,
    incoming: Box<[u8]>,
}

pub(crate) struct Frame<T> {
    pub(crate) message: T,
    pub(crate) payload: Bytes,
    pub(crate) descriptor: Option<OwnedFd>,
}

impl Channel {
    pub(crate) fn new(socket: impl Into<UnixStream>) -> Self {
        Self { socket: socket.into(), outgoing: Vec::new(), incoming: vec![0; FIRST_READ].into() }
    }

    pub(crate) fn socket(&self) -> &UnixStream {
        &self.socket
    }

    pub(crate) fn say(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.send(message, &[], None)
    }

    pub(crate) fn hear<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.receive().map(|frame| frame.message)
    }

    pub(crate) fn send(
        &mut self,
        message: &impl Serialize,
        payload: &[u8],
        descriptor: Option<BorrowedFd<'_>>,
    ) -> io::Result<()> {
        let head = &mut self.outgoing;
        head.clear();
        head.resize(PREFIX, 0);
        serde_json::to_writer(&mut *head, message)?;
        // Spaces keep the payload aligned for any tensor.
        head.resize(head.len().next_multiple_of(8), b' ');
        let lengths = [head.len() - PREFIX, payload.len()].map(|length| (length as u64).to_le_bytes());
        head[..PREFIX].copy_from_slice(lengths.as_flattened());

        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if descriptor.is_some() {
            control.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
        }
        let mut unsent = &mut [IoSlice::new(head), IoSlice::new(payload)][..];
        while !unsent.is_empty() {
            let sent = retry_on_intr(|| sendmsg(&self.socket, unsent, &mut control, FLAGS.0))?;
            IoSlice::advance_slices(&mut unsent, sent);
            control.clear();
        }
        Ok(())
    }

    /// The peers take turns, so a read never runs on into a second frame.
    pub(crate) fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Frame<T>> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let buffer = &mut self.incoming;
        let mut read =
            retry_on_intr(|| recvmsg(&self.socket, &mut [IoSliceMut::new(buffer)], &mut control, FLAGS.1))?.bytes;
        let descriptor = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        if read < PREFIX {
            self.socket.read_exact(&mut buffer[read..PREFIX])?;
            read = PREFIX;
        }
        let (lengths, _) = buffer.as_chunks();
        let (json, payload) = (u64::from_le_bytes(lengths[0]), u64::from_le_bytes(lengths[1]));
        let total =
            json.checked_add(payload).filter(|&total| json <= MAX_JSON_BYTES && total >= (read - PREFIX) as u64);
        let total = total.ok_or_else(|| io::Error::new(ErrorKind::InvalidData, "what it sent is not a frame"))?;

        let mut frame = buffer[PREFIX..read].to_vec();
        let missing = total - frame.len() as u64;
        if missing > 0 && (&self.socket).take(missing).read_to_end(&mut frame)? as u64 != missing {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let message =
            serde_json::from_slice(&frame[..json as usize]).map_err(|e| io::Error::new(ErrorKind::InvalidData, e))?;
        Ok(Frame { message, payload: Bytes::from(frame).slice(json as usize..), descriptor })
    }
}
