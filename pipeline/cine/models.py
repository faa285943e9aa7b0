"""A cine bundle, loaded on a back end that has given the right answer."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pipeline.bundles import BundleManifest, load_verified, read_manifest
from pipeline.cine.classifier import Classifier
from pipeline.cine.manifest import CLASSIFIER_FILE, SHIPPED_BUNDLE, CineManifest, SegmenterSpec
from pipeline.cine.segmenter import Segmenter
from pipeline.inference import known_answer
from pipeline.inference.backend import Backend, Network
from pipeline.inference.selection import Choice, Selected, select_backend


@dataclass(frozen=True)
class Models:
    manifest: CineManifest
    segmenter: Segmenter
    classifier: Classifier | None
    backend: str
    backend_failures: tuple[str, ...]


def load_models(bundle: Path | None, choice: Choice) -> Models:
    folder = bundle or SHIPPED_BUNDLE
    manifest = read_manifest(CineManifest, folder)
    selected = load_segmenter(folder, manifest, manifest.segmenter, choice)
    classifier = Classifier(manifest.classifier, folder / CLASSIFIER_FILE) if manifest.classifier else None
    return Models(manifest, selected.loaded, classifier, selected.backend.description, selected.failures)


def load_segmenter(folder: Path, files: BundleManifest, spec: SegmenterSpec, choice: Choice) -> Selected[Segmenter]:
    def on(backend: Backend) -> Segmenter:
        verified = {name: load_verified(backend, files.model(folder, name)) for name in {spec.scout, *spec.members}}
        probe_shape = known_answer.read_probe(folder).shape

        # The scout's small crop, or the slices of a bundle that takes them whole.
        @lru_cache(maxsize=2 * len(verified))
        def network(name: str, shape: tuple[int, ...]) -> Network:
            return verified[name] if shape == probe_shape else backend.load(files.model(folder, name), shape)

        if spec.crop:
            network(spec.scout, (probe_shape[0], spec.crop.small_pixels, spec.crop.small_pixels))
        return Segmenter(spec, network)

    return select_backend(choice, on)
