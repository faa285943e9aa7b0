"""The CPU back end. This is the only module that may import OpenVINO."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.inference.backend import Batch, Network

# OpenVINO reports usage to its maker on import. Without this package it uses a stub that sends nothing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
# OpenVINO does not read oneDNN's cap on the instruction set, and would ask it for bf16 kernels that the cap forbids.
if cap := os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA"):
    os.environ.setdefault("OV_CPU_MAX_ISA", cap.upper())

import openvino as ov  # noqa: E402

# Larger batches spill out of the processor's cache and run slower.
BATCH = 2
# An image this large comes alone, so every core works on it.
LARGE_PIXELS = 384**2


class OpenVinoBackend:
    name = "openvino"

    def __init__(self, threads: int | None = None) -> None:
        self._core = ov.Core()
        bf16 = "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        precision = "bf16" if bf16 else "f32"
        self._settings: dict[str, Any] = {
            "INFERENCE_PRECISION_HINT": precision,
            # Several workers share the machine, and pinned threads would pile onto the same cores.
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_NUM_THREADS": threads or 0,
        }
        processor = str(self._core.get_property("CPU", "FULL_DEVICE_NAME")).strip()
        self.description = f"OpenVINO {ov.__version__.split('-')[0]}, {precision}, on {processor}"

    def load(self, model: Path, shape: tuple[int, ...]) -> Network:
        graph = self._core.read_model(model)
        batch, hint = (1, "LATENCY") if shape[1] * shape[2] >= LARGE_PIXELS else (BATCH, "THROUGHPUT")
        graph.reshape([batch, *shape])
        compiled = self._core.compile_model(graph, "CPU", self._settings | {"PERFORMANCE_HINT": hint})
        requests = [
            compiled.create_infer_request() for _ in range(compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS"))
        ]
        output_shape = tuple(compiled.output().shape)[1:]

        def run(images: Batch) -> Batch:
            count = len(images)
            padded = np.zeros((count + -count % batch, *shape), np.float32)
            padded[:count] = images
            result = np.empty((len(padded), *output_shape), np.float32)
            starts = range(0, count, batch)
            for turn, start in enumerate(starts):
                request = requests[turn % len(requests)]
                if turn >= len(requests):
                    request.wait()
                request.set_input_tensor(ov.Tensor(padded[start : start + batch], shared_memory=True))
                request.set_output_tensor(ov.Tensor(result[start : start + batch], shared_memory=True))
                request.start_async()
            for request in requests[: len(starts)]:
                request.wait()
            return result[:count]

        return run
