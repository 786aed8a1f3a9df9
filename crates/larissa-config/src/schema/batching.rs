use std::collections::BTreeMap;

use crate::reflect::{choice, message};

message! {
    /// Merges requests into batches.
    DynamicBatching {
        /// Sizes at which a batch leaves without waiting.
        preferred_batch_size: Vec<i32>,
        /// How long a request may be held for others to join it.
        max_queue_delay_microseconds: u64,
        /// Whether responses leave in the order their requests came.
        preserve_ordering: bool,
        /// How many priority levels there are. 1 is the highest.
        priority_levels: u64,
        /// The level of a request that names none.
        default_priority_level: u64,
        /// The policy of every level that has none of its own.
        default_queue_policy: Option<QueuePolicy>,
        /// Policies by level.
        priority_queue_policy: BTreeMap<u64, QueuePolicy>,
    }

    /// The limits of one priority level's queue.
    QueuePolicy {
        /// What becomes of a request that times out.
        timeout_action: TimeoutAction,
        /// How long a request may wait; 0 means for ever.
        default_timeout_microseconds: u64,
        /// Whether a request may ask for a shorter timeout.
        allow_timeout_override: bool,
        /// How many requests may wait; 0 leaves it to the server.
        max_queue_size: u32,
    }
}

choice! {
    /// What becomes of a request that times out in the queue.
    TimeoutAction {
        /// It fails.
        Reject = "REJECT",
        /// It goes behind the others of its level.
        Delay = "DELAY",
    }
}
