use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::fixture::*;
use super::server::{Connection, Server};
use crate::Progress;

fn begin_wheel(connection: &mut Connection) {
    connection.begin(200, &format!("Content-Length: {}", WHEEL.len()));
}

#[test]
fn a_json_index_is_read_relative_to_where_it_redirected() {
    let index = Server::start(|request, connection| match request.target.as_str() {
        "/simple/demo/" => connection.redirect("/moved/"),
        "/moved/" if request.header("accept").unwrap().starts_with("application/vnd.pypi.simple.v1+json") => {
            connection.respond(200, format!(r#"{{"files": [{{"filename": "{FILE}", "url": "blob"}}]}}"#));
        }
        "/moved/blob" => connection.respond(200, &*WHEEL),
        _ => connection.respond(404, ""),
    });
    assert_installs(&Machine::new().installer(&index).index_url(index.url("/simple/")));
}

#[test]
fn a_wrong_hash_is_refused_and_leaves_nothing() {
    let (machine, index) =
        (Machine::new(), index_with_wheel(|_, connection| connection.respond(200, vec![0; WHEEL.len()])));
    assert_fails(&machine.installer(&index), "expected SHA-256");
    assert_eq!(index.wheel_requests(), 1);
    assert_eq!(names_in(machine.slot().parent().unwrap()), ["onnx-1.32.0-test.lock"]);
}

#[test]
fn a_wrong_size_is_refused_whether_announced_or_not() {
    let index = index_with_wheel(|_, connection| connection.respond(200, "Sign in"));
    assert_fails(&Machine::new().installer(&index), "found 7");

    let index = index_with_wheel(|_, connection| {
        connection.begin(200, "Server: test");
        connection.send(&WHEEL.repeat(2));
    });
    assert_fails(&Machine::new().installer(&index), "found more");
}

#[test]
fn cut_off_and_refused_downloads_are_retried() {
    let index = index_with_wheel(|attempt, connection| match attempt {
        1 => {
            begin_wheel(connection);
            connection.send(&WHEEL[..100]);
        }
        2 => {
            connection.begin(200, "Server: test");
            connection.send(&WHEEL[..100]);
        }
        3 => connection.respond(503, ""),
        _ => connection.respond(200, &*WHEEL),
    });
    let (sender, steps) = mpsc::channel();
    let total = WHEEL.len() as u64;
    assert_installs(&Machine::new().installer(&index).on_progress(move |progress| match progress {
        Progress::Started { file: FILE, total_bytes } if total_bytes == Some(total) => sender.send("start").unwrap(),
        Progress::Advanced { done_bytes } if done_bytes == total => sender.send("full").unwrap(),
        Progress::Finished => sender.send("end").unwrap(),
        _ => {}
    }));
    assert_eq!(steps.try_iter().collect::<Vec<_>>(), ["start", "end", "start", "end", "start", "full", "end"]);
}

#[test]
fn retries_and_redirects_come_to_an_end() {
    let index = index_with_wheel(|_, connection| connection.respond(503, ""));
    assert_fails(&Machine::new().installer(&index), "answered 503 Service Unavailable (tried 5 times)");

    // This one cannot resume, and never gets further.
    let index = index_with_wheel(|_, connection| {
        begin_wheel(connection);
        connection.send(&WHEEL[..100]);
    });
    assert_fails(&Machine::new().installer(&index), "(tried 5 times)");

    let index = Server::start(|_, connection| connection.redirect("/again"));
    assert_fails(&Machine::new().installer(&index), "redirects more than 10 times");
}

#[test]
fn a_silent_download_times_out_but_a_slow_one_does_not() {
    let index = index_with_wheel(|attempt, connection| {
        begin_wheel(connection);
        if attempt == 1 {
            return connection.stall_until_the_client_leaves();
        }
        for piece in WHEEL.chunks(WHEEL.len() / 30) {
            thread::sleep(Duration::from_millis(50));
            connection.send(piece);
        }
    });
    let mut machine = Machine::new();
    machine.set("PIP_TIMEOUT", "1");
    assert_installs(&machine.installer(&index));
}

#[test]
fn extra_indexes_are_tried_in_turn_and_all_reported() {
    let (mut machine, index) = (Machine::new(), index());
    let empty = Server::start(|_, connection| connection.respond(200, "<html></html>"));
    machine.set("PIP_EXTRA_INDEX_URL", format!("file:///wheels {}", index.url("/nothing")));
    for reason in ["does not list the file", "expected an http or https URL", "answered 404"] {
        assert_fails(&machine.installer(&empty), reason);
    }
    machine.set("PIP_EXTRA_INDEX_URL", format!("nonsense {}", index.url("/simple")));
    assert_installs(&machine.installer(&empty));
}

#[test]
fn credentials_go_only_to_the_origin_of_the_index() {
    let storage = index();
    let elsewhere = storage.url(&format!("/files/{FILE}"));
    let index = index_with_wheel(move |_, connection| connection.redirect(&elsewhere));
    let url = format!("http://ann:p%40ss@{}/simple", index.address);
    assert_installs(&Machine::new().installer(&index).index_url(url));

    assert_eq!(index.requests().len(), 2);
    assert!(index.requests().iter().all(|request| request.header("authorization") == Some("Basic YW5uOnBAc3M=")));
    assert_eq!(storage.requests()[0].header("authorization"), None);
}

#[test]
fn credentials_are_never_shown() {
    let index = Server::start(|_, connection| connection.respond(401, ""));
    for (start, expected) in [
        ("http://ann:hunter2", "answered 401"),
        ("http://ann:hunter2/x", "expected an index URL"),
        ("ann:hunter2", "expected an http or https URL"),
    ] {
        let installer = Machine::new().installer(&index).index_url(format!("{start}@{}/simple", index.address));
        let error = assert_fails(&installer, expected);
        let shown = format!("{error} {error:?} {installer:?}");
        assert!(!shown.contains("hunter2") && !shown.contains("ann:"), "{shown}");
    }
}

#[test]
fn the_proxy_is_used_with_its_credentials() {
    let (mut machine, index, proxy) = (Machine::new(), index(), index());
    machine.set("HTTP_PROXY", format!("ann:p%40ss@{}", proxy.address));
    assert_installs(&machine.installer(&index).index_url("http://index.invalid/simple"));

    let tunnel = &proxy.requests()[0];
    assert_eq!((&*tunnel.method, &*tunnel.target), ("CONNECT", "index.invalid:80"));
    assert_eq!(tunnel.header("proxy-authorization"), Some("Basic YW5uOnBAc3M="));
}

#[test]
fn loopback_is_exempt_from_the_variables_but_not_from_the_pip_setting() {
    let (mut machine, index, proxy) = (Machine::new(), index(), index());
    machine.set("http_proxy", proxy.url(""));
    assert_installs(&machine.installer(&index).cache_directory(machine.path("direct")));
    assert_eq!((index.wheel_requests(), proxy.wheel_requests()), (1, 0));

    machine.write("etc/pip.conf", format!("[global]\nproxy = {}", proxy.url("")));
    assert_installs(&machine.installer(&index));
    assert_eq!((index.wheel_requests(), proxy.wheel_requests()), (1, 1));
}

#[test]
fn a_broken_download_is_resumed_for_as_long_as_it_advances() {
    let index = Server::start(|request, connection| {
        if !request.is_for_wheel() {
            return answer_as_index(request, connection);
        }
        let first = request.header("range").map(|range| range["bytes=".len()..].split('-').next().unwrap());
        let rest = &WHEEL[first.map_or(0, |first| first.parse().unwrap())..];
        connection.begin(if first.is_some() { 206 } else { 200 }, &format!("Content-Length: {}", rest.len()));
        connection.send(&rest[..rest.len().min(20)]);
    });
    assert_installs(&Machine::new().installer(&index));
    assert_eq!(index.wheel_requests(), WHEEL.len().div_ceil(20));
    assert!(index.requests().iter().all(|request| request.header("accept-encoding") == Some("identity")));
}

#[test]
fn a_pause_that_the_index_asks_for_is_taken_unless_it_is_too_long() {
    let mut began = None;
    let index =
        index_with_wheel(move |_, connection| match began.get_or_insert_with(Instant::now).elapsed().as_secs() {
            0 => connection.begin(429, "Retry-After: 1"),
            _ => connection.respond(200, &*WHEEL),
        });
    assert_installs(&Machine::new().installer(&index));
    assert_eq!(index.wheel_requests(), 2);

    for header in ["Retry-After: 3600", "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT"] {
        let index = index_with_wheel(move |_, connection| connection.begin(503, header));
        assert_fails(&Machine::new().installer(&index), "asked for a pause of");
        assert_eq!(index.wheel_requests(), 1);
    }
}
