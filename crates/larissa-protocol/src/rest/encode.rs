use bytes::Bytes;

use super::data::{self, close, write_json};
use crate::{BinaryOutputs, InferRequest, InferResponse, NamedTensor, Parameters, ProtocolError, Role, SharedTensor};

/// A body that is ready to send: JSON, then the bytes of any binary tensors, which are shared and not copied.
#[derive(Clone, Debug)]
pub struct Encoded {
    json: Vec<u8>,
    binary: Vec<Bytes>,
}

impl Encoded {
    /// The value for [`HEADER_LENGTH`](super::HEADER_LENGTH), or `None` where the body is all JSON.
    pub fn header_length(&self) -> Option<usize> {
        (!self.binary.is_empty()).then_some(self.json.len())
    }

    /// The value for the `content-type` header.
    pub fn content_type(&self) -> &'static str {
        if self.binary.is_empty() { "application/json" } else { "application/octet-stream" }
    }

    /// The body in pieces. Small tensors are copied into the piece before them, which is cheaper to send.
    pub fn into_chunks(self) -> Vec<Bytes> {
        const WORTH_A_CHUNK: usize = 16 << 10;
        let (mut chunks, mut small) = (Vec::new(), self.json);
        for tensor in self.binary {
            if tensor.len() < WORTH_A_CHUNK {
                small.extend_from_slice(&tensor);
            } else {
                chunks.extend([std::mem::take(&mut small).into(), tensor]);
            }
        }
        chunks.push(small.into());
        chunks.retain(|chunk| !chunk.is_empty());
        chunks
    }

    /// The body in one piece.
    pub fn into_bytes(mut self) -> Bytes {
        self.binary.iter().for_each(|tensor| self.json.extend_from_slice(tensor));
        self.json.into()
    }

    fn start(id: &str, parameters: &Parameters) -> Self {
        let mut encoded = Self { json: Vec::with_capacity(512), binary: Vec::new() };
        encoded.json.push(b'{');
        if !id.is_empty() {
            encoded.member("id", id);
        }
        if !parameters.is_empty() {
            encoded.open_parameters(parameters);
            close(&mut encoded.json, b'}');
            encoded.json.push(b',');
        }
        encoded
    }

    /// Leaves the object open for more.
    fn open_parameters(&mut self, parameters: &Parameters) {
        self.key("parameters");
        self.json.push(b'{');
        for (name, value) in parameters {
            write_json(&mut self.json, name);
            self.json.push(b':');
            data::write_parameter(&mut self.json, value);
            self.json.push(b',');
        }
    }

    fn key(&mut self, key: &str) {
        self.json.push(b'"');
        self.json.extend_from_slice(key.as_bytes());
        self.json.extend_from_slice(b"\":");
    }

    fn member(&mut self, key: &str, value: &(impl serde::Serialize + ?Sized)) {
        self.key(key);
        write_json(&mut self.json, value);
        self.json.push(b',');
    }

    fn finish(
        mut self,
        (key, role): (&str, Role),
        (tensors, shared): (&[NamedTensor], &[SharedTensor]),
        is_binary: impl Fn(&str) -> bool,
    ) -> Result<Self, ProtocolError> {
        self.key(key);
        self.json.push(b'[');
        for tensor in tensors {
            self.tensor(tensor, is_binary(&tensor.name)).map_err(|index| {
                let problem = format!("element {index} is not UTF-8, which JSON cannot carry; use binary_data");
                ProtocolError::tensor(role, &tensor.name, problem)
            })?;
            self.json.push(b',');
        }
        for SharedTensor { name, datatype, shape, range } in shared {
            self.json.push(b'{');
            self.member("name", name);
            self.member("datatype", datatype.name());
            self.member("shape", shape);
            self.member("parameters", &range.to_parameters());
            close(&mut self.json, b'}');
            self.json.push(b',');
        }
        close(&mut self.json, b']');
        self.json.push(b'}');
        Ok(self)
    }

    fn tensor(&mut self, NamedTensor { name, tensor, parameters }: &NamedTensor, binary: bool) -> Result<(), usize> {
        self.json.push(b'{');
        self.member("name", name);
        self.member("datatype", tensor.datatype().name());
        self.member("shape", tensor.shape());
        if binary {
            self.open_parameters(parameters);
            self.member("binary_data_size", &tensor.as_bytes().len());
            close(&mut self.json, b'}');
            self.binary.push(tensor.as_bytes().clone());
        } else {
            if !parameters.is_empty() {
                self.open_parameters(parameters);
                close(&mut self.json, b'}');
                self.json.push(b',');
            }
            self.key("data");
            data::write(&mut self.json, tensor)?;
        }
        self.json.push(b'}');
        Ok(())
    }
}

/// Writes a request, with its inputs either all in binary or all in JSON.
pub fn encode_request(request: &InferRequest, binary: bool) -> Result<Encoded, ProtocolError> {
    let mut encoded = Encoded::start(&request.id, &request.parameters);
    if !request.outputs.is_empty() {
        encoded.member("outputs", &request.outputs);
    }
    encoded.finish(("inputs", Role::Input), (&request.inputs, &request.shared_inputs), |_| binary)
}

/// Writes a response. Floats get the fewest digits that read back as the same value.
pub fn encode_response(response: &InferResponse, binary: &BinaryOutputs) -> Result<Encoded, ProtocolError> {
    let mut encoded = Encoded::start(&response.id, &response.parameters);
    encoded.member("model_name", &response.model_name);
    if !response.model_version.is_empty() {
        encoded.member("model_version", &response.model_version);
    }
    encoded
        .finish(("outputs", Role::Output), (&response.outputs, &response.shared_outputs), |name| binary.contains(name))
}
