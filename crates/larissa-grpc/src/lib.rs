#![doc = include_str!("../README.md")]

mod call;
mod codec;
mod config;
mod health;
mod inference;
mod plain;
mod reflection;
mod repository;
mod service;
mod settings;
mod shared_memory;
mod stream;

pub use larissa_api::{self as api, Api, GrpcBody, Restrictions};
pub use service::GrpcService;
