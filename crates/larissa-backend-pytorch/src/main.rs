//! The worker that the server starts for each TorchScript model.

use std::process::ExitCode;

use larissa_backend_pytorch::PytorchBackend;

fn main() -> ExitCode {
    // The server shares its standard error with its workers.
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(tracing::Level::WARN)
        .with_target(false)
        .init();
    larissa_worker::serve(PytorchBackend::new())
}
