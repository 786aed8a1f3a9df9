//! What passes between a server and its worker.
//!
//! The worker's standard input is a Unix socket for control. Each instance gets a socket of its own, passed over that
//! one. On every socket the server asks and the worker answers, strictly in turn.

mod channel;
mod link;
mod messages;
mod regions;

pub(crate) use channel::Channel;
pub(crate) use link::Link;
pub(crate) use messages::*;
