//! Tests through the public API, against servers on loopback and in an environment of their own.

mod addresses;
mod caching;
mod credentials;
mod downloading;
mod fixture;
mod hub;
mod listing;
mod server;
mod throttling;
