# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy==2.4.6", "onnx==1.24.0", "scikit-learn==1.9.1"]
# ///
"""Trains the `iris` example, and writes its model file and labels into models/iris."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

FOLDER = Path(__file__).parent / "models" / "iris"
SEED = 0


def to_onnx(weights: NDArray[np.float64], bias: NDArray[np.float64]) -> onnx.ModelProto:
    """The graph of softmax(measurements @ weights.T + bias), for any number of rows."""
    species, features = weights.shape
    graph = helper.make_graph(
        nodes=[
            helper.make_node("Gemm", ["measurements", "weights", "bias"], ["scores"], transB=1),
            helper.make_node("Softmax", ["scores"], ["species"]),
        ],
        name="iris",
        inputs=[helper.make_tensor_value_info("measurements", TensorProto.FLOAT, ["batch", features])],
        outputs=[helper.make_tensor_value_info("species", TensorProto.FLOAT, ["batch", species])],
        initializer=[
            numpy_helper.from_array(weights.astype(np.float32), "weights"),
            numpy_helper.from_array(bias.astype(np.float32), "bias"),
        ],
    )
    # Old versions, so that older runtimes load the file too.
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.checker.check_model(model, full_check=True)
    return model


def predict(model: onnx.ModelProto, measurements: NDArray[np.float64]) -> NDArray[np.intp]:
    """The likeliest species of each row. It runs the exported graph, so a wrong export shows in the accuracy."""
    (probabilities,) = ReferenceEvaluator(model).run(None, {"measurements": measurements.astype(np.float32)})
    return np.asarray(np.argmax(probabilities, axis=1))


def main() -> None:
    iris = load_iris()
    train_x, test_x, train_y, test_y = train_test_split(
        iris.data, iris.target, test_size=0.2, stratify=iris.target, random_state=SEED
    )
    classifier = LogisticRegression(max_iter=1000).fit(train_x, train_y)
    model = to_onnx(classifier.coef_, classifier.intercept_)

    correct = int(np.sum(predict(model, test_x) == test_y))
    print(f"held-out accuracy: {correct / len(test_y):.1%} ({correct} of {len(test_y)})")

    (FOLDER / "1").mkdir(parents=True, exist_ok=True)
    onnx.save(model, FOLDER / "1" / "model.onnx")
    (FOLDER / "labels.txt").write_text("".join(f"{name}\n" for name in iris.target_names))


if __name__ == "__main__":
    main()
