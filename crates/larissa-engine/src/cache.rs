//! The response cache. What was used longest ago goes first, which also clears out models that have gone.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Mutex;

use larissa_config::ModelConfig;
use larissa_tensor::Parameters;
use lru::LruCache;
use siphasher::sip128::{Hasher128, SipHasher13};

use crate::Response;
use crate::contract::Admitted;
use crate::sync::lock;

/// What an entry, or one tensor of it, takes beyond its data.
const OVERHEAD: usize = 256;

pub(crate) fn is_cacheable(config: &ModelConfig) -> bool {
    config.sequence_batching.is_none() && !config.model_transaction_policy.as_ref().is_some_and(|it| it.decoupled)
}

/// 128 bits under a secret key, so that no caller can make its request pass for another's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key(u128);

pub(crate) struct Cache {
    limit: usize,
    hasher: SipHasher13,
    entries: Mutex<Entries>,
}

struct Entries {
    responses: LruCache<Key, (Response, usize)>,
    bytes: usize,
}

impl Cache {
    pub(crate) fn new(limit: usize) -> Self {
        let random = RandomState::new();
        let entries = Mutex::new(Entries { responses: LruCache::unbounded(), bytes: 0 });
        Self { limit, hasher: SipHasher13::new_with_keys(random.hash_one(0), random.hash_one(1)), entries }
    }

    /// `model` must differ wherever the same request could get another answer.
    pub(crate) fn key(&self, model: [u64; 2], request: &Admitted, parameters: &Parameters) -> Key {
        let mut hasher = self.hasher;
        (model, request).hash(&mut hasher);
        parameters.iter().for_each(|parameter| format!("{parameter:?}").hash(&mut hasher));
        Key(hasher.finish128().as_u128())
    }

    pub(crate) fn get(&self, key: Key) -> Option<Response> {
        lock(&self.entries).responses.get(&key).map(|(response, _)| response.clone())
    }

    pub(crate) fn insert(&self, key: Key, response: &Response) {
        let tensors = response.outputs.iter().map(|(_, tensor)| tensor.as_bytes().len());
        let parameters = response.parameters.iter().map(|parameter| format!("{parameter:?}").len());
        let bytes = tensors.chain(parameters).fold(OVERHEAD, |sum, bytes| sum + bytes + OVERHEAD);
        if bytes > self.limit {
            return;
        }
        let mut kept = response.clone();
        kept.outputs = kept.outputs.into_iter().map(|(name, tensor)| (name, tensor.detached())).collect();
        let mut entries = lock(&self.entries);
        let replaced = entries.responses.put(key, (kept, bytes)).map_or(0, |(_, bytes)| bytes);
        entries.bytes = entries.bytes + bytes - replaced;
        while entries.bytes > self.limit
            && let Some((_, (_, freed))) = entries.responses.pop_lru()
        {
            entries.bytes -= freed;
        }
    }
}
