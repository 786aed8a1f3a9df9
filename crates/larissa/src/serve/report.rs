//! What is printed at start-up.

use larissa_engine::{Engine, ModelState, ModelStatus};
use larissa_server::{Address, Protocol, Server};

use crate::terminal::{as_text, print};

/// `log_too` repeats the failures in the log, for when that is not where this table goes.
pub(super) fn models(engine: &Engine, when_empty: &str, log_too: bool) {
    let statuses = engine.statuses();
    if statuses.is_empty() {
        return print(format_args!("No models are loaded. {when_empty}\n"));
    }
    let names: Vec<_> = statuses.iter().map(|status| as_text(&status.name, "").replace('\n', r"\n")).collect();
    let width = names.iter().map(|name| name.chars().count()).fold("MODEL".len(), usize::max);
    print(format_args!("{:width$}  VERSION  STATUS", "MODEL"));
    for (name, status @ ModelStatus { version, state, .. }) in names.iter().zip(&statuses) {
        let status = match state {
            ModelState::Failed(reason) => {
                if log_too {
                    tracing::error!("model {name:?} failed to load: {reason}");
                }
                format!("failed\n    {}", as_text(reason, "    "))
            }
            ModelState::Ready => match devices(engine, &status.name, version.as_deref()) {
                none if none.is_empty() => "ready".to_owned(),
                devices => format!("ready on {devices}"),
            },
            ModelState::Incomplete(reason) => format!("not ready\n    {}", as_text(reason, "    ")),
            _ if is_without_workers(engine, status) => "no workers".to_owned(),
            _ => "restarting".to_owned(),
        };
        print(format_args!("{name:width$}  {:7}  {status}", version.as_deref().unwrap_or("-")));
    }
    print("");
}

fn is_without_workers(engine: &Engine, status: &ModelStatus) -> bool {
    engine.main_version(&status.name, status.version.as_deref()).is_ok_and(|model| model.instances().is_empty())
}

fn devices(engine: &Engine, name: &str, version: Option<&str>) -> String {
    let names = |model: larissa_engine::Model| model.devices().iter().map(ToString::to_string).collect::<Vec<_>>();
    engine.model(name, version).map(names).unwrap_or_default().join(", ")
}

pub(super) fn addresses(server: &Server, serves_v2: bool, host_was_chosen: bool) {
    for (protocol, endpoint) in server.endpoints() {
        let (address, scheme) = (endpoint.address(), if endpoint.is_secure() { "https" } else { "http" });
        match (protocol, address) {
            (Protocol::Http, Address::Tcp(_)) if serves_v2 => {
                print(format_args!("{protocol:8} {scheme}://{address}/v2"));
                print(format_args!("{:8} {scheme}://{address}/docs", "Docs"));
            }
            (Protocol::Http, Address::Tcp(_)) => print(format_args!("{protocol:8} {scheme}://{address}")),
            (Protocol::Metrics, Address::Tcp(_)) => print(format_args!("{protocol:8} {scheme}://{address}/metrics")),
            _ => print(format_args!("{protocol:8} {address}")),
        }
    }
    let is_loopback = |address: &Address| matches!(address, Address::Tcp(address) if address.ip().is_loopback());
    if !host_was_chosen && server.endpoints().any(|(_, endpoint)| is_loopback(endpoint.address())) {
        print("Only this machine can reach a loopback address. Pass --host 0.0.0.0 to serve others.");
    }
}
