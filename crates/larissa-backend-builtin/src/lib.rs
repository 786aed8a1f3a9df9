#![doc = include_str!("../README.md")]

mod architecture;
mod backend;
mod classify;
mod folder;
mod labels;
mod numbers;
mod parameters;
mod picture;
mod pipeline;
mod pool;
mod sentence_model;
mod step;
mod text;

pub use backend::BuiltinBackend;
