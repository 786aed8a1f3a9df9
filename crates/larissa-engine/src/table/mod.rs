//! Which versions answer under which names.

mod slot;
mod status;
mod traffic;
mod turns;

pub(crate) use self::slot::Slot;
pub use self::status::{ModelState, ModelStatus};
pub(crate) use self::turns::{Turn, Turns};
