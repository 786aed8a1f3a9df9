#![doc = include_str!("../README.md")]

mod error;
mod measure;
mod report;
mod search;
mod shapes;

pub use error::PerfError;
pub use larissa_client as client;
pub use measure::{Latency, Load, Measurement, Plan, Progress, ServerSplit, Subject, Target, Warning};
pub use report::Report;
pub use search::{Candidate, Reading, Search, Settings, Space, Stage, Trial, Tuning};
pub use shapes::Shapes;
