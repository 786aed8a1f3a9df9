//! The protobuf text format.

mod printer;
mod reader;
mod recovery;
mod token;

pub(crate) use printer::{Printer, quote};
pub(crate) use reader::{Reader, Spans};
