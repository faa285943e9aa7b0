"""The CPU back end."""

import io
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.inference import int8
from pipeline.inference.backend import Batch, Network
from pipeline.inference.engine_cache import engine_path, keep_engine, read_engine
from pipeline.inference.openvino_library import INSTRUCTION_CAP, ov
from pipeline.inference.planes import with_planes_apart

# Larger batches spill out of the processor's cache and run slower.
BATCH = 2
# An image this large comes alone, so every core works on it.
LARGE_PIXELS = 384**2
CAPS_BELOW_AVX2 = ("SSE41", "AVX")
CAPS_BELOW_VNNI = (*CAPS_BELOW_AVX2, "AVX2", "AVX512_CORE")


def processor_features() -> set[str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return set(next((line for line in lines if line.startswith("flags")), "").split())


def has_avx2() -> bool:
    return INSTRUCTION_CAP not in CAPS_BELOW_AVX2 and "avx2" in processor_features()


def has_vnni() -> bool:
    needed = {"avx_vnni"} if INSTRUCTION_CAP.startswith("AVX2") else {"avx512_vnni", "avx_vnni"}
    return INSTRUCTION_CAP not in CAPS_BELOW_VNNI and bool(needed & processor_features())


class OpenVinoBackend:
    def __init__(self, threads: int | None = None, engine_cache: Path | None = None, in_8_bits: bool = True) -> None:
        """`in_8_bits` holds for each network that has its ranges, on a processor with AVX2."""
        self.name = "openvino" if in_8_bits else "openvino-float"
        self._core, self._engine_cache, self._in_8_bits = ov.Core(), engine_cache, in_8_bits and has_avx2()
        self._float = "bf16" if "BF16" in self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "f32"
        self._threads, self._precisions = threads, set[str]()
        self._processor = str(self._core.get_property("CPU", "FULL_DEVICE_NAME")).strip()

    @property
    def description(self) -> str:
        precision = " and ".join(sorted(self._precisions)) or self._float
        return f"OpenVINO {ov.__version__.split('-')[0]}, {precision}, on {self._processor}"

    def _compiled(self, model: Path, shape: list[int], hint: str) -> Any:
        ranges_file = int8.ranges_file(model)
        ranges = json.loads(ranges_file.read_bytes()) if self._in_8_bits and ranges_file.exists() else None
        self._precisions.add("int8" if ranges else self._float)
        settings = {
            "INFERENCE_PRECISION_HINT": "f32" if ranges else self._float,
            "PERFORMANCE_HINT": hint,
            # Several workers share the machine, and pinned threads would pile onto the same cores.
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_NUM_THREADS": self._threads or 0,
        }
        path = None
        if self._engine_cache:
            machine = [ov.__version__, INSTRUCTION_CAP, sorted(processor_features()), len(os.sched_getaffinity(0))]
            circumstances = f"{shape} {ranges} {settings} {machine}"
            path = engine_path(self._engine_cache, model.stem, model.read_bytes(), circumstances)
            if engine := read_engine(path):
                return self._core.import_model(io.BytesIO(engine), "CPU", settings)
        graph = self._core.read_model(model)
        graph.reshape(shape)
        # Without VNNI, two products are added in 16 bits, which hold 2 * 255 * 64.
        weight_steps = 127 if has_vnni() else 64
        graph = with_planes_apart(int8.quantised(graph, ranges, weight_steps) if ranges else graph)
        compiled = self._core.compile_model(graph, "CPU", settings)
        if path:
            keep_engine(path, compiled.export_model().getvalue())
        return compiled

    def load(self, model: Path, shape: tuple[int, ...]) -> Network:
        batch, hint = (1, "LATENCY") if shape[1] * shape[2] >= LARGE_PIXELS else (BATCH, "THROUGHPUT")
        compiled = self._compiled(model, [batch, *shape], hint)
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
