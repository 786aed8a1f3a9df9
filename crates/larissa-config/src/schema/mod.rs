//! Triton's `ModelConfig`, field for field. Each of a `oneof`'s fields is an `Option`.

mod batching;
mod instances;
mod model;
mod optimization;
mod pipelines;
mod tensors;

pub use batching::*;
pub use instances::*;
pub use model::*;
pub use optimization::*;
pub use pipelines::*;
pub use tensors::*;
