use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use super::fixture::{Fixture, fails, fetch_all, text};
use super::server::Answer;
use crate::Progress;

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz";

#[test]
fn files_and_ranges_arrive_side_by_side_and_are_reported() {
    let mut fixture = Fixture::new(&[("m/1/large", LETTERS), ("m/small", "small")]);
    fixture.stores.limits.range_bytes = 10;
    let events = Arc::new(Mutex::new((Vec::new(), 0)));
    let seen = events.clone();
    fixture.stores = fixture.stores.on_progress(move |progress| match (progress, &mut *seen.lock().unwrap()) {
        (Progress::Started { address, total_bytes, .. }, (lines, _)) => lines.push(format!("{address} {total_bytes}")),
        (Progress::Advanced { bytes, .. }, (_, done)) => *done += bytes,
        (Progress::Finished { .. }, (lines, done)) => lines.push(format!("finished {done}")),
    });
    let store = fixture.open("");
    let files = store.list().unwrap();

    // No request is answered until all four have been made.
    let (count, all_here) = (Mutex::new(0), Condvar::new());
    fixture.intercept(move |_, answer| {
        let mut count = count.lock().unwrap();
        *count += 1;
        all_here.notify_all();
        let waited = all_here.wait_timeout_while(count, Duration::from_secs(60), |count| *count < 4).unwrap();
        if waited.1.timed_out() { Answer::new(400, "") } else { answer }
    });
    assert_eq!(text(&*store.fetch(&files).unwrap(), "m/1/large"), LETTERS);
    assert_eq!(fixture.downloads(), ["m/1/large", "m/1/large", "m/1/large", "m/small"]);
    store.fetch(&files).unwrap();
    assert_eq!(events.lock().unwrap().0, [format!("{} 31", fixture.address("m")), "finished 31".into()]);
}

#[test]
fn a_broken_body_is_resumed_for_as_long_as_it_advances() {
    let fixture = Fixture::new(&[("file", LETTERS)]);
    fixture.intercept(|request, answer| if request.path == "/bucket/file" { answer.cut(3) } else { answer });
    assert_eq!(text(&*fetch_all(&*fixture.open("")), "file"), LETTERS);
    assert_eq!(fixture.server.take().last().unwrap().header("range"), "bytes=24-25");
}

#[test]
fn passing_failures_are_retried_and_lasting_ones_are_not() {
    let fixture = Fixture::new(&[("file", LETTERS)]);
    let count = AtomicUsize::new(0);
    fixture.intercept(move |_, answer| match count.fetch_add(1, Ordering::Relaxed) % 3 {
        0 => Answer::new(503, ""),
        1 => Answer::new(429, ""),
        _ => answer,
    });
    assert_eq!(text(&*fetch_all(&*fixture.open("")), "file"), LETTERS);
    assert_eq!(fixture.server.take().len(), 6);

    for (status, tries) in [(503, 5), (404, 1), (403, 1)] {
        fixture.intercept(move |_, _| Answer::new(status, "<Error><Code>Why</Code><Token-0>SECRET</Token-0></Error>"));
        fails(fixture.open("m").list(), &[&fixture.address("m"), &status.to_string(), "(Why)"]);
        assert_eq!(fixture.server.take().len(), tries);
    }
}

#[test]
fn a_file_replaced_in_mid_download_is_never_mixed() {
    let fixture = Fixture::new(&[("file", LETTERS)]);
    let store = fixture.open("");
    let files = store.list().unwrap();
    let keys = fixture.keys.clone();
    fixture.intercept(move |_, answer| {
        keys.lock().unwrap().insert("file".into(), LETTERS.to_uppercase().into());
        answer.cut(10)
    });
    fails(store.fetch(&files), &["\"file\"", "changed since it was listed"]);

    // This server ignores If-Match.
    fixture.intercept(|request, _| Answer::file(request, LETTERS.to_uppercase().as_bytes()).header("ETag", "\"new\""));
    fails(store.fetch(&files), &["changed since it was listed"]);
    assert_eq!(fixture.files_in("blobs").len() + fixture.files_in("partial").len(), 0);
}

#[test]
fn a_store_that_hangs_up_is_named() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let mut fixture = Fixture::new(&[]);
    fixture.set(&[("AZURE_STORAGE_SERVICE_ENDPOINT", &format!("http://{host}"))]);
    let store = fixture.stores.open("as://account/c?sig=SECRET").unwrap();
    fails(store.list(), &["cannot list as://account/c", &host, "check the address"]);
}

#[test]
fn a_proxy_carries_requests() {
    let mut fixture = Fixture::new(&[]);
    fixture.set(&[("HTTP_PROXY", &format!("ann:p%40ss@{}", fixture.server.host))]);
    assert_eq!(fixture.stores.open("s3://store.invalid:9000/bucket").unwrap().list().unwrap(), []);
    let request = &fixture.server.take()[0];
    assert_eq!(request.path, "http://store.invalid:9000/bucket");
    assert_eq!(request.header("proxy-authorization"), "Basic YW5uOnBAc3M=");
}

#[test]
fn a_store_may_be_used_and_dropped_inside_a_runtime() {
    let fixture = Fixture::new(&[("a/file", "a"), ("b/file", "b")]);
    let (one, other) = (fixture.open("a"), fixture.open("b"));
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async move {
        assert_eq!(text(&*fetch_all(&*one), "file"), "a");
        drop(one);
        let in_pool = tokio::task::spawn_blocking(move || text(&*fetch_all(&*other), "file"));
        assert_eq!(in_pool.await.unwrap(), "b");
    });
}

#[test]
fn a_refusal_is_judged_by_its_code() {
    let fixture = Fixture::new(&[]);
    let xml = |code| format!("<Error><Code>{code}</Code></Error>");
    let json = r#"{"error": {"message": "SECRET", "errors": [{"reason": "accountDisabled"}]}}"#;
    for (status, body, word, tries) in [
        (400, xml("RequestTimeout"), "RequestTimeout", 5),
        (400, xml("Throttling"), "Throttling", 5),
        (400, xml("InvalidRequest"), "InvalidRequest", 1),
        (400, xml("IllegalLocationConstraintException"), "set AWS_REGION", 1),
        (403, xml("InvalidObjectState"), "archive tier", 1),
        (409, xml("BlobArchived"), "archive tier", 1),
        (403, xml("RequestTimeTooSkewed"), "clock", 1),
        (409, xml("PublicAccessNotPermitted"), "no credentials", 1),
        (403, json.to_owned(), "(accountDisabled)", 1),
    ] {
        fixture.intercept(move |_, _| Answer::new(status, &*body));
        fails(fixture.open("").list(), &[word]);
        assert_eq!(fixture.server.take().len(), tries, "{word}");
    }
}

#[test]
fn an_object_arrives_as_it_is_stored_whatever_its_metadata() {
    let fixture = Fixture::new(&[("file", LETTERS)]);
    fixture.intercept(|_, answer| {
        let answer = answer.header("Content-Disposition", "attachment; filename=modèle");
        answer.header("x-amz-meta-author", "Zoë").header("Content-Encoding", "gzip")
    });
    assert_eq!(text(&*fetch_all(&*fixture.open("")), "file"), LETTERS);
    assert!(fixture.server.take().iter().all(|request| request.header("accept-encoding") == "identity"));
}
