//! What passes between a server and its worker.
//!
//! The worker's standard input is a Unix socket for control. Each instance gets a socket of its own, passed over that
//! one. There the server sends a batch and the worker answers it, in turn. An instance that takes calls instead sends
//! responses at any time, and says when it has finished each batch; it may be sent several at once. A worker may also
//! ask for a line, a socket on which it puts questions to the server.
//!
//! Released workers must go on working, so read [`hello`] before changing a message.

mod calls;
mod channel;
mod config;
mod hello;
mod line;
mod link;
mod messages;
mod regions;

pub(crate) use calls::*;
pub(crate) use channel::Channel;
pub(crate) use config::Config;
pub(crate) use hello::Hello;
pub(crate) use line::*;
pub(crate) use link::{Link, Receiver, Sender, Tensors};
pub(crate) use messages::*;
