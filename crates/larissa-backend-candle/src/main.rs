//! The Candle backend as a worker, which is how it reaches a GPU.

use larissa_backend_candle::CandleBackend;

fn main() -> std::process::ExitCode {
    larissa_worker::serve(CandleBackend::new())
}
