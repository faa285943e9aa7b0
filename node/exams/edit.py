"""A correction, as a worker gets it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Edit:
    id: int
    author: str
    # The `Basis.images` that it is bound to.
    images: str
    # In the analysis's own terms. A value of None undoes an earlier change.
    changes: dict[str, Any]
    labels: bytes | None = None
    # No result holds it yet.
    pending: bool = True
