"""A cine bundle, loaded on a back end that has given the right answer."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import cast

from pipeline.bundles import BundleManifest, load_verified, read_manifest
from pipeline.cine.manifest import SHIPPED_BUNDLE, CineManifest, SegmenterSpec
from pipeline.cine.reasoning.classifier import Classifier
from pipeline.cine.segmentation.segmenter import Segmenter
from pipeline.inference import known_answer
from pipeline.inference.backend import Backend, GraphBackend, Network
from pipeline.inference.selection import ON_A_GPU, Choice, Selected, select_backend


@dataclass(frozen=True)
class Standards:
    """The part of a bundle that judges contours. It needs no network, and no back end."""

    manifest: CineManifest
    classifier: Classifier | None


@dataclass(frozen=True)
class Models(Standards):
    segmenter: Segmenter
    backend: str
    backend_failures: tuple[str, ...]


def load_standards(bundle: Path | None) -> Standards:
    folder = bundle or SHIPPED_BUNDLE
    manifest = read_manifest(CineManifest, folder)
    classifier = Classifier(manifest.classifier, manifest.classifier_export(folder)) if manifest.classifier else None
    return Standards(manifest, classifier)


def load_models(bundle: Path | None, choice: Choice) -> Models:
    standards = load_standards(bundle)
    manifest = standards.manifest
    selected = load_segmenter(bundle or SHIPPED_BUNDLE, manifest, manifest.segmenter, choice)
    return Models(manifest, standards.classifier, selected.loaded, selected.backend.description, selected.failures)


def load_segmenter(folder: Path, files: BundleManifest, spec: SegmenterSpec, choice: Choice) -> Selected[Segmenter]:
    def on(backend: Backend) -> Segmenter:
        verified = {name: load_verified(backend, files.model(folder, name)) for name in {spec.scout, *spec.members}}
        probe_shape = known_answer.read_probe(folder).shape

        # The scout's small crop, or the slices of a bundle that takes them whole.
        @lru_cache(maxsize=2 * len(verified))
        def network(name: str, shape: tuple[int, ...]) -> Network:
            return verified[name] if shape == probe_shape else backend.load(files.model(folder, name), shape)

        sides = {spec.crop.pixels, spec.crop.small_pixels} if spec.crop else set()
        scouts = {side: network(spec.scout, (probe_shape[0], side, side)) for side in sides}
        if backend.name not in ON_A_GPU:
            return Segmenter(spec, network)
        from pipeline.cine.segmentation.cycle_graph import CycleGraph

        path, device = files.model(folder, spec.scout), cast(GraphBackend, backend)
        graphs = {side: CycleGraph(device, path, (probe_shape[0], side, side), scouts[side]) for side in sides}
        return Segmenter(spec, network, graphs)

    return select_backend(choice, on)
