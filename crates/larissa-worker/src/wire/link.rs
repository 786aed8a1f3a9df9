//! An instance's socket: messages with tensors.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use larissa_backend::tensor::{Concatenation, DataType, Tensor, TensorMap};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Channel;
use super::channel::Frame;
use super::messages::datatype;
use super::regions::{Inbound, Outbound};

/// Up to this many bytes, tensors are quicker to send in the frame than through shared memory.
const INLINE_BYTES: usize = 16 << 10;

const ALIGNMENT: usize = 64;

pub(crate) struct Link {
    channel: Channel,
    outbound: Outbound,
    inbound: Inbound,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    body: T,
    tensors: Vec<Entry>,
    /// The sender's region that holds the tensors. Without one, they are in the frame's payload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    region: Option<u64>,
    /// The receiver's regions that the sender has finished reading.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    finished: Vec<u64>,
    /// The sender's regions that it will not use again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    retired: Vec<u64>,
}

/// A tensor's name, type and shape, and where its bytes start and end.
#[derive(Serialize, Deserialize)]
struct Entry(String, #[serde(with = "datatype")] DataType, Vec<usize>, usize, usize);

impl Link {
    pub(crate) fn new(socket: impl Into<UnixStream>) -> Self {
        Self { channel: Channel::new(socket), outbound: Outbound::default(), inbound: Inbound::default() }
    }

    pub(crate) fn send(&mut self, body: impl Serialize, tensors: Vec<(String, Concatenation)>) -> io::Result<()> {
        let mut end = 0usize;
        let mut place = |(name, tensor): &(String, Concatenation)| {
            let start = end.next_multiple_of(ALIGNMENT);
            end = start + tensor.byte_count();
            Entry(name.clone(), tensor.datatype(), tensor.shape().to_vec(), start, end)
        };
        let entries: Vec<_> = tensors.iter().map(&mut place).collect();
        let retired = self.outbound.retire_idle();
        // Where shared memory cannot be had, the socket still works.
        let mut region = (end > INLINE_BYTES).then(|| self.outbound.lend(end).ok()).flatten();
        let mut payload = vec![0; if region.is_some() { 0 } else { end }];
        let buffer = region.as_mut().map_or(&mut payload[..], |region| &mut region.memory[..]);
        // Each tensor is dropped here, so a region that it pointed into is handed back in this very message.
        for ((_, tensor), Entry(.., start, _)) in tensors.into_iter().zip(&entries) {
            tensor.gather_into(&mut buffer[*start..]);
        }
        let (region, descriptor) = region.map_or((None, None), |region| (Some(region.id), region.descriptor.take()));
        let envelope = Envelope { body, tensors: entries, region, finished: self.inbound.take_finished(), retired };
        self.channel.send(&envelope, &payload, descriptor.as_ref().map(AsFd::as_fd))
    }

    pub(crate) fn receive<T: DeserializeOwned>(&mut self) -> io::Result<(T, TensorMap)> {
        let Frame { message, payload, descriptor } = self.channel.receive::<Envelope<T>>()?;
        self.outbound.take_back(&message.finished);
        self.inbound.forget(&message.retired);
        let bytes = message.region.map_or(Ok(payload), |id| self.inbound.borrow(id, descriptor))?;
        let read = |Entry(name, datatype, shape, start, end)| {
            let invalid = |reason: String| io::Error::new(ErrorKind::InvalidData, format!("tensor {name:?}: {reason}"));
            let data = bytes.get(start..end).ok_or_else(|| invalid("it lies outside the message".to_owned()))?;
            let tensor =
                Tensor::from_bytes(datatype, shape, bytes.slice_ref(data)).map_err(|e| invalid(e.to_string()))?;
            Ok((name, tensor))
        };
        Ok((message.body, message.tensors.into_iter().map(read).collect::<io::Result<_>>()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair() -> (Link, Link) {
        let (near, far) = UnixStream::pair().unwrap();
        (Link::new(near), Link::new(far))
    }

    fn pass(from: &mut Link, to: &mut Link, tensor: &Tensor) -> Tensor {
        from.send((), vec![("t".to_owned(), tensor.clone().into())]).unwrap();
        to.receive::<()>().unwrap().1.require("t").unwrap().clone()
    }

    #[test]
    fn a_tensor_that_is_kept_is_never_written_over_and_a_dropped_one_frees_its_region() {
        let (mut near, mut far) = pair();
        let large = |seed| Tensor::sample(DataType::Fp32, [INLINE_BYTES], seed).unwrap();
        let kept = pass(&mut near, &mut far, &large(0));
        let mut addresses = std::collections::BTreeSet::new();
        for seed in 1..10 {
            let received = pass(&mut near, &mut far, &large(seed));
            assert_eq!(received, large(seed));
            addresses.insert(received.as_bytes().as_ptr());
            drop(received);
            assert_eq!(pass(&mut far, &mut near, &kept), large(0));
        }
        assert!(addresses.len() == 1 || cfg!(not(target_os = "linux")));
    }

    #[test]
    fn every_type_and_size_arrives_whole_through_retirements() {
        let (mut near, mut far) = pair();
        for round in 0..1200 {
            let length = if round % 400 < 14 { 20_000 + round * 50 } else { round % 3 };
            let tensor = Tensor::sample(DataType::ALL[round % DataType::ALL.len()], [1, length], round as u64).unwrap();
            let there = pass(&mut near, &mut far, &tensor);
            assert_eq!(pass(&mut far, &mut near, &there), tensor);
        }
    }
}
