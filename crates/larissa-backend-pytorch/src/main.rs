//! The worker that the server starts for each TorchScript model.

use std::process::ExitCode;

use larissa_backend_pytorch::PytorchBackend;

fn main() -> ExitCode {
    larissa_worker::serve(PytorchBackend::new())
}
