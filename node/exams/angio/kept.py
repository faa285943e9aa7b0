"""What the networks found in a study's runs, and how a result's folder keeps that whatever its report leaves out."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dicom_io.write.angio.stored import KeyFrame, StoredAngio
from node.exams.angio.acceptance import FOUND_FILE, found_in
from node.exams.angio.selection import AngioSelection
from node.exams.part import digest_of
from pipeline.angio.result import RunResult

# Just made, or kept by an earlier version.
Clip = bytes | Path


def clip_name(key: KeyFrame) -> str:
    return f"run-{key.digest[:16]}.clip"


@dataclass(frozen=True)
class Outlined:
    selection: AngioSelection
    # One for each file.
    runs: list[RunResult] = field(default_factory=list)
    shapes: list[tuple[int | None, ...]] = field(default_factory=list)
    # One for each run that was not skipped.
    key_frames: list[KeyFrame] = field(default_factory=list)
    pixels: list[np.ndarray] = field(default_factory=list)
    clips: dict[str, Clip] = field(default_factory=dict)


class ShownRun(NamedTuple):
    key: KeyFrame
    run: RunResult
    pixels: np.ndarray


@dataclass(frozen=True)
class NoRuns:
    reason: str
    outlined: Outlined


@dataclass(frozen=True, eq=False)
class DrawnRuns:
    # Its report is the networks', which no reader has touched.
    found: StoredAngio
    # By their files' names. Older results have none.
    clips: dict[str, Clip]
    # Unless it was loaded from a result.
    outlined: Outlined | None = None

    @cached_property
    def frame_digests(self) -> list[str]:
        return [hashlib.sha256(frame.astype("<f4").tobytes()).hexdigest() for frame in self.found.pixels]

    @cached_property
    def shown(self) -> dict[str, ShownRun]:
        """By a digest of its own for each, since a PACS may hold one run twice."""
        runs = zip(self.frame_digests, self.found.reported(), strict=True)
        return {digest_of([digest, run.number]): ShownRun(key, run, pixels) for digest, (key, run, pixels) in runs}

    def store(self, folder: Path) -> None:
        self.found.save(folder)
        (folder / FOUND_FILE).write_text(self.found.result.model_dump_json(), encoding="utf-8")
        for name, clip in self.clips.items():
            if isinstance(clip, Path):
                os.link(clip, folder / name)
            else:
                (folder / name).write_bytes(clip)

    @classmethod
    def load(cls, folder: Path) -> "DrawnRuns":
        found = replace(StoredAngio.load(folder), result=found_in(folder))
        return cls(found, {path.name: path for path in folder.glob("*.clip")})
