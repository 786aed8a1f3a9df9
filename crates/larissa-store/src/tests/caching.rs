use std::fs::{self, File};
use std::thread;
use std::time::SystemTime;

use super::fixture::{Fixture, fails, fetch_all, paths, text};
use super::server::Answer;

const MODEL: [(&str, &str); 2] = [("m/1/model", "weights"), ("m/config", "config")];

#[test]
fn each_file_is_downloaded_once_across_snapshots_and_restarts() {
    let fixture = Fixture::new(&MODEL);
    for expected in [&["m/1/model", "m/config"][..], &[]] {
        let store = fixture.open("");
        let files = store.list().unwrap();
        assert_eq!(text(&*store.fetch(&files[1..]).unwrap(), "m/config"), "config");
        assert_eq!(text(&*store.fetch(&files).unwrap(), "m/1/model"), "weights");
        assert_eq!(fixture.downloads(), expected);
    }
}

#[test]
fn what_is_remembered_needs_no_network() {
    let fixture = Fixture::new(&MODEL);
    let offline = fixture.stores.clone().offline(true).open(&fixture.address("")).unwrap();
    let snapshot = fetch_all(&*fixture.open(""));
    fails(offline.list(), &["none of it is in the cache"]);
    snapshot.remember("../m");
    drop(snapshot);
    fixture.put("m/2/model", "newer");
    let newer = fixture.open("").list().unwrap();
    fixture.server.take();

    assert_eq!(paths(&offline.list().unwrap()), ["m/1/model", "m/config"]);
    fails(offline.fetch(&newer), &["m/2/model", "not in the cache"]);
    let restarted = fixture.open("");
    assert_eq!(text(&*restarted.fetch(&restarted.remembered()[1..]).unwrap(), "m/config"), "config");
    assert_eq!(text(&*restarted.fetch(&restarted.remembered()).unwrap(), "m/1/model"), "weights");
    assert_eq!(fixture.server.take().len(), 0);
    assert_eq!(fixture.open("m").remembered(), []);
}

#[test]
fn disk_use_levels_off_though_old_versions_stay_in_the_store() {
    let fixture = Fixture::new(&[("m/config", "config")]);
    let store = fixture.open("");
    let load = |version: u32| {
        fixture.put(&format!("m/{version}/model"), &version.to_string());
        let mut files = store.list().unwrap();
        files.retain(|file| file.path == "m/config" || file.path == format!("m/{version}/model"));
        let snapshot = store.fetch(&files).unwrap();
        snapshot.remember("m");
        snapshot
    };
    let first = load(1);
    let mut serving = load(2);
    for version in 3..10 {
        serving = load(version);
    }
    assert_eq!((text(&*first, "m/1/model"), text(&*serving, "m/9/model")), ("1".into(), "9".into()));
    assert_eq!(fixture.files_in("blobs").len(), 3);
    drop((first, serving));
    assert_eq!((fixture.files_in("blobs").len(), fixture.files_in("manifest").len()), (2, 1));

    fixture.keys.lock().unwrap().clear();
    assert_eq!((store.list().unwrap(), store.remembered()), (vec![], vec![]));
    assert_eq!(fixture.files_in("blobs").len() + fixture.files_in("snapshots").len(), 0);
}

#[test]
fn the_whole_files_of_a_failed_fetch_wait_for_the_retry() {
    let mut fixture = Fixture::new(&MODEL);
    fixture.stores.limits.connections = 1;
    fixture.intercept(|request, answer| if request.path.ends_with("config") { Answer::new(500, "") } else { answer });
    let store = fixture.open("");
    fails(store.fetch(&store.list().unwrap()), &["m/config", "500"]);

    fixture.intercept(|_, answer| answer);
    fixture.downloads();
    assert_eq!(text(&*fetch_all(&*fixture.open("")), "m/1/model"), "weights");
    assert_eq!(fixture.downloads(), ["m/config"]);
}

#[test]
fn files_that_never_loaded_go_when_they_are_replaced_or_old() {
    let fixture = Fixture::new(&MODEL);
    let store = fixture.open("");
    for attempt in 0..5 {
        fixture.put("m/1/model", &format!("broken {attempt}"));
        fetch_all(&*store);
        assert_eq!(fixture.files_in("blobs").len(), 2);
    }
    for hold in fixture.files_in("hold") {
        File::open(hold).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    fixture.open("").list().unwrap();
    assert_eq!(fixture.files_in("blobs").len(), 0);
}

#[test]
fn a_damaged_cache_is_mended() {
    let fixture = Fixture::new(&MODEL);
    let store = fixture.open("");
    let folder = fetch_all(&*store).folder().to_owned();
    fs::remove_file(folder.join("m/config")).unwrap();
    fs::write(folder.with_file_name("manifest"), "[[").unwrap();
    fs::create_dir(folder.with_file_name("partial")).unwrap();
    for blob in fixture.files_in("blobs") {
        fs::remove_file(&blob).unwrap();
        fs::write(folder.with_file_name("partial").join(blob.file_name().unwrap()), "left by a kill").unwrap();
        fs::write(blob, "x").unwrap();
    }
    assert_eq!(text(&*fetch_all(&*store), "m/config"), "config");

    fs::remove_dir_all(fixture.home.path()).unwrap();
    assert_eq!(text(&*fetch_all(&*store), "m/1/model"), "weights");
}

#[test]
fn stores_that_share_a_cache_download_once_and_sweep_safely() {
    let fixture = Fixture::new(&MODEL);
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(text(&*fetch_all(&*fixture.open("")), "m/1/model"), "weights"));
        }
    });
    assert_eq!(fixture.downloads(), ["m/1/model", "m/config"]);

    thread::scope(|scope| {
        for (index, (path, contents)) in MODEL.into_iter().enumerate().cycle().take(4) {
            let store = fixture.open("");
            scope.spawn(move || {
                for _ in 0..10 {
                    let snapshot = store.fetch(&store.list().unwrap()[index..=index]).unwrap();
                    snapshot.remember("m");
                    assert_eq!(text(&*snapshot, path), contents);
                }
            });
        }
    });
}

