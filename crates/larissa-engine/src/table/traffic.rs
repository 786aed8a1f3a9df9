use std::sync::atomic::{AtomicU64, Ordering};

/// Shares requests between versions by weight.
#[derive(Default)]
pub(super) struct Traffic {
    /// One for each version.
    weights: Vec<u64>,
    total: u64,
    position: AtomicU64,
}

impl Traffic {
    pub(super) fn new(weights: Vec<u64>) -> Self {
        Self { total: weights.iter().sum(), weights, position: AtomicU64::new(0) }
    }

    /// The version for the next request, unless no version has a weight.
    ///
    /// Steps of the golden ratio spread the picks evenly, so even a short run of requests is shared as the weights say.
    pub(super) fn next(&self) -> Option<usize> {
        const STEP: u64 = 0x9E37_79B9_7F4A_7C15;
        if self.total == 0 {
            return None;
        }
        let fraction = self.position.fetch_add(STEP, Ordering::Relaxed);
        let (point, mut reached) = (((u128::from(fraction) * u128::from(self.total)) >> 64) as u64, 0);
        self.weights.iter().position(|weight| {
            reached += weight;
            point < reached
        })
    }

    /// Of equals, the newest.
    pub(super) fn heaviest(&self) -> Option<usize> {
        (0..self.weights.len()).max_by_key(|&index| self.weights[index])
    }
}
