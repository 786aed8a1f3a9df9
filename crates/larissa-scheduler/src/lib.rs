#![doc = include_str!("../README.md")]
//!
//! Start at [`Scheduler`] and [`Job`]. To write a policy see [`Policy`], and to change one, [`Layer`].

mod driver;
mod dynamic;
mod in_order;
mod layer;
mod limiter;
mod policy;
mod sequence;

pub use driver::Scheduler;
pub use dynamic::{BatchingOptions, DynamicBatcher, Job, OnTimeout, Overload, QueueLimits};
pub use in_order::{InOrder, Turn};
pub use layer::{Layer, Layered};
pub use limiter::{Claim, ClaimError, Permit, RateLimiter};
pub use policy::{Next, Policy, Refusal, Refused, Ticket};
pub use sequence::{SequenceBatcher, SequenceJob, SequenceOptions};
