use larissa_protocol::InferRequest;
use larissa_protocol::rest::{MAX_DEPTH, MAX_ENTRIES};

use crate::{ApiError, Status};

/// Limits on a request's structure. The defaults for the first three are the decoders' own, and can only be lowered.
#[derive(Clone, Copy, Debug)]
pub struct RequestLimits {
    nesting: usize,
    tensors: usize,
    rank: usize,
    pub(crate) regions: usize,
}

impl RequestLimits {
    /// The defaults.
    pub fn new() -> Self {
        Self { nesting: usize::MAX, tensors: MAX_ENTRIES, rank: usize::MAX, regions: 4096 }
    }

    /// How deep a JSON body's lists and objects may nest.
    pub fn nesting(mut self, levels: usize) -> Self {
        self.nesting = levels;
        self
    }

    /// How many inputs, and how many outputs, a request may name.
    pub fn tensors(mut self, count: usize) -> Self {
        self.tensors = count;
        self
    }

    /// How many dimensions an input may have.
    pub fn rank(mut self, dimensions: usize) -> Self {
        self.rank = dimensions;
        self
    }

    /// How many shared memory regions may be registered. Each holds a file descriptor. 4,096 by default.
    pub fn regions(mut self, count: usize) -> Self {
        self.regions = count;
        self
    }

    /// A front end calls this before it decodes JSON. It reads the text only if the limit has been lowered.
    pub fn check_nesting(&self, json: &[u8]) -> Result<(), ApiError> {
        let (mut depth, mut in_string, mut bytes) =
            (0usize, false, json.iter().take_while(|_| self.nesting < MAX_DEPTH));
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => in_string = !in_string,
                b'\\' => _ = bytes.next(),
                b'[' | b'{' if !in_string => depth += 1,
                b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > self.nesting {
                let why = format!("the JSON nests deeper than this server's limit of {} levels", self.nesting);
                return Err(ApiError::new(Status::InvalidArgument, why));
            }
        }
        Ok(())
    }

    pub(crate) fn check(&self, request: &InferRequest) -> Result<(), String> {
        let Self { tensors, rank, .. } = *self;
        let count = request.outputs.len().max(request.inputs.len() + request.shared_inputs.len());
        if count > tensors {
            return Err(format!("{count} inputs or outputs are over this server's limit of {tensors}"));
        }
        let sent = request.inputs.iter().map(|input| (&input.name, input.tensor.shape().len()));
        match sent
            .chain(request.shared_inputs.iter().map(|input| (&input.name, input.shape.len())))
            .find(|(_, found)| *found > rank)
        {
            Some((name, found)) => {
                Err(format!("input {name:.200?} has {found} dimensions, and this server's limit is {rank}"))
            }
            None => Ok(()),
        }
    }
}

impl Default for RequestLimits {
    fn default() -> Self {
        Self::new()
    }
}
