//! PyTorch's wheel for Linux on x86-64. Its libraries for the CPU are a quarter of it.

use super::{Member, Part, Wheel};

pub(super) const CPU: Wheel = Wheel {
    project: "torch",
    file: "torch-2.15.0-cp312-cp312-manylinux_2_28_x86_64.whl",
    sha256: "6d8c86f4e33a9f12a58149bd9b0d64351632b8eb44479be8ff85e5389932dd79",
    bytes: 539_172_785,
    parts: &[
        Part {
            start: 14_122_657,
            bytes: 10_762_756,
            sha256: "65de8b8930c4d0714229914f649d9f38f89b9bc9b34fdd82d67c3f5f16bc2802",
        },
        Part {
            start: 26_026_353,
            bytes: 121_546_322,
            sha256: "e9fbcf79e1035136590d1a40ca63382898b95d46b787c6017b3979aee09fc099",
        },
        Part {
            start: 537_837_749,
            bytes: 1_335_036,
            sha256: "a8aa8ccfdf743e6a1103517e1d8e9a6a775093cf418c250886d8175c20a611ce",
        },
    ],
    members: &[
        Member { path: "torch/lib/libc10.so", bytes: 1_671_217 },
        Member { path: "torch/lib/libgomp.so.1", bytes: 2_115_577 },
        Member { path: "torch/lib/libtorch_cpu.so", bytes: 448_373_553 },
    ],
    license: Some("torch-2.15.0.dist-info/licenses/LICENSE"),
    headers: Some(Member { path: "torch/include/", bytes: 39_902_290 }),
};

pub(super) const CUDA: Wheel = Wheel {
    project: "torch",
    file: "torch-2.15.0-cp312-cp312-manylinux_2_28_x86_64.whl",
    sha256: "6d8c86f4e33a9f12a58149bd9b0d64351632b8eb44479be8ff85e5389932dd79",
    bytes: 539_172_785,
    parts: &[],
    members: &[
        Member { path: "torch/lib/libc10.so", bytes: 1_671_217 },
        Member { path: "torch/lib/libc10_cuda.so", bytes: 719_689 },
        Member { path: "torch/lib/libcaffe2_nvrtc.so", bytes: 24_465 },
        Member { path: "torch/lib/libgomp.so.1", bytes: 2_115_577 },
        Member { path: "torch/lib/libtorch.so", bytes: 145_745 },
        Member { path: "torch/lib/libtorch_cpu.so", bytes: 448_373_553 },
        Member { path: "torch/lib/libtorch_cuda.so", bytes: 520_025_889 },
        Member { path: "torch/lib/libtorch_cuda_linalg.so", bytes: 14_613_249 },
        Member { path: "torch/lib/libtorch_nvshmem.so", bytes: 5_580_417 },
    ],
    license: Some("torch-2.15.0.dist-info/licenses/LICENSE"),
    headers: Some(Member { path: "torch/include/", bytes: 39_902_290 }),
};
