use std::marker::PhantomData;

use bytes::{Buf, Bytes};
use prost::encoding::{DecodeContext, decode_key, skip_field};
use prost::{DecodeError, Message};
use tonic::Status;
use tonic::codec::{Codec, DecodeBuf, Decoder};
use tonic_prost::ProstEncoder;

/// Room for the inputs, their raw contents, the outputs and the parameters of the largest request that JSON allows.
const MAX_FIELDS: usize = 4 * larissa_protocol::rest::MAX_ENTRIES;

/// Protobuf, with a count of the fields before any is decoded. An empty input is two bytes on the wire and some three
/// hundred in memory, so the limit on a message's size is not enough.
pub(crate) struct GuardedCodec<In, Out>(PhantomData<fn(In) -> Out>);

impl<In, Out> GuardedCodec<In, Out> {
    pub(crate) fn new() -> Self {
        Self(PhantomData)
    }
}

impl<In: Message + Default + 'static, Out: Message + 'static> Codec for GuardedCodec<In, Out> {
    type Encode = Out;
    type Decode = In;
    type Encoder = ProstEncoder<Out>;
    type Decoder = Self;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(tonic::codec::BufferSettings::default())
    }

    fn decoder(&mut self) -> Self {
        Self::new()
    }
}

impl<In: Message + Default, Out> Decoder for GuardedCodec<In, Out> {
    type Item = In;
    type Error = Status;

    fn decode(&mut self, source: &mut DecodeBuf<'_>) -> Result<Option<In>, Status> {
        decode(source.copy_to_bytes(source.remaining())).map(Some)
    }
}

pub(crate) fn decode<In: Message + Default>(bytes: Bytes) -> Result<In, Status> {
    // gRPC gives this code to a message that does not parse.
    let malformed = |error: DecodeError| Status::internal(error.to_string());
    if has_too_many_fields(&bytes).map_err(malformed)? {
        return Err(Status::invalid_argument(format!(
            "a message may have at most {MAX_FIELDS} tensors and parameters"
        )));
    }
    In::decode(bytes).map_err(malformed)
}

fn has_too_many_fields(mut message: &[u8]) -> Result<bool, DecodeError> {
    for _ in 0..MAX_FIELDS {
        if message.is_empty() {
            break;
        }
        let (tag, wire_type) = decode_key(&mut message)?;
        skip_field(wire_type, tag, &mut message, DecodeContext::default())?;
    }
    Ok(!message.is_empty())
}
