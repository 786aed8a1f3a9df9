//! What each runtime is made of on each platform. The crate's `pin.py` prints the entry for a wheel.

mod nvidia;
mod onnx;
mod openvino;
mod torch;

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use crate::{Error, Runtime};

/// Where a wheel's headers go in the package's directory.
pub(crate) const HEADERS: &str = "include";

/// One runtime on one platform.
#[derive(Debug)]
pub(crate) struct Package<'a> {
    pub(crate) runtime: Runtime,
    pub(crate) platform: &'a str,
    /// Where the member that a backend loads is in the package's directory. All other members lie beside it.
    pub(crate) library: &'a str,
    pub(crate) wheels: &'a [Wheel<'a>],
    /// Files that come from no wheel, as name and text.
    pub(crate) written: &'a [(&'a str, &'a str)],
}

impl Package<'_> {
    /// The path of the member `name` when the package is in `directory`.
    pub(crate) fn place(&self, directory: &Path, name: &str) -> PathBuf {
        directory.join(self.library).with_file_name(name)
    }
}

#[derive(Debug)]
pub(crate) struct Wheel<'a> {
    /// The project's normalised name on the index.
    pub(crate) project: &'a str,
    pub(crate) file: &'a str,
    pub(crate) sha256: &'a str,
    pub(crate) bytes: u64,
    /// The stretches that hold all that is wanted, and the zip's directory. With none, the whole wheel is fetched.
    pub(crate) parts: &'a [Part<'a>],
    pub(crate) members: &'a [Member<'a>],
    /// A licence that is not among the members, because other wheels' licences have the same file name.
    pub(crate) license: Option<&'a str>,
    /// A folder to take whole, with the sum of its files' sizes.
    pub(crate) headers: Option<Member<'a>>,
}

impl Wheel<'_> {
    pub(crate) fn whole(&self) -> Part<'_> {
        Part { start: 0, bytes: self.bytes, sha256: self.sha256 }
    }
}

/// A stretch of a wheel's bytes. It has its own hash, so that nothing unchecked is ever unpacked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part<'a> {
    pub(crate) start: u64,
    pub(crate) bytes: u64,
    pub(crate) sha256: &'a str,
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

const PACKAGES: &[Package] = &[
    Package {
        runtime: Runtime::Onnx,
        platform: "linux-x86_64",
        library: "libonnxruntime.so.1.32.0",
        wheels: &[onnx::LINUX_X86_64],
        written: &[],
    },
    Package {
        runtime: Runtime::Onnx,
        platform: "linux-aarch64",
        library: "libonnxruntime.so.1.32.0",
        wheels: &[onnx::LINUX_AARCH64],
        written: &[],
    },
    Package {
        runtime: Runtime::Onnx,
        platform: "macos-aarch64",
        library: "libonnxruntime.1.32.0.dylib",
        wheels: &[onnx::MACOS_AARCH64],
        written: &[],
    },
    Package {
        runtime: Runtime::OnnxCuda,
        platform: "linux-x86_64",
        library: "libonnxruntime.so.1.32.0",
        wheels: &[
            onnx::CUDA,
            nvidia::CUDART,
            nvidia::NVRTC,
            nvidia::NVJITLINK,
            nvidia::CUBLAS,
            nvidia::CUDNN,
            nvidia::CUFFT,
            nvidia::CURAND,
        ],
        written: &[],
    },
    Package {
        runtime: Runtime::Torch,
        platform: "linux-x86_64",
        library: "lib/libtorch_cpu.so",
        // PyPI's libtorch_cpu links to these two even though it runs without a GPU.
        wheels: &[torch::CPU, nvidia::CUDART, nvidia::CUPTI],
        // tch links to libtorch.so, and the real one would pull in CUDA.
        written: &[("libtorch.so", "INPUT(-ltorch_cpu)\n")],
    },
    Package {
        runtime: Runtime::TorchCuda,
        platform: "linux-x86_64",
        library: "lib/libtorch_cpu.so",
        wheels: &[
            torch::CUDA,
            nvidia::CUDART,
            nvidia::CUPTI,
            nvidia::NVRTC,
            nvidia::NVJITLINK,
            nvidia::CUBLAS,
            nvidia::CUDNN,
            nvidia::CUFFT,
            nvidia::CUFILE,
            nvidia::CUSOLVER,
            nvidia::CUSPARSE,
            nvidia::CUSPARSELT,
            nvidia::NCCL,
            nvidia::NVSHMEM,
        ],
        written: &[],
    },
    Package {
        runtime: Runtime::OpenVino,
        platform: "linux-x86_64",
        library: "libopenvino_c.so.2651",
        wheels: &[openvino::LINUX_X86_64],
        written: &[],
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
    fn every_package_holds_its_libraries_and_no_name_twice() {
        for package in PACKAGES {
            let mut names = HashSet::new();
            for member in package.wheels.iter().flat_map(|wheel| wheel.members) {
                assert!(names.insert(member.file_name()), "{member:?}");
            }
            assert!(names.contains(package.library.trim_start_matches("lib/")), "{package:?}");
            for preloaded in package.runtime.preload_order(Path::new(package.library)) {
                assert!(names.contains(preloaded.to_str().unwrap()), "{preloaded:?}");
            }
            assert!(package.wheels.iter().any(|wheel| wheel.file.contains(package.runtime.version())));
        }
    }

    /// PEP 503 does not promise a redirect from any other spelling.
    #[test]
    fn projects_have_their_normalised_names() {
        for Wheel { project, file, .. } in PACKAGES.iter().flat_map(|package| package.wheels) {
            assert_eq!(*project, file.split('-').next().unwrap().replace(['_', '.'], "-").to_lowercase());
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
