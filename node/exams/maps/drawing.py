"""Each map in milliseconds with what the node proposes on it, and how a result's folder keeps those."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from dicom_io.study.maps import MapSelection, Source
from node.exams.function.files import FUNCTION
from node.exams.function.stack import DrawnStack
from node.exams.maps.choices import INDEX_FILE
from node.exams.part import Examination, Use
from pipeline.formats.pixels import load_pixels, save_pixels
from pipeline.imaging.arrays import Floats
from pipeline.imaging.series import ImageSeries
from pipeline.maps.carrying import Cine
from pipeline.maps.files import file_names
from pipeline.maps.fitting import Fit, Samples
from pipeline.maps.kinds import Level
from pipeline.maps.proposing import NO_CINE, Proposal, propose
from pipeline.maps.reading import Outlined
from pipeline.maps.regions import Paths
from pipeline.maps.scan import About, Map
from pipeline.maps.summary import MapEntry

# They end the digests of what can stand beside a map.
IMAGES, ERROR = "-images", "-error"
# The page gets 16 bits between a map's least and greatest value, so a few wild pixels must not coarsen the rest.
LONGEST_SHOWN_MS = 6000
REMEMBERED = 8


@dataclass(frozen=True, eq=False)
class DrawnMap:
    on: Map
    source: Source
    proposal: Proposal = field(default_factory=lambda: Proposal(why_not=NO_CINE))
    # That of the cine which the proposal is from.
    cine_digest: str | None = None
    _outlined: dict[object, Outlined] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def series(self) -> dict[str, ImageSeries]:
        """By their digests: the map, and what can stand beside it."""
        on = self.on
        layers = {"": np.minimum(on.tissue_ms, LONGEST_SHOWN_MS)[None]}
        if on.samples:
            layers[IMAGES] = on.samples.images
        if on.about.is_fitted:
            layers[ERROR] = on.fit.error_ms[None]
        return {on.digest + key: ImageSeries(pixels[:, None], on.about.geometry) for key, pixels in layers.items()}

    def outlined(self, outlines: Mapping[str, Paths], level: Level | None) -> Outlined:
        """An edit changes one map, so what the others come to is remembered."""
        key = *sorted(outlines.items()), level
        if (found := self._outlined.get(key)) is None:
            if len(self._outlined) >= REMEMBERED:
                self._outlined.clear()
            found = self._outlined[key] = Outlined(self.on, self.proposal, outlines, level)
        return found


@dataclass(frozen=True, eq=False)
class DrawnMaps:
    # By their digests, in the order of scanning.
    maps: dict[str, DrawnMap]
    uses: dict[str, Use]
    # A sentence for each series that should have given a map.
    refusals: list[str]

    @cached_property
    def series(self) -> dict[str, ImageSeries]:
        return {key: series for each in self.maps.values() for key, series in each.series.items()}

    @cached_property
    def files(self) -> dict[str, str]:
        return dict(zip(self.maps, file_names([each.on for each in self.maps.values()]), strict=True))

    @cached_property
    def numbers(self) -> dict[str, int | None]:
        """Each map's place in its series, if that has several."""
        series = [each.on.about.series for each in self.maps.values()]
        counts = Counter(series)
        return {
            digest: series[: place + 1].count(series[place]) if counts[series[place]] > 1 else None
            for place, digest in enumerate(self.maps)
        }

    @cached_property
    def entries(self) -> list[MapEntry]:
        abouts = {self.files[digest]: each.on.about for digest, each in self.maps.items()}
        return [
            MapEntry(
                quantity=about.quantity,
                series=about.series,
                file=file,
                fitted=about.is_fitted,
                method=about.method,
                motion_corrected=about.motion_corrected,
                in_tenths=about.in_tenths,
                scanner=about.scanner,
            )
            for file, about in abouts.items()
        ]


def draw(selection: MapSelection | None, kept: DrawnMaps | None, examination: Examination) -> DrawnMaps | None:
    """What a reader may have seen stays as it was."""
    request, stack = examination.request, examination.drawings.get(FUNCTION)
    cine = Cine(stack.cine.series, stack.contoured.segmented) if isinstance(stack, DrawnStack) else None
    cine_digest = stack.cine.digest if isinstance(stack, DrawnStack) else None
    # The node removes a study's images long before its result, and a PACS may send a part of them again.
    found = kept if kept and (selection is None or request.partly_purged) else DrawnMaps({}, {}, [])
    if selection:
        found = _joined(found, _selected(selection, kept.maps if kept and not request.renew else {}))
    # A cine that has come since may give regions to a map that had none.
    maps = {
        key: each
        if each.proposal.outlines or cine is None or each.cine_digest == cine_digest
        else replace(each, proposal=propose(each.on, cine), cine_digest=cine_digest)
        for key, each in found.maps.items()
    }
    return replace(found, maps=maps) if maps or found.uses else None


