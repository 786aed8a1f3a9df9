//! Framing for a unary inference with no compression, which is nearly every one. Tensors are copied at most once on
//! the way in, and large ones not at all on the way out; tonic's general framing copies them twice each way.

use std::convert::Infallible;

use bytes::{Buf, Bytes};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use larissa_protocol::grpc::pb;
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};
use tonic::Status;
use tonic::body::Body;

use crate::call::Response;

/// A flag for compression, and the message's length.
const PREFIX: usize = 5;
const ALIGNMENT: usize = 8;
const RAW_OUTPUT_CONTENTS: u32 = 6;

/// A smaller tensor is quicker to copy than to send by itself.
const WORTH_A_CHUNK: usize = 16 << 10;

/// The call's one message. Its end is aligned, since that is where the tensors are.
pub(crate) async fn read(mut body: Body, limit: usize) -> Result<Bytes, Status> {
    let mut start = next_chunk(&mut body).await?;
    while start.len() < PREFIX {
        start = [start, next_chunk(&mut body).await?].concat().into();
    }
    if start.get_u8() != 0 {
        return Err(Status::internal("the message is marked as compressed, but the call has no grpc-encoding"));
    }
    let length = start.get_u32() as usize;
    if length > limit {
        return Err(Status::resource_exhausted(format!(
            "a message of {length} bytes is over this server's limit of {limit}"
        )));
    }
    let message = if start.len() >= length { start } else { gather(start, &mut body, length).await? };
    let mut surplus = message.len() - length;
    // To answer before the request has ended would reset its stream.
    while surplus == 0
        && let Some(frame) = body.frame().await
    {
        surplus += frame?.data_ref().map_or(0, Bytes::len);
    }
    if surplus > 0 { Err(Status::internal("this call takes one message, and got more")) } else { Ok(message) }
}

async fn gather(start: Bytes, body: &mut Body, length: usize) -> Result<Bytes, Status> {
    let mut buffer = Vec::<u8>::new();
    // The pages stay untouched until bytes arrive, so a false length costs no memory.
    buffer.try_reserve_exact(length + ALIGNMENT).map_err(|_| Status::unavailable("the server is out of memory"))?;
    let padding = buffer.as_ptr().addr().wrapping_add(length).wrapping_neg() % ALIGNMENT;
    buffer.resize(padding, 0);
    buffer.extend_from_slice(&start);
    while buffer.len() - padding < length {
        buffer.extend_from_slice(&next_chunk(body).await?);
    }
    Ok(Bytes::from(buffer).slice(padding..))
}

async fn next_chunk(body: &mut Body) -> Result<Bytes, Status> {
    let chunk = body.frame().await.transpose()?.and_then(|frame| frame.into_data().ok());
    chunk.ok_or_else(|| Status::internal("the call ended before its message did"))
}

pub(crate) fn respond(response: pb::ModelInferResponse) -> Result<Response, Status> {
    let mut trailers = HeaderMap::with_capacity(1);
    trailers.insert(Status::GRPC_STATUS, HeaderValue::from_static("0"));
    let frames = chunks(response)?.into_iter().map(Frame::data).chain([Frame::trailers(trailers)]);
    let frames = futures_util::stream::iter(frames.map(Ok::<_, Infallible>));
    let mut response = Response::new(Body::new(StreamBody::new(frames)));
    response.headers_mut().insert(CONTENT_TYPE, tonic::metadata::GRPC_CONTENT_TYPE);
    Ok(response)
}

fn chunks(mut response: pb::ModelInferResponse) -> Result<Vec<Bytes>, Status> {
    let total = response.encoded_len();
    let length = u32::try_from(total)
        .map_err(|_| Status::resource_exhausted(format!("the response has {total} bytes, and gRPC carries 4 GiB")))?;
    let tensors = std::mem::take(&mut response.raw_output_contents);
    let shared: usize = tensors.iter().map(Bytes::len).filter(|&bytes| bytes >= WORTH_A_CHUNK).sum();
    let (mut chunks, mut small) = (Vec::new(), Vec::with_capacity(PREFIX + total - shared));
    small.push(0);
    small.extend(length.to_be_bytes());
    response.encode_raw(&mut small);
    for tensor in tensors {
        encode_key(RAW_OUTPUT_CONTENTS, WireType::LengthDelimited, &mut small);
        encode_varint(tensor.len() as u64, &mut small);
        if tensor.len() < WORTH_A_CHUNK {
            small.extend_from_slice(&tensor);
        } else {
            chunks.extend([std::mem::take(&mut small).into(), tensor]);
        }
    }
    chunks.extend((!small.is_empty()).then(|| small.into()));
    Ok(chunks)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn reading(bytes: &[u8], piece: usize, limit: usize) -> Result<Bytes, Status> {
        let frames: Vec<_> = bytes.chunks(piece).map(|it| Ok::<_, Status>(Frame::data(it.to_vec().into()))).collect();
        read(Body::new(StreamBody::new(futures_util::stream::iter(frames))), limit).now_or_never().unwrap()
    }

    #[test]
    fn a_message_survives_being_cut_anywhere_and_equals_prosts() {
        let raw_output_contents = [3, WORTH_A_CHUNK, 0, WORTH_A_CHUNK + 1].map(|size| vec![7; size].into()).into();
        let mut response = pb::ModelInferResponse::default();
        (response.id, response.raw_output_contents) = ("a".into(), raw_output_contents);
        let framed = chunks(response.clone()).unwrap().concat();
        for piece in [1, 4, 5, 6, 1000, framed.len()] {
            assert_eq!(reading(&framed, piece, usize::MAX).unwrap(), response.encode_to_vec());
        }
    }

    #[test]
    fn bad_framing_is_refused() {
        let cases: [(&[u8], _); 5] = [
            (&[], "ended"),
            (&[0, 0, 0, 0, 2, 9], "ended"),
            (&[0, 0, 0, 0, 1, 9, 0], "got more"),
            (&[1, 0, 0, 0, 0], "compressed"),
            (&[0, 255, 0, 0, 0], "limit of 9"),
        ];
        for (bytes, why) in cases {
            [1, 9].into_iter().for_each(|piece| assert!(reading(bytes, piece, 9).unwrap_err().message().contains(why)));
        }
    }
}
