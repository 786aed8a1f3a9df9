use super::fixture::{Fixture, fails};
use crate::address::{Address, Service};

#[test]
fn each_form_is_understood() {
    let s3 = |endpoint: Option<&str>| Service::S3 { endpoint: endpoint.map(Into::into) };
    let azure = |account: Option<&str>, signature: Option<&str>| Service::Azure {
        account: account.map(Into::into),
        signature: signature.map(Into::into),
    };
    let hub = |revision: &str| Service::Hub { revision: revision.into() };
    for (text, service, bucket, path, name) in [
        ("s3://b", s3(None), "b", "", "b"),
        ("s3://my.b//x//y z/", s3(None), "my.b", "x/y z", "y z"),
        ("s3://host:9000/b/x", s3(Some("http://host:9000")), "b", "x", "x"),
        ("s3://[::1]:9000/b", s3(Some("http://[::1]:9000")), "b", "", "b"),
        ("s3://https://host:9000/b/x", s3(Some("https://host:9000")), "b", "x", "x"),
        ("s3://http://host/b/x@1", s3(Some("http://host")), "b", "x@1", "x@1"),
        ("GS://b/x", Service::Google, "b", "x", "x"),
        ("as://a/c/x", azure(Some("a"), None), "c", "x", "x"),
        ("as://a.blob.core.windows.net/c?sig=1/2", azure(Some("a"), Some("sig=1/2")), "c", "", "c"),
        ("az://c/x", azure(None, None), "c", "x", "x"),
        ("hf://o/n", hub("main"), "o/n", "", "n"),
        ("hf://models/o/n@v1/x", hub("v1"), "o/n", "x", "x"),
        ("hf://o/n@v1", hub("v1"), "o/n", "", "n"),
        ("hf://o/n@refs/pr/3/onnx/m.onnx", hub("refs/pr/3"), "o/n", "onnx/m.onnx", "m.onnx"),
        ("hf://o/n@a%2Fb/x", hub("a/b"), "o/n", "x", "x"),
    ] {
        let address = Address::parse(text).unwrap();
        assert!(address.service == service, "{text}");
        assert_eq!((&*address.bucket, &*address.path, address.name()), (bucket, path, name));
    }
}

#[test]
fn a_location_is_tidy_and_holds_no_secret() {
    let store = Fixture::new(&[]).stores.open("as://account/c//models/?sig=SECRET").unwrap();
    assert_eq!(store.location(), "as://account/c/models");
    assert!(!format!("{store:?}").contains("SECRET"));
}

#[test]
fn a_bad_address_is_explained() {
    for (text, word) in [
        ("", "s3://, gs://"),
        ("ftp://host/x", "s3://, gs://"),
        ("s3://", "s3://bucket/path"),
        ("s3://host:9000", "s3://host:port/bucket/path"),
        ("s3://host:port/b", "s3://host:port/bucket/path"),
        ("s3://id:SECRET@host:9000/b", "AWS_ACCESS_KEY_ID"),
        ("s3://id:SECRET/x@host:9000/b", "s3://***@host"),
        ("s3://b/x?key=SECRET", "query"),
        ("s3://b/x/../y", "`..`"),
        ("gs://../x", "gs://bucket/path"),
        ("as://account?sig=SECRET", "as://account/container/path"),
        ("as://example.com/c", "as://account/container/path"),
        ("hf://datasets/o/n", "only the Hub's models"),
        ("hf://gpt2", "hf://owner/name"),
        ("hf://hf_SECRET@o/n", "hf://***@o/n"),
        ("hf://o/n@", "hf://owner/name"),
        ("hf://o/n@%2E%2E", "hf://owner/name"),
    ] {
        fails(Address::parse(text).map(|address| address.location), &[word]);
    }
}
