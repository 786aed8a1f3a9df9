//! The steps that go before and after a model in an ensemble, so that a pipeline needs no Python.
//!
//! A config says `backend: "builtin"`, and its `step` parameter chooses `tokenize`, `image`, `classify` or `pool`. The
//! backend also offers a [ready pipeline](larissa_backend::Backend::pipeline) for a Hugging Face folder.
//!
//! ```
//! use larissa_backend_builtin::BuiltinBackend;
//!
//! let config = r#"max_batch_size: 4 parameters { key: "step" value { string_value: "classify" } }"#;
//! larissa_backend::kit::check(&BuiltinBackend::new(), config, "no/files/needed")?;
//! # Ok::<(), larissa_backend::kit::Violation>(())
//! ```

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
