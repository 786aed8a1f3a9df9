"""Assembles an ONNX graph from the weights of a Transformers ResNet with bottleneck blocks, without PyTorch."""

from onnx import TensorProto, helper, numpy_helper


class _Graph:
    """Collects nodes and their weights. Each method returns the name of the tensor that it adds."""

    def __init__(self, weights):
        self.weights, self.nodes, self.initializers = weights, [], []

    def node(self, operator, *inputs, output=None, **attributes):
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def weight(self, name):
        self.initializers.append(numpy_helper.from_array(self.weights[name], name))
        return name

    def convolution(self, x, layer, stride=1):
        """A convolution and the batch normalisation that follows it."""
        kernel = self.weight(f"{layer}.convolution.weight")
        padding = self.weights[kernel].shape[-1] // 2
        x = self.node("Conv", x, kernel, strides=[stride] * 2, pads=[padding] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return self.node("BatchNormalization", x, *(self.weight(f"{layer}.normalization.{part}") for part in parts))

    def bottleneck(self, x, block, stride):
        y = self.node("Relu", self.convolution(x, f"{block}.layer.0"))
        y = self.node("Relu", self.convolution(y, f"{block}.layer.1", stride))
        y = self.convolution(y, f"{block}.layer.2")
        if f"{block}.shortcut.convolution.weight" in self.weights:
            x = self.convolution(x, f"{block}.shortcut", stride)
        return self.node("Relu", self.node("Add", x, y))


def resnet(weights, depths):
    """The bytes of a model.onnx from `pixel_values` to `logits` and `probabilities`; `depths` is blocks per stage."""
    graph = _Graph(weights)
    x = graph.node("Relu", graph.convolution("pixel_values", "resnet.embedder.embedder", stride=2))
    x = graph.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate(depths):
        for block in range(depth):
            stride = 2 if stage > 0 and block == 0 else 1
            x = graph.bottleneck(x, f"resnet.encoder.stages.{stage}.layers.{block}", stride)
    x = graph.node("Flatten", graph.node("GlobalAveragePool", x))
    matrix, bias = graph.weight("classifier.1.weight"), graph.weight("classifier.1.bias")
    logits = graph.node("Gemm", x, matrix, bias, transB=1, output="logits")
    probabilities = graph.node("Softmax", logits, output="probabilities")

    classes = len(weights[bias])
    inputs = [helper.make_tensor_value_info("pixel_values", TensorProto.FLOAT, ["batch", 3, 224, 224])]
    outputs = [helper.make_tensor_value_info(o, TensorProto.FLOAT, ["batch", classes]) for o in (logits, probabilities)]
    body = helper.make_graph(graph.nodes, "resnet", inputs, outputs, graph.initializers)
    return helper.make_model(body, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
