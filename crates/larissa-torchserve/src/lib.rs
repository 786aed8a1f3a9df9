#![doc = include_str!("../README.md")]

mod fault;
mod grpc;
mod management;
mod meters;
mod prediction;
mod registry;
mod rest;
mod server;
mod settings;
mod tokens;

pub use grpc::TorchServeGrpc;
pub use larissa_api::{self as api, Api, GrpcBody, Restrictions};
pub use rest::{ResponseBody, ResponseFuture, TorchServeHttp};
pub use server::{Port, TorchServe};
pub use settings::{Address, Properties, Settings, SettingsError};

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
