//! NVIDIA's CUDA 13 wheels for Linux on x86-64, in the versions that PyTorch asks for.

use super::{Member, Part, Wheel};

pub(super) const CUDART: Wheel = Wheel {
    project: "nvidia-cuda-runtime",
    file: "nvidia_cuda_runtime-13.2.86-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
    sha256: "3498247680dfddce31bad102af7e3e26fc795342a3cac64722bb0fa95e7f60f0",
    bytes: 2_323_576,
    parts: &[Part {
        start: 1_688_249,
        bytes: 635_327,
        sha256: "4c514f7b97661fd1c480eb21c7e35a4932bacac3d559bd74e835390d306bb633",
    }],
    members: &[Member { path: "nvidia/cu13/lib/libcudart.so.13", bytes: 773_920 }],
    license: Some("nvidia_cuda_runtime-13.2.86.dist-info/licenses/License.txt"),
    headers: None,
};

pub(super) const CUPTI: Wheel = Wheel {
    project: "nvidia-cuda-cupti",
    file: "nvidia_cuda_cupti-13.2.86-py3-none-manylinux_2_25_x86_64.whl",
    sha256: "8fa29f15dd8336181f961764d9d95236fc6b931dd0c8fcf8cd70aab0c310b586",
    bytes: 11_988_600,
    parts: &[
        Part {
            start: 810_693,
            bytes: 1_997_779,
            sha256: "ab702f160fc2d930e91e7def6b95b16728ad3a0308d2a5e60ed24cca6b94dcbe",
        },
        Part {
            start: 11_966_996,
            bytes: 21_604,
            sha256: "f5673090c07cdc3180245edbefe5cc0b2eb0b7bbafab61059661d9f3997f226d",
        },
    ],
    members: &[Member { path: "nvidia/cu13/lib/libcupti.so.13", bytes: 5_912_448 }],
    license: Some("nvidia_cuda_cupti-13.2.86.dist-info/licenses/License.txt"),
    headers: None,
};

pub(super) const NVRTC: Wheel = Wheel {
    project: "nvidia-cuda-nvrtc",
    file: "nvidia_cuda_nvrtc-13.2.86-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
    sha256: "8111c5130e967b78222ea2124145f8efe9ce201b752b2579a2513100a53be1c5",
    bytes: 47_018_468,
    parts: &[],
    members: &[
        Member { path: "nvidia/cu13/lib/libnvrtc-builtins.so.13.2", bytes: 4_442_056 },
        Member { path: "nvidia/cu13/lib/libnvrtc.so.13", bytes: 115_333_336 },
    ],
    license: Some("nvidia_cuda_nvrtc-13.2.86.dist-info/licenses/License.txt"),
    headers: None,
};

pub(super) const NVJITLINK: Wheel = Wheel {
    project: "nvidia-nvjitlink",
    file: "nvidia_nvjitlink-13.2.86-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl",
    sha256: "285a9cead9924391588d794400bdd7e8f9d1a277a7d78ed79acfa0ea702a14dd",
    bytes: 41_370_546,
    parts: &[],
    members: &[Member { path: "nvidia/cu13/lib/libnvJitLink.so.13", bytes: 100_441_296 }],
    license: Some("nvidia_nvjitlink-13.2.86.dist-info/licenses/License.txt"),
    headers: None,
};

pub(super) const CUBLAS: Wheel = Wheel {
    project: "nvidia-cublas",
    file: "nvidia_cublas-13.4.1.3-py3-none-manylinux_2_27_x86_64.whl",
    sha256: "a5917cb642cfb07f4a0231ee16aec7e2e0357d8cb8b1b78a0c9c68dba3e6afc7",
    bytes: 404_870_805,
    parts: &[],
    members: &[
        Member { path: "nvidia/cu13/lib/libcublas.so.13", bytes: 54_198_912 },
        Member { path: "nvidia/cu13/lib/libcublasLt.so.13", bytes: 508_260_928 },
    ],
    license: Some("nvidia_cublas-13.4.1.3.dist-info/licenses/License.txt"),
    headers: None,
};

pub(super) const CUDNN: Wheel = Wheel {
    project: "nvidia-cudnn-cu13",
    file: "nvidia_cudnn_cu13-9.26.0.51-py3-none-manylinux_2_27_x86_64.whl",
    sha256: "9c976d539786698c71d6bcdbe2053b7485fae062ff7e1215d2f2ff67b1a2149a",
    bytes: 519_150_073,
    parts: &[],
    members: &[
        Member { path: "nvidia/cudnn/lib/libcudnn.so.9", bytes: 133_336 },
        Member { path: "nvidia/cudnn/lib/libcudnn_adv.so.9", bytes: 109_169_128 },
        Member { path: "nvidia/cudnn/lib/libcudnn_cnn.so.9", bytes: 4_203_984 },
        Member { path: "nvidia/cudnn/lib/libcudnn_engines_precompiled.so.9", bytes: 264_266_304 },
        Member { path: "nvidia/cudnn/lib/libcudnn_engines_runtime_compiled.so.9", bytes: 35_684_088 },
        Member { path: "nvidia/cudnn/lib/libcudnn_engines_tensor_ir.so.9", bytes: 216_026_128 },
        Member { path: "nvidia/cudnn/lib/libcudnn_ext.so.9", bytes: 8_402_008 },
        Member { path: "nvidia/cudnn/lib/libcudnn_graph.so.9", bytes: 134_433_840 },
        Member { path: "nvidia/cudnn/lib/libcudnn_heuristic.so.9", bytes: 75_502_384 },
        Member { path: "nvidia/cudnn/lib/libcudnn_ops.so.9", bytes: 39_855_912 },
    ],
    license: Some("nvidia_cudnn_cu13-9.26.0.51.dist-info/licenses/License.txt"),
    headers: None,
};

