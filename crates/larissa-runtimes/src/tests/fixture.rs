//! A generated wheel, an index that serves it, and an empty machine to install it on.

use std::collections::HashMap;
use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ring::digest::{SHA256, digest};
use tempfile::TempDir;
use zip::write::{SimpleFileOptions, ZipWriter};

use super::server::{Connection, Request, Server};
use crate::catalog::{Member, Package, Wheel};
use crate::environment::Environment;
use crate::transfer::hexadecimal;
use crate::{Error, Installer, Runtime};

pub(super) const FILE: &str = "demo-1.0-py3-none-any.whl";
pub(super) const LIBRARY: &[u8] = &[7; 5000];
pub(super) const SLOT: &str = "runtimes/v1/onnx-1.32.0-test";

pub(super) static WHEEL: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, contents) in [("demo/capi/libdemo.so", LIBRARY), ("demo/LICENSE", b"MIT"), ("demo/unused.py", b"pass")] {
        zip.start_file(path, SimpleFileOptions::default().compression_method(zip::CompressionMethod::Deflated))
            .unwrap();
        zip.write_all(contents).unwrap();
    }
    zip.finish().unwrap().into_inner()
});

pub(super) fn install(installer: &Installer) -> Result<PathBuf, Error> {
    let members = &[
        Member { path: "demo/capi/libdemo.so", bytes: LIBRARY.len() as u64 },
        Member { path: "demo/LICENSE", bytes: 3 },
    ];
    let sha256 = &hexadecimal(digest(&SHA256, &WHEEL));
    let wheels = &[Wheel {
        project: "demo",
        file: FILE,
        sha256,
        bytes: WHEEL.len() as u64,
        parts: &[],
        members,
        license: None,
        headers: None,
    }];
    installer.install_package(&Package {
        runtime: Runtime::Onnx,
        platform: "test",
        library: "libdemo.so",
        wheels,
        written: &[],
    })
}

#[track_caller]
pub(super) fn assert_installs(installer: &Installer) -> PathBuf {
    let library = install(installer).unwrap();
    assert_eq!(fs::read(&library).unwrap(), LIBRARY);
    library
}

#[track_caller]
pub(super) fn assert_fails(installer: &Installer, expected: &str) -> Error {
    let error = install(installer).unwrap_err();
    assert!(error.to_string().contains(expected), "{error}");
    error
}

pub(super) fn answer_as_index(request: &Request, connection: &mut Connection) {
    match request.target.as_str() {
        "/simple/demo/" => connection.respond(200, format!(r#"<a href="../../files/{FILE}#sha256=0">{FILE}</a>"#)),
        target if target == format!("/files/{FILE}") => connection.respond(200, &*WHEEL),
        _ => connection.respond(404, ""),
    }
}

pub(super) fn index() -> Server {
    Server::start(answer_as_index)
}

/// An index whose answers for the wheel come from `answer`, which is told the attempt's number from 1.
pub(super) fn index_with_wheel(mut answer: impl FnMut(usize, &mut Connection) + Send + 'static) -> Server {
    let mut attempt = 0;
    Server::start(move |request, connection| {
        if request.is_for_wheel() {
            attempt += 1;
            answer(attempt, connection);
        } else {
            answer_as_index(request, connection);
        }
    })
}

pub(super) fn names_in(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

pub(super) struct Machine {
    root: TempDir,
    pub(super) environment: Environment,
}

impl Machine {
    pub(super) fn new() -> Self {
        let root = TempDir::new().unwrap();
        let home = Some(root.path().join("home"));
        let environment = Environment { variables: HashMap::new(), home, root: root.path().into(), is_macos: false };
        Self { root, environment }
    }

    pub(super) fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub(super) fn slot(&self) -> PathBuf {
        self.path("home/.cache/larissa").join(SLOT)
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<std::ffi::OsString>) {
        self.environment.variables.insert(name.into(), value.into());
    }

    pub(super) fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub(super) fn installer(&self, index: &Server) -> Installer {
        Installer::in_environment(self.environment.clone()).index_url(index.url("/simple"))
    }
}
