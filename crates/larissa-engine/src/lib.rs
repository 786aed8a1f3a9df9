#![doc = include_str!("../README.md")]
//!
//! Start at [`Engine::builder`], [`Model::infer`] and [`Lifecycle`].

mod builder;
mod cache;
mod change;
mod check;
mod contract;
mod deploy;
mod engine;
mod ensemble;
mod error;
mod host;
mod lifecycle;
mod load;
mod policy;
mod request;
mod serve;
mod statistics;
mod sync;
mod table;
mod trace;

pub use builder::EngineBuilder;
pub use check::{Finding, Severity};
pub use contract::ShapeGroup;
pub use deploy::Deployment;
pub use engine::Engine;
pub use error::{Error, ErrorKind, LoadError};
pub use larissa_backend as backend;
pub use larissa_backend::{Device, Metric, MetricKind, MetricSpec, Response, SequenceId, SequenceStep};
pub use larissa_config as config;
pub use larissa_repository as repository;
pub use larissa_repository::{ModelFolder, Repository};
pub use larissa_scheduler as scheduler;
pub use larissa_tensor as tensor;
pub use larissa_tensor::{DataType, Parameter, Parameters, Tensor, TensorMap};
pub use lifecycle::{ControlMode, Lifecycle, LifecycleBuilder, Overrides, StartError};
pub use policy::PolicyContext;
pub use request::Request;
pub use serve::{InstanceStatus, Model, QueuedRequest, Responses, Submission};
pub use statistics::{ComputeTimings, FailureReason, Histogram, Latencies, Stages, Statistics, Timing};
pub use table::{ModelState, ModelStatus};
pub use trace::{Span, Trace};
