//! Runs the backend on tiny models with random weights. `tests/larissa/test_candle.py` compares it with `transformers`.

#![allow(clippy::unwrap_used)]

mod architectures;
mod bad_files;
mod bad_input;
mod custom;
mod tiny;
