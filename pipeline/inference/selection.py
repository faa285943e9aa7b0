"""Picks the fastest back end that gives the right answer."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pipeline.errors import UserError
from pipeline.inference.backend import Backend, BackendUnavailable

AUTOMATIC_ORDER = ("tensorrt", "cuda", "openvino", "pytorch")
ON_A_GPU = ("tensorrt", "cuda")
NVIDIA_DEVICE = Path("/dev/nvidiactl")

Loaded = TypeVar("Loaded")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    backend: str = "auto"
    threads: int | None = None
    engine_cache: Path | None = None


@dataclass(frozen=True)
class Selected(Generic[Loaded]):
    backend: Backend
    loaded: Loaded
    # Faster back ends that are installed but failed, each with its fault.
    failures: tuple[str, ...]


def select_backend(choice: Choice, load_and_verify: Callable[[Backend], Loaded]) -> Selected[Loaded]:
    automatic = choice.backend == "auto"
    if not automatic and choice.backend not in AUTOMATIC_ORDER:
        raise UserError(f"There is no back end {choice.backend!r}. Choose auto, {', '.join(AUTOMATIC_ORDER)}.")
    failures: list[str] = []
    for name in AUTOMATIC_ORDER if automatic else (choice.backend,):
        if automatic and name == "cuda" and not NVIDIA_DEVICE.exists():
            continue  # Importing PyTorch only to learn this would cost seconds and hundreds of megabytes.
        try:
            backend = open_backend(name, choice)
            return Selected(backend, load_and_verify(backend), tuple(failures))
        except (BackendUnavailable, ModuleNotFoundError) as absence:
            if not automatic:
                raise UserError(f"The {name} back end was asked for and is not available: {absence}.") from absence
        except Exception as fault:  # Drivers and native libraries raise anything.
            if not automatic:
                raise UserError(f"The {name} back end was asked for and failed: {fault}") from fault
            failures.append(f"The {name} back end FAILED and is not used: {fault}")
            log.error(failures[-1])
    raise UserError(" ".join(["No inference back end works.", *failures]))


def default_engine_cache() -> Path:
    return Path.home() / ".cache" / "cinenode" / "engines"


def open_backend(name: str, choice: Choice) -> Backend:
    if name == "tensorrt":
        from pipeline.inference.tensorrt_backend import TensorRtBackend

        return TensorRtBackend(choice.engine_cache or default_engine_cache())
    if name == "openvino":
        from pipeline.inference.openvino_backend import OpenVinoBackend

        return OpenVinoBackend(choice.threads)
    from pipeline.inference.torch_backend import TorchBackend

    return TorchBackend(cuda=name == "cuda", threads=choice.threads)
