use std::fmt;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::body::Intake;
use crate::builder::Common;
use crate::connection::Connections;
use crate::front::Front;
use crate::socket::Listener;
use crate::{Api, Endpoint, Protocol, ServerBuilder, ServerError};

/// A server whose ports are open.
pub struct Server {
    pub(crate) common: Common,
    pub(crate) ports: Vec<Listening>,
}

pub(crate) struct Listening {
    pub(crate) listener: Listener,
    pub(crate) endpoint: Endpoint,
    pub(crate) front: Front,
}

impl Server {
    /// Starts with no ports. The services given to it should be built on clones of this `api`.
    pub fn builder(api: Api) -> ServerBuilder {
        ServerBuilder::new(api)
    }

    /// What is served where, with the real port in place of a 0.
    pub fn endpoints(&self) -> impl Iterator<Item = (Protocol, &Endpoint)> {
        self.ports.iter().map(|port| (port.front.protocol, &port.endpoint))
    }

    /// Serves until `stop` completes. Then it turns not ready, waits out the drain delay, closes the ports and idle
    /// connections, answers the requests that it has accepted, and unloads the models.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<(), ServerError> {
        let (Self { common, ports }, tasks) = (self, TaskTracker::new());
        let intake = Intake::new(common.limits);
        for port in ports {
            let connections = Connections::new(&port.endpoint, port.front.protocol, &common, Arc::clone(&intake));
            tasks.spawn(port.accept(connections.into(), common.api.clone(), tasks.clone()));
        }
        let keeper = AbortOnDropHandle::new(tokio::spawn(Arc::clone(&common.linger).keep_awake()));
        stop.await;
        drop(keeper);
        let Common { api, drain_delay, exit_timeout, .. } = common;
        if !drain_delay.is_zero() {
            api.engine().drain();
            tokio::time::sleep(drain_delay).await;
        }
        api.drain();
        tasks.close();
        let finish = async {
            tasks.wait().await;
            _ = tokio::task::spawn_blocking(move || api.engine().shut_down()).await;
        };
        tokio::time::timeout(exit_timeout, finish).await.map_err(|_| ServerError::ExitTimeout { timeout: exit_timeout })
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("ports", &Vec::from_iter(self.endpoints())).finish_non_exhaustive()
    }
}

impl Listening {
    async fn accept(self, connections: Arc<Connections>, api: Api, tasks: TaskTracker) {
        // Running out of descriptors passes when other connections close. Retrying at once would only spin.
        const PAUSE: Duration = Duration::from_millis(100);
        let accepting = async {
            loop {
                match self.listener.accept().await {
                    Ok(socket) => (self.front.spawn)(Arc::clone(&connections), socket, &tasks),
                    Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {
                    }
                    Err(error) => {
                        tracing::error!("cannot accept a connection on {}: {error}", self.endpoint.address);
                        tokio::time::sleep(PAUSE).await;
                    }
                }
            }
        };
        tokio::select! {
            () = accepting => {}
            () = api.draining() => {}
        }
    }
}