pub(super) const CUFFT: Wheel = Wheel {
    project: "nvidia-cufft",
    file: "nvidia_cufft-12.2.0.57-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
    sha256: "34da27fadf3979b0b042c43823f0530be8408b86df31ee0108e1ca0b621d4ef6",
    bytes: 218_258_101,
    parts: &[],
    members: &[Member { path: "nvidia/cu13/lib/libcufft.so.12", bytes: 290_858_264 }],
    license: Some("nvidia_cufft-12.2.0.57.dist-info/licenses/License.txt"),
    headers: None,
};

pub(super) const CUFILE: Wheel = Wheel {
    project: "nvidia-cufile",
    file: "nvidia_cufile-1.17.1.22-py3-none-manylinux_2_27_x86_64.whl",
    sha256: "87feaf8c3ad20d3d03a01933181801ff6892bace5c8f0b1e4b48f319d3e62d36",
    bytes: 1_387_670,
    parts: &[],
    members: &[Member { path: "nvidia/cu13/lib/libcufile.so.0", bytes: 3_807_528 }],
    license: Some("nvidia_cufile-1.17.1.22.dist-info/licenses/License.txt"),
    headers: None,
};

pub(super) const CURAND: Wheel = Wheel {
    project: "nvidia-curand",
    file: "nvidia_curand-10.4.2.66-py3-none-manylinux_2_27_x86_64.whl",
    sha256: "9bb3796a2f6223454b2e326e3d7572c1500cfa4d629de827676b4eeecd30ab0c",
    bytes: 59_954_122,
    parts: &[],
    members: &[Member { path: "nvidia/cu13/lib/libcurand.so.10", bytes: 133_931_224 }],
    license: Some("nvidia_curand-10.4.2.66.dist-info/licenses/License.txt"),
    headers: None,
};

pub(super) const CUSOLVER: Wheel = Wheel {
    project: "nvidia-cusolver",
    file: "nvidia_cusolver-12.2.0.11-py3-none-manylinux_2_27_x86_64.whl",
    sha256: "fab5778f6769947389a1a6abc07e635576825a08c0ffc68c3ae7f1392c794b42",
    bytes: 227_913_465,
    parts: &[
        Part {
            start: 24_290,
            bytes: 135_294_912,
            sha256: "676d66f58cbcfc419cc4c829b85762670a6ca77898e812e0aa3bb4f427d01bb4",
        },
        Part {
            start: 227_896_393,
            bytes: 17_072,
            sha256: "8a21d3501b44597c2e22c02efc3de711422061c6d26e7e0b2442f86f87c80319",
        },
    ],
    members: &[Member { path: "nvidia/cu13/lib/libcusolver.so.12", bytes: 156_946_784 }],
    license: Some("nvidia_cusolver-12.2.0.11.dist-info/licenses/License.txt"),
    headers: None,
};

pub(super) const CUSPARSE: Wheel = Wheel {
    project: "nvidia-cusparse",
    file: "nvidia_cusparse-12.7.10.12-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
    sha256: "25907c75e4db1581685f06f61cc6cdecc04611765516a52373e0a18ebd69fa00",
    bytes: 150_999_307,
    parts: &[],
    members: &[Member { path: "nvidia/cu13/lib/libcusparse.so.12", bytes: 167_531_512 }],
    license: Some("nvidia_cusparse-12.7.10.12.dist-info/licenses/License.txt"),
    headers: None,
};

pub(super) const CUSPARSELT: Wheel = Wheel {
    project: "nvidia-cusparselt-cu13",
    file: "nvidia_cusparselt_cu13-0.8.1-py3-none-manylinux2014_x86_64.whl",
    sha256: "786ce87568c303fadb5afcc7102d454cd3040d75f6f8626f5db460d1871f4dd0",
    bytes: 170_148_586,
    parts: &[],
    members: &[Member { path: "nvidia/cusparselt/lib/libcusparseLt.so.0", bytes: 233_912_153 }],
    license: Some("nvidia/cusparselt/LICENSE.txt"),
    headers: None,
};

pub(super) const NCCL: Wheel = Wheel {
    project: "nvidia-nccl-cu13",
    file: "nvidia_nccl_cu13-2.30.7-py3-none-manylinux_2_18_x86_64.whl",
    sha256: "cefa7fdb9710efd0f39c5f1be1d61ff6fc9a996c451265bd7fbdcf9455ed4b50",
    bytes: 215_965_170,
    parts: &[],
    members: &[Member { path: "nvidia/nccl/lib/libnccl.so.2", bytes: 252_204_648 }],
    license: Some("nvidia_nccl_cu13-2.30.7.dist-info/licenses/License.txt"),
    headers: None,
};

pub(super) const NVSHMEM: Wheel = Wheel {
    project: "nvidia-nvshmem-cu13",
    file: "nvidia_nvshmem_cu13-3.7.2-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
    sha256: "b9a4f843c62b5dded8ad33fd6d220e007dcd39f06cee549292f5ba14ce4c235c",
    bytes: 135_397_797,
    parts: &[
        Part {
            start: 92_043_197,
            bytes: 41_176_179,
            sha256: "d4fd6b5beffbb7ed1a70b1049ded55fa3ec0ceeafc32f2a523200fc6d92a2d68",
        },
        Part {
            start: 135_368_309,
            bytes: 29_488,
            sha256: "e468b70a9a8d1eb8842947a467e93352794934da6ae0548af42d5316cc28376a",
        },
    ],
    members: &[Member { path: "nvidia/nvshmem/lib/libnvshmem_host.so.3", bytes: 45_204_568 }],
    license: Some("nvidia_nvshmem_cu13-3.7.2.dist-info/licenses/License.txt"),
    headers: None,
};
