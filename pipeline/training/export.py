"""Writes a trained network as FP16 ONNX, with any batch and image size, and fp32 at both ends."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

OPSET = 18


def export_onnx(model: nn.Module, sample_shape: tuple[int, ...], path: Path) -> None:
    """`model` must end in its softmax. Batch normalisation is folded into the convolutions in fp32."""
    axes = {0: "batch", 2: "rows", 3: "columns"}
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter writes source paths into the file and needs more operators.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            model.eval(),
            (torch.zeros(2, *sample_shape),),
            buffer,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=["probabilities"],
            dynamic_axes={"images": axes, "probabilities": axes},
            opset_version=OPSET,
            dynamo=False,
        )
    exported = onnx.load_from_string(buffer.getvalue())
    _to_half(exported.graph)
    onnx.checker.check_model(exported, full_check=True)
    onnx.save(exported, path)


def _to_half(graph: onnx.GraphProto) -> None:
    # ONNX wants these in fp32, and a scale such as 2/3 would give another size in FP16.
    scales = {node.input[2] for node in graph.node if node.op_type == "Resize" and node.input[2]}
    attributes = [(node, each) for node in graph.node for each in node.attribute if node.output[0] not in scales]
    for tensor in (*graph.initializer, *(each.t for _, each in attributes if each.HasField("t"))):
        if tensor.data_type == TensorProto.FLOAT and tensor.name not in scales:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), tensor.name))
    for node, attribute in attributes:
        if node.op_type == "Cast" and attribute.name == "to" and attribute.i == TensorProto.FLOAT:
            attribute.i = TensorProto.FLOAT16
    inside = {"images": "images_half", "probabilities": "probabilities_half"}
    for node in graph.node:
        node.input[:] = [inside.get(name, name) for name in node.input]
        node.output[:] = [inside.get(name, name) for name in node.output]
    graph.node.insert(0, helper.make_node("Cast", ["images"], [inside["images"]], to=TensorProto.FLOAT16))
    graph.node.append(helper.make_node("Cast", [inside["probabilities"]], ["probabilities"], to=TensorProto.FLOAT))
    del graph.value_info[:]
