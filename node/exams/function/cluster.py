"""Segments on a Dask worker, which gets pixels and geometry, and nothing that says whose they are."""

import os
import threading
from dataclasses import replace
from functools import cache
from pathlib import Path

from node.exams.cluster import ClusterFault
from pipeline.cine.analysis import segment
from pipeline.cine.models import Models, load_models
from pipeline.cine.segmented import ChosenPhases, Segmented
from pipeline.imaging.series import ImageSeries
from pipeline.inference.selection import Choice
from pipeline.report.model import Software

# A network's buffers serve one study at a time, whatever threads a Dask worker has.
_ONE_AT_A_TIME = threading.Lock()


@cache
def _worker_models() -> Models:
    bundle = os.environ.get("CINENODE_CINE__BUNDLE")
    return load_models(Path(bundle) if bundle else None, Choice(os.environ.get("CINENODE_ANALYSIS__BACKEND", "auto")))


def segment_on_worker(series: ImageSeries, chosen: ChosenPhases, bundle: str) -> Segmented:
    with _ONE_AT_A_TIME:
        models = _worker_models()
        if models.manifest.identity != bundle:
            raise ClusterFault(f"a worker holds bundle {models.manifest.identity}, and the node {bundle}")
        return segmented_at(series, models, chosen, "on the cluster")


def segmented_at(series: ImageSeries, models: Models, chosen: ChosenPhases, place: str) -> Segmented:
    software = Software(bundle=models.manifest.identity, backend=f"{models.backend} ({place})")
    return replace(segment(series, models, chosen), software=software)
