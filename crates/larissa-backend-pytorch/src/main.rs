//! The worker that the server starts for each TorchScript model.

use std::process::ExitCode;

use larissa_backend_pytorch::PytorchBackend;

fn main() -> ExitCode {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    larissa_worker::serve(PytorchBackend::new())
}