#[cfg(unix)]
#[test]
fn the_cache_is_private_and_goes_where_it_is_told() {
    use std::os::unix::fs::PermissionsExt;

    let mut fixture = Fixture::new(&MODEL);
    fixture.set(&[("LARISSA_CACHE_DIR", "~/chosen")]);
    let layout = fixture.home.path().join("chosen/stores/v1");
    assert!(fetch_all(&*fixture.open("")).folder().starts_with(&layout));
    assert_eq!(fs::metadata(layout).unwrap().permissions().mode() & 0o777, 0o700);

    let blocked = fixture.stores.clone().cache_directory(fixture.write("a-file", ""));
    fails(blocked.open(&fixture.address("")), &["a-file", "LARISSA_CACHE_DIR"]);
}

#[test]
fn an_address_that_has_gone_out_of_use_loses_its_files_only_if_asked() {
    let mut fixture = Fixture::new(&["held/f", "open/f", "old/f", "recent/f", "a/f", "b/f"].map(|path| (path, "1")));
    let load = |fixture: &Fixture, path| {
        let snapshot = fetch_all(&*fixture.open(path));
        snapshot.remember("m");
        snapshot
    };
    let held = load(&fixture, "held");
    drop(load(&fixture, "open"));
    let _open = fixture.open("open");
    drop(load(&fixture, "old"));
    let long_ago = fixture.files_in("address");
    drop(load(&fixture, "recent"));
    long_ago.iter().for_each(|address| File::open(address).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap());

    load(&fixture, "a");
    assert_eq!(fixture.files_in("blobs").len(), 5);
    fixture.set(&[("LARISSA_STORE_KEEP_DAYS", "30")]);
    load(&fixture, "b");
    assert_eq!(["held", "open", "old", "recent"].map(|path| fixture.open(path).remembered().len()), [1, 1, 0, 1]);
    assert_eq!((fixture.files_in("blobs").len(), text(&*held, "f")), (5, "1".into()));
    assert_eq!(text(&*load(&fixture, "old"), "f"), "1");
}

/// These names are what users have on disk, so they must never be changed to make this pass.
#[test]
fn a_cache_of_the_first_format_opens() {
    const ROOT: &str = ".cache/larissa/stores/v1/6bc09feca98a7ed94eb6567877d13ead";
    const SNAPSHOT: &str = "0083641b4dc1e06393578b282b890085";
    let fixture = Fixture::new(&[]);
    let record = fixture.write(&format!("{ROOT}/models/58f5bb9638d7689d9d6d1c44a62f2256"), SNAPSHOT);
    fixture.write(&format!("{ROOT}/snapshots/{SNAPSHOT}/manifest"), r#"[["m/config",4,"etag"]]"#);
    fixture.write(&format!("{ROOT}/blobs/792b17612b12035376e55ae557c9457c"), "text");

    let snapshot = fetch_all(&*fixture.stores.clone().offline(true).open("s3://bucket/models").unwrap());
    assert_eq!(text(&*snapshot, "m/config"), "text");
    assert!(snapshot.folder().ends_with(format!("{ROOT}/snapshots/{SNAPSHOT}/files")));
    snapshot.remember("s3://bucket/models/m");
    assert_eq!(fixture.files_in("models"), [std::path::PathBuf::from(record)]);
}

#[test]
fn offline_a_cache_need_not_be_writable() {
    let fixture = Fixture::new(&MODEL);
    fetch_all(&*fixture.open("")).remember("m");
    // A folder in the lock's place stops even the superuser, unlike permissions.
    let lock = fixture.files_in("lock").remove(0);
    fs::remove_file(&lock).and_then(|()| fs::create_dir(&lock)).unwrap();
    fails(fixture.stores.open(&fixture.address("")), &["LARISSA_CACHE_DIR"]);

    let store = fixture.stores.clone().offline(true).open(&fixture.address("")).unwrap();
    let files = store.list().unwrap();
    assert_eq!(text(&*store.fetch(&files[1..]).unwrap(), "m/config"), "config");
    let snapshot = store.fetch(&files).unwrap();
    assert_eq!(text(&*snapshot, "m/1/model"), "weights");
    fs::remove_file(snapshot.folder().join("m/config")).unwrap();
    fails(store.fetch(&files), &["cannot be written"]);
}
