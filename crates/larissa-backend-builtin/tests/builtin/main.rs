//! Each step, loaded from a folder and run through the backend's traits.

mod after;
mod images;
mod pipelines;
mod support;
mod text;
