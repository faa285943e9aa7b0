"""The TensorRT 11 back end."""

from pathlib import Path

import numpy as np
import tensorrt as trt

from pipeline.inference.backend import Batch, Model, Network
from pipeline.inference.cuda_memory import Gpu, Mirror
from pipeline.inference.tensorrt_engine import cache_path, cached_engine, max_batch


class TensorRtBackend:
    name = "tensorrt"

    def __init__(self, engine_cache: Path) -> None:
        self._gpu = Gpu()
        self._engine_cache = engine_cache
        self._logger = trt.Logger(trt.ILogger.Severity.WARNING)
        self._runtime = trt.Runtime(self._logger)
        self.description = f"TensorRT {trt.__version__}, FP16, on {self._gpu.name}"

    def load(self, model: Model, shape: tuple[int, ...]) -> Network:
        self._gpu.activate()
        path = cache_path(self._engine_cache, model, shape, self._gpu.name)
        return _Execution(self._gpu, cached_engine(self._runtime, self._logger, model, shape, path), shape)


class _Execution:
    def __init__(self, gpu: Gpu, engine: trt.ICudaEngine, shape: tuple[int, ...]) -> None:
        self._gpu, self._engine, self._shape = gpu, engine, shape
        self._batch = max_batch(shape)
        self._context = engine.create_execution_context()
        names = {
            engine.get_tensor_mode(name): name for name in map(engine.get_tensor_name, range(engine.num_io_tensors))
        }
        self._input_name, output_name = names[trt.TensorIOMode.INPUT], names[trt.TensorIOMode.OUTPUT]
        self._set_batch(self._batch)
        output_shape = self._context.get_tensor_shape(output_name)
        self._input = Mirror(gpu, (self._batch, *shape))
        self._output = Mirror(gpu, tuple(output_shape[axis] for axis in range(len(output_shape))))
        self._context.set_tensor_address(self._input_name, self._input.device_address)
        self._context.set_tensor_address(output_name, self._output.device_address)

    def _set_batch(self, samples: int) -> None:
        if not self._context.set_input_shape(self._input_name, trt.Dims([samples, *self._shape])):
            raise RuntimeError(f"TensorRT refused a batch of {samples}")

    def __call__(self, images: Batch) -> Batch:
        self._gpu.activate()
        result = np.empty((len(images), *self._output.host.shape[1:]), np.float32)
        for start in range(0, len(images), self._batch):
            samples = min(self._batch, len(images) - start)
            self._set_batch(samples)
            self._input.host[:samples] = images[start : start + samples]
            self._input.upload(samples)
            if not self._context.execute_async_v3(int(self._gpu.stream)):
                raise RuntimeError("TensorRT could not run the network")
            self._output.download(samples)
            self._gpu.wait()
            result[start : start + samples] = self._output.host[:samples]
        return result
