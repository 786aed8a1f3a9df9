//! The runtimes that can be installed.

use std::fmt;
use std::path::{Path, PathBuf};

/// A native library that a backend loads. It displays as its title and pinned version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Runtime {
    /// Microsoft's ONNX Runtime, for the CPU.
    Onnx,
    /// ONNX Runtime with its CUDA and TensorRT providers, and the NVIDIA libraries that the first needs.
    OnnxCuda,
    /// PyTorch's libtorch for the CPU, with its headers.
    Torch,
    /// libtorch with CUDA, its headers, and the NVIDIA libraries that it needs.
    TorchCuda,
    /// Intel's OpenVINO, for the CPU.
    OpenVino,
}

/// What ONNX Runtime's CUDA provider links to or opens by name, each after those that it needs itself.
/// cuDNN's own parts are listed too, or it might take them from another version on `LD_LIBRARY_PATH`.
const ONNX_CUDA_PRELOADS: &[&str] = &[
    "libcudart.so.13",
    "libnvrtc-builtins.so.13.2",
    "libnvrtc.so.13",
    "libnvJitLink.so.13",
    "libcublasLt.so.13",
    "libcublas.so.13",
    "libcurand.so.10",
    "libcufft.so.12",
    "libcudnn_graph.so.9",
    "libcudnn_ops.so.9",
    "libcudnn_cnn.so.9",
    "libcudnn_adv.so.9",
    "libcudnn_ext.so.9",
    "libcudnn_heuristic.so.9",
    "libcudnn_engines_precompiled.so.9",
    "libcudnn_engines_runtime_compiled.so.9",
    "libcudnn_engines_tensor_ir.so.9",
    "libcudnn.so.9",
];

impl Runtime {
    /// Every runtime. Later releases may add more, and may pin newer versions.
    pub const ALL: &[Runtime] = &[Self::Onnx, Self::OnnxCuda, Self::Torch, Self::TorchCuda, Self::OpenVino];

    /// The short name that `larissa install` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Onnx => "onnx",
            Self::OnnxCuda => "onnx-cuda",
            Self::Torch => "torch",
            Self::TorchCuda => "torch-cuda",
            Self::OpenVino => "openvino",
        }
    }

    /// The least CUDA version that the driver must support, as `cuDriverGetVersion` gives it: 13000 is CUDA 13.0.
    /// A runtime for the CPU has none.
    pub fn cuda_version(self) -> Option<u32> {
        matches!(self, Self::OnnxCuda | Self::TorchCuda).then_some(13_000)
    }

    /// The libraries to open, in this order, before ONNX Runtime's CUDA provider, which would not find them by name.
    ///
    /// `main_library` is the path of the installed runtime. Only [`OnnxCuda`](Self::OnnxCuda) has such libraries:
    /// libtorch's worker is started with its folder on `LD_LIBRARY_PATH` instead.
    pub fn preload_order(self, main_library: &Path) -> Vec<PathBuf> {
        let names = if self == Self::OnnxCuda { ONNX_CUDA_PRELOADS } else { &[] };
        names.iter().map(|name| main_library.with_file_name(name)).collect()
    }

    pub(crate) fn version(self) -> &'static str {
        match self {
            Self::Onnx | Self::OnnxCuda => "1.32.0",
            Self::Torch | Self::TorchCuda => "2.15.0",
            Self::OpenVino => "2026.5.1",
        }
    }

    /// The environment variable that names the user's own copy of the library.
    pub(crate) fn path_variable(self) -> Option<&'static str> {
        match self {
            Self::Onnx | Self::OnnxCuda => Some("ORT_DYLIB_PATH"),
            Self::OpenVino => Some("OPENVINO_DYLIB_PATH"),
            Self::Torch | Self::TorchCuda => None,
        }
    }

    /// How to do without the download, worded to follow "or".
    pub(crate) fn own_copy_advice(self) -> &'static str {
        match self {
            Self::Onnx | Self::OnnxCuda => "set ORT_DYLIB_PATH to the path of your own library",
            Self::OpenVino => "set OPENVINO_DYLIB_PATH to the path of your own libopenvino_c",
            Self::Torch | Self::TorchCuda => {
                "build larissa-backend-pytorch against your own libtorch and put that on LD_LIBRARY_PATH"
            }
        }
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = match self {
            Self::Onnx | Self::OnnxCuda => "ONNX Runtime",
            Self::Torch | Self::TorchCuda => "libtorch",
            Self::OpenVino => "OpenVINO",
        };
        let device = if self.cuda_version().is_some() { " for CUDA" } else { "" };
        write!(formatter, "{title} {}{device}", self.version())
    }
}
