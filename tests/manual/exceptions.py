"""The shell blocks that the quick tests do not run. Each is found by its page and some of its text."""

DOWNLOADS = "it downloads a model, so it runs with --full"

EXCEPTIONS = [
    ("README.md", "cargo xtask test", "it runs these tests"),
    ("README.md", "hf://", DOWNLOADS),
    ("README.md", "sst-pipeline", DOWNLOADS),
    ("docs/builtin.md", "hf://", DOWNLOADS),
    ("docs/builtin.md", "pytest", "it runs other tests"),
    ("docs/candle.md", "hf download", "tests/larissa/test_candle.py downloads and serves this checkpoint"),
    ("docs/candle.md", "--features cuda", "it needs nvcc"),
    ("docs/candle.md", "pytest", "it runs other tests"),
    ("docs/contributing.md", "pytest", "it runs these tests"),
    ("docs/contributing.md", "cargo fuzz", "it runs until it is stopped"),
    ("docs/deployment.md", "docker build", "it needs a container engine; tests/deploy/test_image.py stages the image"),
    ("docs/deployment.md", "helm install", "it needs a cluster; tests/deploy/test_manifests.py checks the chart"),
    ("docs/deployment.md", "pytest", "it runs other tests"),
    (
        "docs/install.md",
        "",
        "it needs a release build; tests/release/test_installed.py serves from the wheel and the archive",
    ),
    ("docs/observability.md", "http://collector", "it names an example host"),
    ("docs/openvino.md", "larissa install openvino", "tests/larissa/conftest.py runs it"),
    ("docs/optimize.md", "hf://", "it measures for minutes; tests/larissa/test_optimize.py optimises this model"),
    ("docs/perf.md", "cargo xtask bench", "it needs Triton and a release build, and measures for minutes"),
    ("docs/python.md", "pip install", "tests/larissa/test_python_environments.py installs the package"),
    ("docs/runtimes.md", "/opt/libtorch", "it needs the reader's own libtorch"),
    ("docs/stores.md", "s3://", "it names a real cloud; tests/larissa/test_stores.py uses emulators"),
    ("docs/stores.md", "MiniLM-L6-v2\n", DOWNLOADS),
    ("docs/stores.md", "model_quantized.onnx", DOWNLOADS),
    ("docs/torchscript.md", "larissa install torch", "tests/larissa/conftest.py runs it"),
    ("docs/torchscript.md", "/path/to/torch", "it needs the reader's own libtorch"),
    ("examples/README.md", "train_iris.py", "it installs scikit-learn, and rewrites the example"),
    ("examples/image-pipeline/README.md", "", "tests/larissa/test_pipelines.py follows this page"),
    ("examples/roberta/README.md", "", "tests/larissa/test_torchscript.py runs both scripts, without uv"),
    ("examples/text-pipeline/README.md", "", "tests/larissa/test_pipelines.py follows this page"),
    ("examples/torchserve-mnist/README.md", "", "tests/torchserve/test_mnist_example.py follows this page"),
]


def reason_for(block):
    """None for a block that the quick tests run."""
    return next((reason for page, text, reason in EXCEPTIONS if page == block.page and text in block.text), None)
