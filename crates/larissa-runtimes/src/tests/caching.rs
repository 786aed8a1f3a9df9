use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use super::fixture::*;
use crate::{Installer, Progress, Runtime};

#[test]
fn only_the_wanted_members_are_kept() {
    let (machine, index) = (Machine::new(), index());
    assert_eq!(assert_installs(&machine.installer(&index)), machine.slot().join("libdemo.so"));
    assert_eq!(names_in(&machine.slot()), ["LICENSE", "libdemo.so"]);
}

#[test]
fn a_cached_runtime_needs_no_network_writes_or_settings() {
    let (machine, index) = (Machine::new(), index());
    assert_installs(&machine.installer(&index));
    let lock = machine.slot().with_added_extension("lock");
    fs::remove_file(&lock).unwrap();
    machine.write("etc/pip.conf", "[broken");

    assert_installs(&machine.installer(&index).on_progress(|progress| panic!("{progress:?}")));
    assert_installs(&machine.installer(&index).offline(true));
    assert_eq!(index.requests().len(), 2);
    assert!(!lock.exists());
}

#[test]
fn offline_says_how_to_install_and_touches_nothing() {
    let (machine, index) = (Machine::new(), index());
    assert_fails(
        &machine.installer(&index).offline(true),
        "`larissa install onnx` while online, or set ORT_DYLIB_PATH",
    );
    assert!(index.requests().is_empty());
    assert!(!machine.path("home").exists());
}

#[test]
fn the_path_variable_affects_only_locate_and_only_when_not_empty() {
    let (mut machine, index) = (Machine::new(), index());
    machine.set("ORT_DYLIB_PATH", "libown.so");
    let installer = machine.installer(&index).offline(true);
    assert_eq!(installer.locate(Runtime::Onnx).unwrap().as_os_str(), "libown.so");
    assert!(installer.install(Runtime::Onnx).is_err());

    machine.set("ORT_DYLIB_PATH", "");
    assert!(machine.installer(&index).offline(true).locate(Runtime::Onnx).is_err());
}

#[test]
fn a_deleted_or_truncated_library_is_repaired() {
    let (machine, index) = (Machine::new(), index());
    let installer = machine.installer(&index);
    fs::remove_file(assert_installs(&installer)).unwrap();
    fs::write(assert_installs(&installer), &LIBRARY[..10]).unwrap();
    assert_installs(&installer);
    assert_eq!(index.wheel_requests(), 3);
}

#[test]
fn leftovers_of_an_interrupted_run_are_removed() {
    let (machine, index) = (Machine::new(), index());
    machine.write(&format!("home/.cache/larissa/{SLOT}.partial/half.whl"), "half");
    assert_installs(&machine.installer(&index));
    assert_eq!(names_in(machine.slot().parent().unwrap()), ["onnx-1.32.0-test", "onnx-1.32.0-test.lock"]);
    assert_eq!(names_in(&machine.slot()), ["LICENSE", "libdemo.so"]);
}

#[test]
fn two_installs_at_once_download_once() {
    let (waiting, someone_waits) = mpsc::channel();
    let index = index_with_wheel(move |_, connection| {
        someone_waits.recv_timeout(Duration::from_secs(30)).unwrap();
        connection.respond(200, &*WHEEL);
    });
    let machine = Machine::new();
    let installer = machine.installer(&index).on_progress(move |progress| {
        if progress == Progress::Waiting {
            waiting.send(()).unwrap();
        }
    });
    thread::scope(|scope| {
        scope.spawn(|| assert_installs(&installer));
        scope.spawn(|| assert_installs(&installer));
    });
    assert_eq!(index.wheel_requests(), 1);
}

#[test]
fn the_most_specific_cache_directory_wins() {
    let (mut machine, index) = (Machine::new(), index());
    machine.environment.is_macos = true;
    machine.set("XDG_CACHE_HOME", "relative/is/ignored");
    assert!(assert_installs(&machine.installer(&index)).starts_with(machine.path("home/Library/Caches/larissa")));

    machine.environment.is_macos = false;
    machine.set("XDG_CACHE_HOME", machine.path("xdg"));
    assert!(assert_installs(&machine.installer(&index)).starts_with(machine.path("xdg/larissa")));

    machine.set("LARISSA_CACHE_DIR", machine.path("own"));
    assert!(assert_installs(&machine.installer(&index)).starts_with(machine.path("own").join(SLOT)));

    let installer = machine.installer(&index).variable("LARISSA_CACHE_DIR", "~/near");
    assert_eq!(installer.cache_directories(), [machine.path("home/near")]);

    let installer = machine.installer(&index).cache_directory(machine.path("chosen"));
    assert!(assert_installs(&installer).starts_with(machine.path("chosen")));
}

#[test]
fn an_unwritable_cache_is_passed_over_or_reported() {
    let (mut machine, index) = (Machine::new(), index());
    // A file in the way stops even the superuser, unlike permissions.
    let file = machine.write("file", "");
    machine.set("XDG_CACHE_HOME", &file);
    assert!(assert_installs(&machine.installer(&index)).starts_with(machine.slot()));
    assert_fails(&machine.installer(&index).cache_directory(file), "set LARISSA_CACHE_DIR");

    machine.set("XDG_CACHE_HOME", "");
    machine.environment.home = None;
    assert_fails(&machine.installer(&index), "neither HOME nor XDG_CACHE_HOME is set");
}

#[test]
#[ignore = "downloads ONNX Runtime from the package index"]
fn the_real_runtime_installs() {
    let machine = Machine::new();
    let installer = Installer::new().cache_directory(machine.path("cache"));
    let library = installer.install(Runtime::Onnx).unwrap_or_else(|error| panic!("{error}"));
    assert!(library.is_file());
    assert_eq!(installer.offline(true).install(Runtime::Onnx).unwrap(), library);
}
