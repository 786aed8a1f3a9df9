#![doc = include_str!("../README.md")]
//!
//! # Where things are
//!
//! | To | Use |
//! |---|---|
//! | Read a file | [`ConfigFile`], or [`ConfigParser`] with [`Variables`] |
//! | Edit, check and print | [`ModelConfig`] |
//! | Report a fault of your own at its line | [`Problem`] and [`ConfigFile::explain`] |
//! | Word that report as the parser would | [`closest`] and [`data_type_name`] |
//! | Read the text files beside a config, such as labels | [`decode_text`] |

mod decode;
mod error;
mod file;
mod parser;
mod problem;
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
pub use problem::Problem;
pub use reflect::data_type_name;
pub use schema::*;
pub use suggest::closest;
pub use variables::Variables;
