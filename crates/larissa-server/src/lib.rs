#![doc = include_str!("../README.md")]

mod activity;
mod body;
mod builder;
mod bulk;
mod connection;
mod endpoint;
mod error;
mod front;
mod limits;
mod linger;
mod origins;
mod server;
mod socket;
mod tls;

pub use body::RequestBody;
pub use builder::{Reserved, ServerBuilder};
pub use endpoint::{Address, Endpoint, Protocol};
pub use error::ServerError;
pub use front::FrontEnd;
pub use larissa_api::{self as api, Api, Restrictions};
pub use larissa_grpc::GrpcService;
pub use larissa_http::{HttpService, MetricsService};
pub use limits::Limits;
pub use origins::Origins;
pub use server::Server;
pub use tls::Tls;

type BoxError = Box<dyn std::error::Error + Send + Sync>;
