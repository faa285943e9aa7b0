"""An angiography bundle, loaded on a back end that has given the right answer."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.angio.manifest import AngioManifest
from pipeline.angio.preprocessing import Field, Image, centred, enhance
from pipeline.bundles import load_verified, read_manifest
from pipeline.inference.backend import Network
from pipeline.inference.selection import Choice, select_backend


@dataclass(frozen=True)
class Models:
    manifest: AngioManifest
    networks: dict[str, Network]
    backend: str
    backend_failures: tuple[str, ...]

    def probabilities(self, frame: np.ndarray, field: Field) -> Image:
        """The weighted mean of the members' answers."""
        image = centred(enhance(field.to_square(frame), field.inside(), self.manifest.enhancement))[None, None]
        first, *rest = (self.networks[name](image)[0] * np.float32(w) for name, w in self.manifest.members.items())
        return np.asarray(sum(rest, start=first))


def load_models(folder: Path, choice: Choice) -> Models:
    manifest = read_manifest(AngioManifest, folder)
    selected = select_backend(
        choice,
        lambda backend: {name: load_verified(backend, manifest.model(folder, name)) for name in manifest.members},
    )
    return Models(manifest, selected.loaded, selected.backend.description, selected.failures)
