//! A loaded model at work: its queue, its instances' threads and the way back to callers.

mod calls;
mod core;
mod courtesy;
mod crew;
mod express;
mod instance;
mod job;
mod memory;
mod merged;
mod model;
mod outbox;
mod own_policy;
pub(crate) mod queue;
mod remains;
mod room;
mod slots;
mod submission;

pub(crate) use self::core::{Core, Route};
pub use self::crew::InstanceStatus;
pub(crate) use self::crew::{Crew, Weights};
pub use self::job::QueuedRequest;
pub use self::model::Model;
pub(crate) use self::outbox::{Delivery, Listener, Reply};
pub(crate) use self::own_policy::Bounded;
pub(crate) use self::remains::Remains;
pub(crate) use self::room::Room;
pub use self::submission::{Responses, Submission};
