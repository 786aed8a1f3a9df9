//! A home directory, an environment and a bucket that speaks enough of S3.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{Debug, Display};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use larissa_repository::{Object, Snapshot, Store};
use tempfile::TempDir;

use super::server::{Answer, Request, Server};
use crate::environment::Environment;
use crate::{Stores, checksum};

type Hook = Arc<dyn Fn(&Request, Answer) -> Answer + Send + Sync>;
pub(super) type Keys = Arc<Mutex<BTreeMap<String, Vec<u8>>>>;

pub(super) struct Fixture {
    pub(super) home: TempDir,
    pub(super) stores: Stores,
    pub(super) server: Server,
    pub(super) keys: Keys,
    hook: Arc<Mutex<Hook>>,
}

impl Fixture {
    pub(super) fn new(keys: &[(&str, &str)]) -> Self {
        let keys: Keys = Arc::new(Mutex::new(keys.iter().map(|&(key, text)| (key.into(), text.into())).collect()));
        let hook = Arc::new(Mutex::new(Arc::new(|_: &Request, answer| answer) as Hook));
        let (shared_keys, shared_hook) = (keys.clone(), hook.clone());
        let server = Server::start(move |request| {
            let answer = s3(request, &shared_keys.lock().unwrap());
            let hook = shared_hook.lock().unwrap().clone();
            hook(request, answer)
        });
        let (home, mut stores) = (TempDir::new().unwrap(), Stores::new());
        stores.environment = Environment { variables: HashMap::new(), home: Some(home.path().to_owned()) };
        stores.limits.first_delay = Duration::from_millis(1);
        let mut fixture = Self { home, stores, server, keys, hook };
        fixture.set(&[("AWS_EC2_METADATA_DISABLED", "true"), ("NO_GCE_CHECK", "true")]);
        fixture
    }

    pub(super) fn set(&mut self, variables: &[(&str, &str)]) {
        self.stores = variables.iter().fold(self.stores.clone(), |stores, (name, value)| stores.variable(name, value));
    }

    /// Writes a file in the home directory, and gives its path.
    pub(super) fn write(&self, name: &str, text: &str) -> String {
        let path = self.home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path.display().to_string()
    }

    pub(super) fn put(&self, key: &str, text: &str) {
        self.keys.lock().unwrap().insert(key.into(), text.into());
    }

    /// Lets a test replace the bucket's answers.
    pub(super) fn intercept(&self, hook: impl Fn(&Request, Answer) -> Answer + Send + Sync + 'static) {
        *self.hook.lock().unwrap() = Arc::new(hook);
    }

    pub(super) fn address(&self, path: &str) -> String {
        format!("s3://{}/bucket/{path}", self.server.host)
    }

    pub(super) fn open(&self, path: &str) -> Arc<dyn Store> {
        self.stores.open(&self.address(path)).unwrap()
    }

    /// The keys that were downloaded since the last call, in order.
    pub(super) fn downloads(&self) -> Vec<String> {
        let requests = self.server.take();
        let mut keys: Vec<_> =
            requests.iter().filter_map(|it| Some(it.path.strip_prefix("/bucket/")?.into())).collect();
        keys.sort();
        keys
    }

    /// Every file in the home directory that is under a folder of this name.
    pub(super) fn files_in(&self, folder: &str) -> Vec<PathBuf> {
        walk(self.home.path()).into_iter().filter(|path| path.iter().any(|part| part == folder)).collect()
    }
}

fn s3(request: &Request, keys: &BTreeMap<String, Vec<u8>>) -> Answer {
    let etag = |bytes| format!("\"{}\"", checksum::key([checksum::hex(bytes)]));
    if let Some(key) = request.path.strip_prefix("/bucket/") {
        return match keys.get(key) {
            None => Answer::new(404, "<Error><Code>NoSuchKey</Code></Error>"),
            Some(bytes) if request.header("if-match") != etag(bytes) => Answer::new(412, ""),
            Some(bytes) => Answer::file(request, bytes).header("ETag", &etag(bytes)),
        };
    }
    let start = request.parameter("continuation-token").parse().unwrap_or(0);
    let mut matches = keys.iter().filter(|(key, _)| key.starts_with(request.parameter("prefix"))).skip(start);
    let mut page = String::from("<?xml version=\"1.0\"?>\n<ListBucketResult><Name>bucket</Name>");
    for (key, bytes) in matches.by_ref().take(1000) {
        let (key, size, etag) = (quick_xml::escape::escape(key).replace('\0', "&#0;"), bytes.len(), etag(bytes));
        page += &format!("<Contents><Key>{key}</Key><Size>{size}</Size><ETag>{etag}</ETag>");
        page += "<LastModified>2026-01-01T00:00:00Z</LastModified></Contents>";
    }
    if matches.next().is_some() {
        page +=
            &format!("<IsTruncated>true</IsTruncated><NextContinuationToken>{}</NextContinuationToken>", start + 1000);
    }
    Answer::new(200, page + "</ListBucketResult>")
}

pub(super) fn walk(path: &Path) -> Vec<PathBuf> {
    fs::read_dir(path).map_or_else(|_| vec![path.into()], |all| all.flat_map(|it| walk(&it.unwrap().path())).collect())
}

pub(super) fn paths(objects: &[Object]) -> Vec<&str> {
    objects.iter().map(|object| &*object.path).collect()
}

pub(super) fn fetch_all(store: &dyn Store) -> Box<dyn Snapshot> {
    store.fetch(&store.list().unwrap()).unwrap()
}

pub(super) fn text(snapshot: &dyn Snapshot, path: &str) -> String {
    fs::read_to_string(snapshot.folder().join(path)).unwrap()
}

/// Every secret in these tests has `SECRET` in it.
#[track_caller]
pub(super) fn fails<T: Debug, E: Display + Debug>(outcome: Result<T, E>, words: &[&str]) {
    let error = outcome.unwrap_err();
    let message = error.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "expected {words:?} in: {message}");
    let shown = format!("{error} {error:?}").replace("AWS_SECRET_ACCESS_KEY", "").replace("AZURE_CLIENT_SECRET", "");
    assert!(!shown.contains("SECRET"), "{error:?}");
}
