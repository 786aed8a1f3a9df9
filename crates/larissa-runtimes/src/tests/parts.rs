//! A wheel of which only some stretches are fetched, laid out as libtorch is.

use std::fs;
use std::io::{Cursor, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{LazyLock, mpsc};

use ring::digest::{SHA256, digest};
use zip::write::{SimpleFileOptions, ZipWriter};
use zip::{CompressionMethod, ZipArchive};

use super::fixture::{FILE, LIBRARY, Machine, answer_as_index, names_in};
use super::server::{Connection, Server};
use crate::catalog::{Member, Package, Part, Wheel};
use crate::transfer::hexadecimal;
use crate::{Error, Installer, Progress, Runtime};

static WHEEL: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, contents) in [
        ("demo/unused.py", &[1; 20_000][..]),
        ("demo/include/a.h", b"int a;"),
        ("demo/include/deep/b.h", b"int b;"),
        ("demo/lib/libdemo.so", LIBRARY),
        ("demo/lib/libunused.so", &[2; 20_000]),
        ("demo/LICENSE", b"MIT"),
    ] {
        zip.start_file(path, SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).unwrap();
        zip.write_all(contents).unwrap();
    }
    zip.finish().unwrap().into_inner()
});

fn wanted_ranges() -> [Range<usize>; 2] {
    let mut archive = ZipArchive::new(Cursor::new(&*WHEEL)).unwrap();
    let mut start = |name| archive.by_name(name).unwrap().header_start() as usize;
    [start("demo/include/a.h")..start("demo/lib/libunused.so"), start("demo/LICENSE")..WHEEL.len()]
}

fn install(installer: &Installer) -> Result<PathBuf, Error> {
    let hash = |bytes| hexadecimal(digest(&SHA256, bytes));
    let pins = wanted_ranges().map(|range| (range.start as u64, range.len() as u64, hash(&WHEEL[range])));
    let wheels = &[Wheel {
        project: "demo",
        file: FILE,
        sha256: &hash(&WHEEL),
        bytes: WHEEL.len() as u64,
        parts: &pins.each_ref().map(|(start, bytes, sha256)| Part { start: *start, bytes: *bytes, sha256 }),
        members: &[Member { path: "demo/lib/libdemo.so", bytes: LIBRARY.len() as u64 }],
        license: Some("demo/LICENSE"),
        headers: Some(Member { path: "demo/include/", bytes: 12 }),
    }];
    let (library, written) = ("lib/libdemo.so", &[("libalias.so", "INPUT(-ldemo)")]);
    installer.install_package(&Package { runtime: Runtime::Onnx, platform: "test", library, wheels, written })
}

#[track_caller]
fn assert_installs(machine: &Machine, installer: &Installer) {
    assert_eq!(fs::read(install(installer).unwrap()).unwrap(), LIBRARY);
    assert_eq!(names_in(&machine.slot()), ["include", "lib", "licenses"]);
    assert_eq!(names_in(&machine.slot().join("lib")), ["libalias.so", "libdemo.so"]);
    assert_eq!(fs::read(machine.slot().join("include/deep/b.h")).unwrap(), b"int b;");
    assert_eq!(fs::read(machine.slot().join("licenses/demo")).unwrap(), b"MIT");
}

/// An index whose answers to range requests come from `answer`, which is told their number from 1 and the bytes.
fn index(mut answer: impl FnMut(usize, &[u8], &mut Connection) + Send + 'static) -> Server {
    let mut number = 0;
    Server::start(move |request, connection| match request.header("range") {
        Some(range) => {
            let (first, last) = range.trim_start_matches("bytes=").split_once('-').unwrap();
            number += 1;
            answer(number, &WHEEL[first.parse().unwrap()..=last.parse().unwrap()], connection);
        }
        None if request.is_for_wheel() => connection.respond(200, &*WHEEL),
        None => answer_as_index(request, connection),
    })
}

#[test]
fn only_the_parts_are_fetched_and_they_count_as_one_download() {
    let (machine, index) = (Machine::new(), index(|_, bytes, connection| connection.respond(206, bytes)));
    let total: u64 = wanted_ranges().iter().map(|range| range.len() as u64).sum();
    let (sender, steps) = mpsc::channel();
    let installer = machine.installer(&index).on_progress(move |progress| match progress {
        Progress::Started { total_bytes, .. } if total_bytes == Some(total) => sender.send("start").unwrap(),
        Progress::Advanced { done_bytes } if done_bytes == total => sender.send("full").unwrap(),
        Progress::Finished => sender.send("end").unwrap(),
        _ => {}
    });
    assert_installs(&machine, &installer);
    assert_eq!(steps.try_iter().collect::<Vec<_>>(), ["start", "full", "end"]);
    assert_eq!(index.wheel_requests(), 2);
}

#[test]
fn an_index_that_ignores_or_refuses_ranges_gives_the_whole_wheel() {
    for (status, requests) in [(200, 1), (416, 2), (501, 2)] {
        let (machine, index) = (Machine::new(), index(move |_, _, connection| connection.respond(status, &*WHEEL)));
        assert_installs(&machine, &machine.installer(&index));
        assert_eq!(index.wheel_requests(), requests);
    }
}

#[test]
fn only_the_part_that_broke_off_is_fetched_again() {
    let index = index(|number, bytes, connection| {
        connection.begin(206, &format!("Content-Length: {}", bytes.len()));
        connection.send(if number == 2 { &bytes[..10] } else { bytes });
    });
    let machine = Machine::new();
    assert_installs(&machine, &machine.installer(&index));
    assert_eq!(index.wheel_requests(), 3);
}

#[test]
fn a_part_with_the_wrong_hash_is_refused() {
    let (machine, index) =
        (Machine::new(), index(|_, bytes, connection| connection.respond(206, &WHEEL[..bytes.len()])));
    let error = install(&machine.installer(&index)).unwrap_err();
    assert!(error.to_string().contains("expected SHA-256"), "{error}");
    assert!(!machine.slot().exists());
}

#[test]
fn lost_headers_and_written_files_are_repaired() {
    let (machine, index) = (Machine::new(), index(|_, bytes, connection| connection.respond(206, bytes)));
    let installer = machine.installer(&index);
    assert_installs(&machine, &installer);
    for lost in ["include/deep/b.h", "lib/libalias.so"] {
        fs::remove_file(machine.slot().join(lost)).unwrap();
        assert_installs(&machine, &installer);
    }
}
