#![doc = include_str!("../README.md")]

mod backend;
mod compile;
mod model;
mod ports;
mod tensor;

pub use backend::OpenVinoBackend;
pub use larissa_runtimes::Installer;

/// The runtime wraps its reason in a line for each source file that it passed through.
fn reason(error: openvino::InferenceError) -> String {
    let text = error.message.unwrap_or_else(|| error.kind.to_string());
    let is_reason = |line: &&str| !line.is_empty() && !line.starts_with("Exception from ");
    text.lines().map(str::trim).filter(is_reason).collect::<Vec<_>>().join(" ")
}

fn failure(error: openvino::InferenceError) -> larissa_backend::BackendError {
    larissa_backend::BackendError::internal(reason(error))
}
