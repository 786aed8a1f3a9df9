//! Parses, checks and prints Triton's `config.pbtxt`.
//!
//! [`ModelConfig`] has a typed field for everything that Triton's has. It parses from and prints as the protobuf
//! text format, and goes through serde as proto3 JSON. A [`ConfigFile`] also remembers where each field was written,
//! so that a [`Problem`] found later can be shown in place.
//!
//! ```
//! use larissa_config::ModelConfig;
//!
//! let mut config: ModelConfig = r#"backend: "onnxruntime" max_batch_size: 8"#.parse()?;
//! config.dynamic_batching.get_or_insert_default().max_queue_delay_microseconds = 100;
//! assert!(config.problems().is_empty());
//! assert!(config.to_string().ends_with("dynamic_batching {\n  max_queue_delay_microseconds: 100\n}\n"));
//!
//! let error = "max_batch: 8".parse::<ModelConfig>().unwrap_err();
//! assert_eq!(error.help(), Some("did you mean `max_batch_size`?"));
//! # Ok::<(), larissa_config::ConfigError>(())
//! ```

mod decode;
mod error;
mod file;
mod parser;
mod reflect;
mod schema;
mod sequence_tensors;
mod suggest;
mod text;
mod validate;
mod variables;

pub use decode::decode_text;
pub use error::ConfigError;
pub use file::ConfigFile;
pub use larissa_tensor::DataType;
pub use parser::{ConfigParser, MAX_FILE_BYTES};
pub use reflect::data_type_name;
pub use schema::*;
pub use suggest::closest;
pub use validate::Problem;
pub use variables::Variables;
