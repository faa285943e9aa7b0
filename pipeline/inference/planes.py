"""Keeps OpenVINO from interleaving the planes that a network resizes and gives back.

It interleaves channels for its convolutions, and would keep them so to the end. Parting an angiogram's 27 planes again
took as long as the rest of the network. It never interleaves what has passed through a reshape.
"""

from typing import Any

import numpy as np

from pipeline.inference.openvino_library import operations


def with_planes_apart(graph: Any) -> Any:
    """The same arithmetic. The graph's shapes must be fixed."""
    for layer in graph.get_ordered_ops():
        if layer.get_type_name() == "Interpolate" and layer.get_attributes()["mode"] == "linear_onnx":
            planes = _reshaped(layer.input_value(0), -1, *list(layer.input_value(0).shape)[2:])
            rule = layer.get_attributes()["coordinate_transformation_mode"]
            size, axes = np.array(list(layer.output(0).shape)[2:]), np.array([1, 2])
            _replace(layer, operations.interpolate(planes, size, "linear_onnx", "sizes", None, None, rule, axes=axes))
    last = graph.get_result().input_value(0).get_node()
    if last.get_type_name() == "Convert":
        last = last.input_value(0).get_node()
    if last.get_type_name() == "Concat" and last.get_attributes()["axis"] == 1:
        _replace(last, operations.concat([_reshaped(part, part.shape[0], -1) for part in last.input_values()], 1))
    return graph


def _reshaped(values: Any, *shape: int) -> Any:
    return operations.reshape(values, np.array(shape), special_zero=False)


def _replace(layer: Any, flatter: Any) -> None:
    layer.output(0).replace(_reshaped(flatter, *layer.output(0).shape).output(0))
