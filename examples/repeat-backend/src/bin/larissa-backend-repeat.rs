//! The backend as a worker for the stock server.

fn main() -> std::process::ExitCode {
    larissa_worker::serve(repeat_backend::RepeatBackend)
}
