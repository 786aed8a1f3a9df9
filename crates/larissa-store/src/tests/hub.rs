use ring::digest::{SHA256, digest};
use serde_json::json;

use super::fixture::{Fixture, fails, fetch_all, paths, text};
use super::server::{Answer, Server};
use crate::checksum::hex;

const WEIGHTS: &str = "the weights of a model";
/// From `echo hello | git hash-object --stdin`.
const HELLO: &str = "ce013625030ba8dba906f756967f9e9ca394464a";

/// A hub whose large file is on a second host, which redirects once more and then sends `weights`.
fn hub(weights: &'static str) -> (Fixture, Server) {
    let files = Server::start(move |request| match &*request.path {
        "/first" => Answer::new(302, "").header("Location", "/second?signature=SECRET"),
        _ => Answer::file(request, weights.as_bytes()),
    });
    let mut fixture = Fixture::new(&[]);
    fixture.set(&[("HF_ENDPOINT", &fixture.server.url.clone())]);
    fixture.stores.limits.range_bytes = 8;
    let elsewhere = format!("{}/first", files.url);
    fixture.intercept(move |request, _| match (&*request.path, request.parameter("cursor")) {
        ("/api/models/o/n/revision/main" | "/api/models/o/n/revision/refs/pr/1", _) => {
            Answer::new(200, r#"{"sha": "c0ffee"}"#)
        }
        ("/api/models/o/n/tree/c0ffee", "") => {
            let page = json!([
                {"type": "directory", "path": "onnx", "oid": "0"},
                {"type": "file", "path": "../up", "oid": HELLO, "size": 6},
                {"type": "file", "path": "a #1.txt", "oid": HELLO, "size": 6},
            ]);
            Answer::new(200, page.to_string()).header("Link", "<https://hub.invalid/x?cursor=2>; rel=\"next\"")
        }
        ("/api/models/o/n/tree/c0ffee", _) => {
            let lfs = json!({"oid": hex(digest(&SHA256, WEIGHTS.as_bytes()).as_ref()), "size": WEIGHTS.len()});
            Answer::new(200, json!([{"type": "file", "path": "onnx/m.onnx", "oid": "0", "lfs": lfs}]).to_string())
        }
        ("/o/n/resolve/c0ffee/a #1.txt", _) => Answer::new(307, "").header("Location", "/moved"),
        ("/moved", _) => Answer::new(200, "hello\n"),
        ("/o/n/resolve/c0ffee/onnx/m.onnx", _) => Answer::new(302, "").header("Location", &elsewhere),
        ("/api/models/o/old/revision/main", _) => Answer::new(307, "").header("Location", "../../n/revision/main"),
        ("/api/models/o/old/tree/c0ffee", cursor) => {
            Answer::new(307, "").header("Location", &format!("../../n/tree/c0ffee?cursor={cursor}"))
        }
        ("/o/old/resolve/c0ffee/onnx/m.onnx", _) => {
            Answer::new(307, "").header("Location", "/o/n/resolve/c0ffee/onnx/m.onnx")
        }
        _ => Answer::new(401, "").header("X-Error-Code", "RepoNotFound"),
    });
    (fixture, files)
}

#[test]
fn files_come_from_the_listed_commit_and_the_token_stays_with_the_hub() {
    let (fixture, files) = hub(WEIGHTS);
    fixture.write(".cache/huggingface/token", "\u{feff}hf_SECRET\r\n");
    let store = fixture.stores.open("hf://o/n@refs/pr/1").unwrap();
    assert_eq!(paths(&store.list().unwrap()), ["a #1.txt", "onnx/m.onnx"]);
    let snapshot = fetch_all(&*store);
    assert_eq!((text(&*snapshot, "a #1.txt"), text(&*snapshot, "onnx/m.onnx")), ("hello\n".into(), WEIGHTS.into()));
    assert!(fixture.server.take().iter().all(|request| request.header("authorization") == "Bearer hf_SECRET"));
    assert_eq!(files.take().iter().map(|request| request.header("authorization")).collect::<Vec<_>>(), [""; 6]);
}

#[test]
fn a_path_may_be_a_folder_or_a_file() {
    let (fixture, _files) = hub(WEIGHTS);
    for address in ["hf://o/n/onnx", "hf://models/o/n/onnx/m.onnx"] {
        assert_eq!(text(&*fetch_all(&*fixture.stores.open(address).unwrap()), "m.onnx"), WEIGHTS);
    }
}

#[test]
fn a_file_with_the_wrong_hash_or_size_is_refused() {
    for (weights, word) in [("THE WEIGHTS OF A MODEL", "checksum"), ("the weights of a model, and more", "changed")] {
        let (fixture, _files) = hub(weights);
        let store = fixture.stores.open("hf://o/n/onnx").unwrap();
        fails(store.fetch(&store.list().unwrap()), &["m.onnx", word]);
        assert_eq!(fixture.files_in("blobs").len(), 0);
    }
}

#[test]
fn the_hubs_variables_are_honoured() {
    let (mut fixture, _files) = hub(WEIGHTS);
    fails(fixture.stores.open("hf://o/private").unwrap().list(), &["hf://o/private", "RepoNotFound", "set HF_TOKEN"]);
    fetch_all(&*fixture.stores.open("hf://o/n").unwrap()).remember("n");
    fixture.server.take();

    let reserved = fixture.stores.clone().variable("HF_TOKEN", "SECRET").variable("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
    reserved.open("hf://o/n").unwrap().list().unwrap();
    assert!(fixture.server.take().iter().all(|request| request.header("authorization").is_empty()));

    fixture.set(&[("TRANSFORMERS_OFFLINE", "1")]);
    fails(fixture.stores.open("hf://o/other").unwrap().list(), &["TRANSFORMERS_OFFLINE"]);
    fixture.set(&[("HF_HUB_OFFLINE", "1")]);
    assert_eq!(text(&*fetch_all(&*fixture.stores.open("hf://o/n").unwrap()), "onnx/m.onnx"), WEIGHTS);
    fails(fixture.stores.open("hf://o/other").unwrap().list(), &["HF_HUB_OFFLINE"]);
    assert_eq!(fixture.server.take().len(), 0);

    fixture.set(&[("HF_TOKEN", "SECRET\r\nX-Other: 1")]);
    fails(fixture.stores.open("hf://o/n"), &["HF_TOKEN", "line break"]);
}

#[test]
fn a_renamed_repository_is_followed_with_the_token() {
    let (mut fixture, _files) = hub(WEIGHTS);
    fixture.set(&[("HF_TOKEN", "hf_SECRET")]);
    assert_eq!(text(&*fetch_all(&*fixture.stores.open("hf://o/old/onnx").unwrap()), "m.onnx"), WEIGHTS);
    assert!(fixture.server.take().iter().all(|request| request.header("authorization") == "Bearer hf_SECRET"));
}

#[test]
fn a_gated_repository_lists_and_then_says_why_it_gives_no_file() {
    let (fixture, _files) = hub(WEIGHTS);
    let store = fixture.stores.open("hf://o/n").unwrap();
    let files = store.list().unwrap();
    fixture.intercept(|_, _| Answer::new(401, "").header("X-Error-Code", "GatedRepo"));
    fails(store.fetch(&files), &["GatedRepo", "set HF_TOKEN"]);
}

#[test]
fn a_resumed_download_may_be_answered_with_the_whole_file() {
    let (fixture, _files) = hub(WEIGHTS);
    let store = fixture.stores.open("hf://o/n").unwrap();
    let files = store.list().unwrap();
    fixture.intercept(|request, _| match request.header("range") {
        "" => Answer::new(200, "hello\n").cut(2),
        _ => Answer::new(200, "hello\n"),
    });
    assert_eq!(text(&*store.fetch(&files[..1]).unwrap(), "a #1.txt"), "hello\n");
}
