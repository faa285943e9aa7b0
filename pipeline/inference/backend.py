"""What every back end offers."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Batch = NDArray[np.float32]
# Standardised images in, class probabilities out: both as sample, channel, row, column. Any number of samples.
Network = Callable[[Batch], Batch]


@dataclass(frozen=True)
class Model:
    path: Path
    sha256: str


class Backend(Protocol):
    name: str
    description: str

    def load(self, model: Model, shape: tuple[int, ...]) -> Network:
        """Prepares the model for samples of this shape."""


class BackendUnavailable(Exception):
    """The library or the device is not on this machine, which is no fault."""
