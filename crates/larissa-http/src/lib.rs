#![doc = include_str!("../README.md")]

mod body;
mod coding;
mod docs;
mod generate;
mod infer;
mod metrics;
mod offload;
mod raw;
mod repository;
mod response;
mod route;
mod service;
mod settings;
mod shared_memory;
mod v1;

pub use larissa_api::{self as api, Api, Restrictions};
pub use larissa_cuda::Monitor;
pub use metrics::MetricsService;
pub use response::ResponseBody;
pub use service::HttpService;
