"""Makes an 8-bit network from a bundle's FP16 weights, and the ranges of its values on training images."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.inference.backend import Batch
from pipeline.inference.openvino_library import operations, ov

# For each kind of convolution, the axes of its weights that one output channel spans.
CONVOLUTIONS = {"Convolution": (1, 2, 3), "ConvolutionBackpropData": (0, 2, 3)}
# A range holds all of the values in this share of the images. A wider one would leave fewer steps for the usual ones.
WHOLLY_IN_RANGE = 0.9

# By the name of what feeds a convolution: the least and the greatest value.
Ranges = dict[str, tuple[float, float]]


def ranges_file(model: Path) -> Path:
    return model.with_suffix(".ranges.json")


def write_ranges(model: Path, images: Batch) -> None:
    core = ov.Core()
    graph = _in_fp32(core.read_model(model))
    sources = {_source_name(layer): layer.input_value(0) for layer in _convolutions(graph)}
    watched = ov.Model(list(sources.values()), graph.get_parameters())
    run = core.compile_model(watched, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    extremes = np.array([[(values.min(), values.max()) for values in run(image[None]).to_tuple()] for image in images])
    lows, highs = np.quantile(np.abs(extremes, dtype=float), WHOLLY_IN_RANGE, axis=0).T.round(3).tolist()
    ranges = {name: (-low, high) for name, low, high in zip(sources, lows, highs, strict=True)}
    ranges_file(model).write_text(json.dumps(ranges) + "\n", encoding="utf-8")


def quantised(graph: Any, ranges: Ranges, weight_steps: int) -> Any:
    """Marks where values are rounded to 8 bits. OpenVINO then computes between those marks in integers.

    A channel's greatest weight lies `weight_steps` from zero, which is 127 at most.
    """
    layers = _convolutions(_in_fp32(graph))
    rounded = {}
    for layer in layers:
        if (name := _source_name(layer)) not in rounded:
            rounded[name] = _rounded(layer.input_value(0), *_with_exact_zero(*ranges[name]), levels=256)
        layer.input(0).replace_source_output(rounded[name])
        weights, axes = layer.input_value(1), CONVOLUTIONS[layer.get_type_name()]
        reach = np.maximum(np.abs(weights.get_node().data).max(axis=axes, keepdims=True), 1e-8) * (127 / weight_steps)
        layer.input(1).replace_source_output(_rounded(weights, -reach, reach, levels=255))
    return graph


def _with_exact_zero(low: float, high: float) -> tuple[float, float]:
    """Unsigned after a ReLU, and else signed. Any other range would need an offset, which is slow."""
    reach = max(-low, high, 1e-3)
    return (-reach * 128 / 127 if low else 0), reach


def _rounded(values: Any, low: Any, high: Any, levels: int) -> Any:
    ends = [operations.constant(np.asarray(end, np.float32)) for end in (low, high)]
    return operations.fake_quantize(values, *ends, *ends, levels).output(0)


def _convolutions(graph: Any) -> list[Any]:
    return [layer for layer in graph.get_ordered_ops() if layer.get_type_name() in CONVOLUTIONS]


def _source_name(layer: Any) -> str:
    """The name in the ONNX file, which OpenVINO's versions leave alone."""
    return str(min(layer.input_value(0).get_names()))


def _in_fp32(graph: Any) -> Any:
    for layer in graph.get_ordered_ops():
        kind = layer.get_type_name()
        if kind == "Constant" and layer.get_element_type() == ov.Type.f16:
            layer.output(0).replace(operations.constant(layer.data.astype(np.float32)).output(0))
        elif kind == "Convert" and layer.get_element_type() == ov.Type.f16:
            layer.output(0).replace(layer.input_value(0))
    graph.validate_nodes_and_infer_types()
    return graph
