//! Connections that are kept, lost, refused or silent.
#![allow(clippy::unwrap_used)]

mod common;

use std::io::ErrorKind;
use std::time::Duration;

use common::{larissa, listener};
use larissa_client::{Client, ClientError};
use tokio::net::{TcpSocket, TcpStream};

const SCHEMES: &[&str] = if cfg!(feature = "grpc") { &["http", "grpc"] } else { &["http"] };

#[tokio::test]
async fn a_connection_is_kept_and_then_replaced() {
    for (scheme, server) in SCHEMES.iter().zip(larissa()) {
        let (relay, socket) = listener().await;
        let client = Client::new(&format!("{scheme}://{socket}")).unwrap();
        // The relay serves one connection in a round, so a client that opened two would run out of time.
        for _ in 0..2 {
            let carry = async {
                let (mut near, mut far) = (relay.accept().await.unwrap().0, TcpStream::connect(server).await.unwrap());
                tokio::io::copy_bidirectional(&mut near, &mut far).await
            };
            let calls = async {
                // The first call may go out before the client learns that the last round's connection is gone.
                _ = client.is_live().await;
                for _ in 0..5 {
                    assert!(client.is_live().await.unwrap());
                }
            };
            tokio::select! {
                _ = carry => panic!("{scheme}: the client closed its connection"),
                outcome = tokio::time::timeout(Duration::from_secs(60), calls) => outcome.unwrap(),
            }
        }
    }
}

#[tokio::test]
async fn a_refused_connection_names_the_address() {
    // Bound but not listening, so that nothing else can take the port.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    for scheme in SCHEMES {
        let address = format!("{scheme}://{}", closed.local_addr().unwrap());
        let error = Client::new(&address).unwrap().is_live().await.unwrap_err();
        assert_eq!(error.to_string(), format!("cannot connect to {address}"));
        assert!(matches!(error, ClientError::Connect { source, .. } if source.kind() == ErrorKind::ConnectionRefused));
    }
}

#[tokio::test]
async fn a_silent_server_runs_out_the_timeout() {
    let (_silent, socket) = listener().await;
    for scheme in SCHEMES {
        let client = Client::builder(&format!("{scheme}://{socket}")).timeout(Duration::from_millis(20));
        let error = client.build().unwrap().is_live().await.unwrap_err();
        assert!(matches!(error, ClientError::Timeout { .. }), "{error:?}");
    }
}

#[test]
fn headers_are_checked_and_never_shown() {
    let with = |name, value| Client::builder("localhost:1").header(name, value);
    for (name, value) in [("a b", "secret"), ("a", "secret\r\nb: c"), ("Content-Length", "1"), ("grpc-timeout", "1S")] {
        let error = with(name, value).build().unwrap_err().to_string();
        assert!(error.contains(name) && !error.contains("secret"), "{error}");
    }
    assert!(!format!("{:?} {:?}", with("a", "secret"), with("a", "secret").build().unwrap()).contains("secret"));
}
