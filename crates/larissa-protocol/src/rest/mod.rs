//! The bodies of HTTP inference calls: JSON, optionally followed by binary tensors.
//!
//! Numbers go straight between the text and a typed buffer, with no tree in between. Beyond standard JSON, the bare
//! words `NaN`, `Infinity` and `-Infinity` are read and written, as Python and Triton do.
//!
//! | Route | A server calls | A client calls |
//! |---|---|---|
//! | V2 `infer` | [`decode_request`], [`encode_response`] | [`encode_request`], [`decode_response`] |
//! | Triton's `generate` | [`decode_generate`], [`encode_generate`] | |
//! | V1 `predict` | [`decode_v1`], [`encode_v1`] | |

mod cursor;
mod data;
mod decode;
mod encode;
mod generate;
mod literal;
mod number;
mod v1;

pub use decode::{decode_request, decode_response, parse_header_length};
pub use encode::{Encoded, encode_request, encode_response};
pub use generate::{decode_generate, encode_generate};
pub use literal::decode_tensor;
pub use v1::{Layout, decode_v1, encode_v1};

/// The header that gives the length of the JSON, in a body that has binary tensors after it.
pub const HEADER_LENGTH: &str = "inference-header-content-length";

/// How deep JSON may nest. A later release may allow more.
pub const MAX_DEPTH: usize = 64;

/// How many tensors, requested outputs or parameters one list may have. A later release may allow more.
pub const MAX_ENTRIES: usize = 4096;
