//! Whole installations of a generated wheel, from servers on loopback.

mod caching;
mod downloading;
mod fixture;
mod parts;
mod pip_settings;
mod server;
