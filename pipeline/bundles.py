"""Reads a bundle's manifest and proves that its files are the ones that the manifest describes."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, TypeAdapter, ValidationError
from pydantic_core import to_json

from pipeline.errors import UserError
from pipeline.inference import known_answer
from pipeline.inference.backend import Backend, Network
from pipeline.inference.selection import Choice, Selected, select_backend

MANIFEST_FILE = "manifest.json"
CHECKED_FILES = (".onnx", ".png", "classifier.json", ".ranges.json")

FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class ManifestPart(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class BundleManifest(ManifestPart):
    format: int = 1
    name: str
    checksums: dict[FileName, str]
    training: dict[str, Any]
    accuracy: dict[str, Any] = {}
    _written: dict[str, Any] | None = None

    @classmethod
    def upgraded(cls, written: dict[str, Any]) -> dict[str, Any]:
        """A manifest of any released format, in today's."""
        return written

    @property
    def identity(self) -> str:
        """Changes with anything that can change a result. It is taken from the file, so an upgrade leaves it alone."""
        written = self._written or self.model_dump(mode="json")
        content = to_json({key: value for key, value in written.items() if key not in ("training", "accuracy")})
        return f"{self.name}-{hashlib.sha256(content).hexdigest()[:8]}"

    def model(self, folder: Path, network: str) -> Path:
        return self.checked(folder, f"{network}.onnx")

    def checked(self, folder: Path, name: str) -> Path:
        if name not in self.checksums:
            raise UserError(f"{folder / MANIFEST_FILE} is not a valid manifest: it has no checksum for {name}.")
        return folder / name

    def write(self, folder: Path) -> None:
        (folder / MANIFEST_FILE).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")


Manifest = TypeVar("Manifest", bound=BundleManifest)


def checksums(folder: Path) -> dict[str, str]:
    return {path.name: _sha256(path) for path in sorted(folder.iterdir()) if path.name.endswith(CHECKED_FILES)}


def read_manifest(kind: type[Manifest], folder: Path) -> Manifest:
    try:
        written = TypeAdapter(dict[str, Any]).validate_json((folder / MANIFEST_FILE).read_bytes())
        manifest = kind.model_validate(kind.upgraded(written))
        manifest._written = written
        changed = [name for name, expected in manifest.checksums.items() if _sha256(folder / name) != expected]
    except OSError as error:
        raise UserError(f"The model bundle cannot be read: {error.filename}: {error.strerror}.") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise UserError(f"{folder / MANIFEST_FILE} is not a valid manifest: {place}: {fault['msg']}.") from error
    if changed:
        raise UserError(f"The model bundle in {folder} is damaged: {', '.join(changed)} fails its checksum.")
    return manifest


def load_verified(backend: Backend, model: Path) -> Network:
    network = backend.load(model, known_answer.read_probe(model.parent).shape)
    known_answer.verify(model, network)
    return network


def load_lone_network(
    kind: type[Manifest], folder: Path, network: str, choice: Choice
) -> tuple[Manifest, Selected[Network]]:
    manifest = read_manifest(kind, folder)
    model = manifest.model(folder, network)
    return manifest, select_backend(choice, lambda backend: load_verified(backend, model))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
