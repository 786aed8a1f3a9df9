//! What each runtime is made of on each platform.

use std::env::consts::{ARCH, OS};

use crate::{Error, Runtime};

/// One runtime on one platform. The members of all its wheels are installed side by side in one directory.
#[derive(Debug)]
pub(crate) struct Package<'a> {
    pub(crate) runtime: Runtime,
    pub(crate) platform: &'a str,
    /// The file name of the member that a backend loads.
    pub(crate) library: &'a str,
    pub(crate) wheels: &'a [Wheel<'a>],
}

#[derive(Debug)]
pub(crate) struct Wheel<'a> {
    /// The project's normalised name on the index.
    pub(crate) project: &'a str,
    pub(crate) file: &'a str,
    pub(crate) sha256: &'a str,
    pub(crate) bytes: u64,
    pub(crate) members: &'a [Member<'a>],
}

/// A file to take out of a wheel.
#[derive(Debug)]
pub(crate) struct Member<'a> {
    pub(crate) path: &'a str,
    /// The unpacked size, which shows a truncated file without reading it.
    pub(crate) bytes: u64,
}

impl Member<'_> {
    pub(crate) fn file_name(&self) -> &str {
        self.path.rsplit_once('/').map_or(self.path, |(_, name)| name)
    }
}

const ONNX_LICENSE: Member = Member { path: "onnxruntime/LICENSE", bytes: 1_073 };
const ONNX_NOTICES: Member = Member { path: "onnxruntime/ThirdPartyNotices.txt", bytes: 334_795 };

// The C library does not link to Python, so the wheel for any Python version will do.
const PACKAGES: &[Package] = &[
    Package {
        runtime: Runtime::Onnx,
        platform: "linux-x86_64",
        library: "libonnxruntime.so.1.32.0",
        wheels: &[Wheel {
            project: "onnxruntime",
            file: "onnxruntime-1.32.0-cp312-cp312-manylinux_2_28_x86_64.whl",
            sha256: "99e1074c4b2197accd5073052a465361be17b89c093b8ffb6e6bd8f986c52df8",
            bytes: 27_780_211,
            members: &[
                Member { path: "onnxruntime/capi/libonnxruntime.so.1.32.0", bytes: 34_824_680 },
                Member { path: "onnxruntime/capi/libonnxruntime_providers_shared.so", bytes: 14_632 },
                ONNX_LICENSE,
                ONNX_NOTICES,
            ],
        }],
    },
    Package {
        runtime: Runtime::Onnx,
        platform: "linux-aarch64",
        library: "libonnxruntime.so.1.32.0",
        wheels: &[Wheel {
            project: "onnxruntime",
            file: "onnxruntime-1.32.0-cp312-cp312-manylinux_2_28_aarch64.whl",
            sha256: "e36c187006e7a7c8b8d6d57f1a209dd63f52430dca6c282b177718ad6b841054",
            bytes: 23_196_724,
            members: &[
                Member { path: "onnxruntime/capi/libonnxruntime.so.1.32.0", bytes: 27_165_936 },
                Member { path: "onnxruntime/capi/libonnxruntime_providers_shared.so", bytes: 198_792 },
                ONNX_LICENSE,
                ONNX_NOTICES,
            ],
        }],
    },
    Package {
        runtime: Runtime::Onnx,
        platform: "macos-aarch64",
        library: "libonnxruntime.1.32.0.dylib",
        wheels: &[Wheel {
            project: "onnxruntime",
            file: "onnxruntime-1.32.0-cp312-cp312-macosx_14_0_arm64.whl",
            sha256: "d52510bbbcc880c13b826f7d75cdf33ac5cf0bb864d960000fc29ce73f0cb83e",
            bytes: 22_519_308,
            members: &[
                Member { path: "onnxruntime/capi/libonnxruntime.1.32.0.dylib", bytes: 35_272_344 },
                ONNX_LICENSE,
                ONNX_NOTICES,
            ],
        }],
    },
];

pub(crate) fn this_platform() -> String {
    // The Linux wheels need glibc.
    let libc = if cfg!(target_env = "musl") { "-musl" } else { "" };
    format!("{OS}-{ARCH}{libc}")
}

pub(crate) fn find(runtime: Runtime, platform: &str) -> Result<&'static Package<'static>, Error> {
    let packages = || PACKAGES.iter().filter(|package| package.runtime == runtime);
    packages().find(|package| package.platform == platform).ok_or_else(|| Error::UnsupportedPlatform {
        runtime,
        platform: platform.to_owned(),
        supported: packages().map(|package| package.platform).collect::<Vec<_>>().join(", "),
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_package_holds_its_library_and_no_name_twice() {
        for package in PACKAGES {
            let mut names = HashSet::new();
            for member in package.wheels.iter().flat_map(|wheel| wheel.members) {
                assert!(names.insert(member.file_name()), "{member:?}");
            }
            assert!(names.contains(package.library), "{package:?}");
            assert!(package.wheels.iter().any(|wheel| wheel.file.contains(package.runtime.version())));
        }
    }

    #[test]
    fn another_platform_is_pointed_to_the_path_variable() {
        assert_eq!(
            find(Runtime::Onnx, "macos-x86_64").unwrap_err().to_string(),
            "ONNX Runtime 1.32.0 can be installed on linux-x86_64, linux-aarch64, macos-aarch64, but this is \
             macos-x86_64; set ORT_DYLIB_PATH to the path of your own library"
        );
    }
}
