use larissa_repository::Object;

use super::fixture::{Fixture, fails, fetch_all, paths, text, walk};
use super::server::Answer;

#[test]
fn a_listing_pages_up_to_its_limit() {
    let mut fixture = Fixture::new(&[]);
    (0..2500).for_each(|index| fixture.put(&format!("models/{index}"), "x"));
    let store = fixture.open("models");
    assert_eq!(fixture.server.take().len(), 0, "opening uses no network");
    assert_eq!(store.list().unwrap().len(), 2500);
    assert_eq!(fixture.server.take().len(), 3);

    fixture.stores.limits.objects = 2499;
    fails(fixture.open("models").list(), &["more than 2499 objects"]);
}

#[test]
fn a_listing_that_is_not_whole_is_not_taken_for_an_empty_store() {
    let mut fixture = Fixture::new(&[]);
    fixture.stores.limits.pages = 5;
    for (page, word) in [
        ("<html><body>Sign in</body></html>", "whole listing"),
        ("", "whole listing"),
        ("<ListBucketResult><Contents>", "whole listing"),
        ("<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>", "whole listing"),
        ("<ListBucketResult><NextContinuationToken>1</NextContinuationToken></ListBucketResult>", "after 5 pages"),
    ] {
        fixture.intercept(move |_, _| Answer::new(200, page));
        fails(fixture.open("").list(), &[word]);
    }
}

#[test]
fn a_path_is_a_folder_and_markers_are_not_files() {
    let keys = ["models", "models/", "models/a", "models/a/", "models/a/empty", "models/b", "models/b/", "models2/x"];
    let fixture = Fixture::new(&keys.map(|key| (key, "")));
    let store = fixture.open("models");
    assert_eq!(paths(&store.list().unwrap()), ["a/empty"]);
    assert_eq!(text(&*fetch_all(&*store), "a/empty"), "");
    assert_eq!(fixture.open("model").list().unwrap(), []);
}

#[test]
fn a_file_comes_with_those_that_share_its_stem() {
    let keys = ["d/net.onnx", "d/net.onnx_data", "d/net.bin", "d/net/deeper", "d/other.onnx"];
    let fixture = Fixture::new(&keys.map(|key| (key, key)));
    let files = fixture.open("d/net.onnx").list().unwrap();
    assert_eq!(paths(&files), ["net.bin", "net.onnx", "net.onnx_data"]);
    assert_eq!(text(&*fixture.open("d/net.onnx").fetch(&files).unwrap(), "net.onnx_data"), "d/net.onnx_data");
}

#[test]
fn names_that_cannot_be_files_are_left_out_and_the_rest_arrive() {
    let (long_part, long_path) = ("n".repeat(256), "nn/".repeat(400) + "n");
    let bad = ["../../../../../../up", "/root", "a//b", "a/./b", "..", "a\\b", "nul\0", "a\nb", &long_part, &long_path];
    let good = [" a ", "%2e%2e/x", "...", "a&<b>+c?#", "clash/inside", "root", "日本語"];
    let fixture = Fixture::new(&[("clash", "a file")]);
    bad.iter().chain(&good).for_each(|key| fixture.put(key, key));

    let store = fixture.open("");
    assert_eq!(paths(&store.list().unwrap()), good);
    let snapshot = fetch_all(&*store);
    good.iter().for_each(|key| assert_eq!(text(&*snapshot, key), *key));

    for name in bad {
        fails(store.fetch(&[Object::new(name, 0, "")]), &["cannot fetch", "path"]);
    }
    fails(store.fetch(&[Object::new("a", 0, ""), Object::new("a/b", 0, "")]), &["a folder has the same name"]);
    fails(store.fetch(&[Object::new("a", 0, "1"), Object::new("a", 0, "2")]), &["two revisions"]);
    assert_eq!(fixture.files_in("files").len(), good.len());
    assert_eq!(walk(fixture.home.path()), fixture.files_in("v1"));
}

#[test]
fn google_pages_and_pins_the_generation() {
    let mut fixture = Fixture::new(&[]);
    fixture.set(&[("STORAGE_EMULATOR_HOST", &fixture.server.host.clone())]);
    fixture.intercept(|request, _| match (&*request.path, request.parameter("pageToken")) {
        ("/storage/v1/b/b/o", "") => Answer::new(200, r#"{"kind": "storage#objects", "nextPageToken": "a+/="}"#),
        ("/storage/v1/b/b/o", "a+/=") => Answer::new(
            200,
            r#"{"kind": "storage#objects", "items": [{"name": "m/x y", "size": "2", "generation": "7"}]}"#,
        ),
        ("/download/storage/v1/b/b/o/m/x y", _) if request.parameter("generation") == "7" => Answer::new(200, "ok"),
        _ => Answer::new(404, ""),
    });
    let store = fixture.stores.open("gs://b/m").unwrap();
    assert_eq!(text(&*fetch_all(&*store), "x y"), "ok");
    fails(store.fetch(&[Object::new("x y", 2, "6")]), &["x y", "gs://b/m", "replaced or removed"]);
}

#[test]
fn an_empty_folder_needs_no_right_to_list_beside_it() {
    let fixture = Fixture::new(&[]);
    fixture.intercept(|request, answer| match request.parameter("prefix").starts_with("models/") {
        true => answer,
        false => Answer::new(403, "<Error><Code>AccessDenied</Code></Error>"),
    });
    assert_eq!(fixture.open("models").list().unwrap(), []);
    fails(fixture.open("other").list(), &["AccessDenied"]);
}

#[test]
fn azure_pages_and_finds_a_file_in_a_hierarchical_namespace() {
    let mut fixture = Fixture::new(&[]);
    fixture.set(&[("AZURE_STORAGE_SERVICE_ENDPOINT", &fixture.server.url.clone()), ("AZURE_STORAGE_KEY", "a2V5")]);
    fixture.intercept(|request, _| {
        let page = |name: &str, kind: &str, next: &str| {
            let blob = format!(
                "<Blob><Name>{name}</Name><Properties><Last-Modified>Thu, 01 Jan 2026 00:00:00 GMT</Last-Modified>\
                 <Etag>0x1</Etag><ResourceType>{kind}</ResourceType><Content-Length>2</Content-Length><Content-Type/>\
                 </Properties></Blob>"
            );
            let blobs = if name.is_empty() { "" } else { &blob };
            let list = format!("<Blobs>{blobs}</Blobs><NextMarker>{next}</NextMarker>");
            Answer::new(200, format!("<EnumerationResults>{list}</EnumerationResults>"))
        };
        match (request.parameter("prefix"), request.parameter("marker")) {
            ("net", "") => page("net", "directory", "more"),
            ("net", "more") => page("net.onnx", "file", ""),
            ("bare", _) => page("bare", "file", ""),
            ("bare/", _) => page("", "", ""),
            _ => Answer::new(409, "<Error><Code>Conflict</Code></Error>"),
        }
    });
    let list = |name| fixture.stores.open(&format!("as://account/c/{name}")).unwrap().list();
    assert_eq!(paths(&list("net.onnx").unwrap()), ["net.onnx"]);
    assert_eq!(paths(&list("bare").unwrap()), ["bare"]);
    fails(list("net.absent"), &["409"]);
}