def _selected(selection: MapSelection, known: Mapping[str, DrawnMap]) -> DrawnMaps:
    maps = {}
    for scan, source in selection.scans:
        before = known.get(scan.digest)
        on = Map(scan.about, scan.digest, before.on.fit if before else scan.in_ms(), scan.samples)
        maps[scan.digest] = replace(before, on=on, source=source) if before else DrawnMap(on, source)
    uses = {uid: Use(False, f"Left out: {why}.") for uid, why in selection.left_out.items()}
    uses |= {uid: Use(True, words) for uid, words in selection.used.items()}
    refusals = [
        f"No map was made of {'a series' if number is None else f'series {number}'}, because {why}."
        for number, why in selection.refusals.items()
    ]
    return DrawnMaps(maps, uses, refusals)


def _joined(old: DrawnMaps, new: DrawnMaps) -> DrawnMaps:
    """A series that has come again takes the place of its earlier self. Images add nothing to the map made of them."""
    again = {each.on.about.series for each in new.maps.values()}
    maps = {key: each for key, each in old.maps.items() if each.on.about.series not in again}
    held = {each.on.samples.images.tobytes() for each in maps.values() if each.on.samples}
    for key, each in new.maps.items():
        if not (each.on.about.is_fitted and each.on.samples and each.on.samples.images.tobytes() in held):
            maps[key] = each
    ordered = dict(sorted(maps.items(), key=lambda item: item[1].on.about.series or 0))
    return DrawnMaps(ordered, old.uses | new.uses, list(dict.fromkeys([*old.refusals, *new.refusals])))


class _StoredMap(BaseModel):
    about: About
    digest: str
    source: Source
    proposal: Proposal
    cine_digest: str | None
    fit_file: str
    samples_file: str | None
    times_ms: tuple[float, ...]
    # As they stood in this result, for its pictures.
    outlines: dict[str, Paths]


class _Stored(BaseModel):
    maps: list[_StoredMap]
    uses: dict[str, Use]
    refusals: list[str]


def store(drawing: DrawnMaps, outlines: Callable[[str], Mapping[str, Paths]], folder: Path, old: Path | None) -> None:
    """`outlines` takes a map's digest. Pixels are shared with the `old` version's folder."""

    def saved(pixels: Floats) -> str:
        name = f"maps_{hashlib.sha256(np.ascontiguousarray(pixels).data).hexdigest()[:16]}.packed"
        if not (folder / name).exists():
            save_pixels(pixels, folder / name, old / name if old else None)
        return name

    maps = [
        _StoredMap(
            about=each.on.about,
            digest=digest,
            source=each.source,
            proposal=each.proposal,
            cine_digest=each.cine_digest,
            fit_file=saved(np.array([each.on.fit.ms, each.on.fit.error_ms])),
            samples_file=saved(each.on.samples.images) if each.on.samples else None,
            times_ms=each.on.samples.times_ms if each.on.samples else (),
            outlines=dict(outlines(digest)),
        )
        for digest, each in drawing.maps.items()
    ]
    stored = _Stored(maps=maps, uses=drawing.uses, refusals=drawing.refusals)
    (folder / INDEX_FILE).write_text(stored.model_dump_json(), encoding="utf-8")


def load(folder: Path, with_samples: bool = True) -> tuple[DrawnMaps, dict[str, dict[str, Paths]]]:
    """With the outlines that stood, by digest. Raises FileNotFoundError."""
    stored, maps = _Stored.model_validate_json((folder / INDEX_FILE).read_bytes()), {}
    for each in stored.maps:
        samples = None
        if with_samples and each.samples_file and each.about.method:
            samples = Samples(each.about.method, each.times_ms, load_pixels(folder / each.samples_file))
        on = Map(each.about, each.digest, Fit(*load_pixels(folder / each.fit_file)), samples)
        maps[each.digest] = DrawnMap(on, each.source, each.proposal, each.cine_digest)
    return DrawnMaps(maps, stored.uses, stored.refusals), {each.digest: each.outlines for each in stored.maps}
