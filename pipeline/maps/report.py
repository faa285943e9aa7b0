"""What the report holds of the maps."""

from collections.abc import Collection, Sequence
from typing import Self

from pipeline.maps.catalogue import CATALOGUE, ECV, capital
from pipeline.maps.derived import IronGrade, leading
from pipeline.maps.kinds import SEPTUM
from pipeline.maps.summary import Haematocrit, Kind, MapEntry, MapSlice
from pipeline.maps.wording import (
    ECV_KEY,
    IRON_KEY,
    IRON_WORDS,
    MAPS,
    TECHNIQUE_KEY,
    Said,
    finding_key,
    kind_key,
    segments_key,
    side_of,
)
from pipeline.report.model import Report

FIXED_KEYS = (MAPS, TECHNIQUE_KEY, ECV_KEY, IRON_KEY, *map(kind_key, Kind), *map(segments_key, Kind))


def question_about(name: str) -> str:
    return f"Accept the regions on {name}, or leave that map out."


class WithMaps(Report):
    maps: list[MapEntry] = []
    map_slices: list[MapSlice] = []
    haematocrit: Haematocrit | None = None
    # By AHA number.
    ecv_segments: dict[int, float] = {}
    iron_grade: IronGrade | None = None

    def with_maps(
        self,
        entries: Sequence[MapEntry],
        slices: Sequence[MapSlice],
        haematocrit: Haematocrit | None,
        left_out: Collection[str] = (),
    ) -> Self:
        """In place of all that it held of them."""
        entries = [entry for entry in entries if any(each.file == entry.file for each in slices)]
        said = Said(entries, slices, haematocrit, left_out)
        others = {key: value for key, value in self.measurements.items() if key not in CATALOGUE}
        update = {
            "maps": entries,
            "map_slices": list(slices),
            "haematocrit": haematocrit if ECV in said.values else None,
            "ecv_segments": said.ecv_segments,
            "iron_grade": said.iron_grade,
            "measurements": others | said.values,
            "sections": [each for each in self.sections if each.key != MAPS or entries],
        }
        report = self.model_copy(update=update)
        return report.with_section(said.section) if entries else report

    def _without(self, keys: Collection[str]) -> Self:
        rest = super()._without(keys)
        if not self.map_slices:
            return rest
        slices = [] if MAPS in keys else [kept for each in self.map_slices if (kept := _signable(each, keys))]
        return rest.with_maps(self.maps, slices, self.haematocrit, keys)

    def undecided(self, left_out: Collection[str]) -> list[str]:
        wanted = () if MAPS in left_out else (each for each in self.map_slices if not each.accepted)
        own = [each for each in wanted if any(finding_key(each, label) not in left_out for label in each.regions)]
        return [*super().undecided(left_out), *(question_about(each.name) for each in own)]

    def lasting_keys(self) -> Collection[str]:
        # The key of a region holds the digest of its map.
        regions = (key for key in self.left_out or () if key.startswith(f"{MAPS}_"))
        return [*super().lasting_keys(), *FIXED_KEYS, *regions]

    @property
    def impression_start(self) -> str:
        sentences = []
        for kind in Kind:
            own = leading(self.map_slices, kind)
            side = own and own.accepted and own.normal_ms and side_of(own.regions[SEPTUM].ms, own.normal_ms)
            if side and side != "within":
                sentences.append(f"{capital(kind.words)} is {side} the range for this scanner.")
        own = leading(self.map_slices, Kind.T2_STAR)
        if own and own.accepted and self.iron_grade:
            sentences.append(f"T2* shows {IRON_WORDS[self.iron_grade]}.")
        return " ".join(filter(None, [super().impression_start, *sentences]))


def _signable(own: MapSlice, keys: Collection[str]) -> MapSlice | None:
    """A map goes whole with the last of its regions, so that its picture does not say what they would have."""
    if not own.regions:
        return None if own.kind and kind_key(own.kind) in keys else own
    regions = {label: value for label, value in own.regions.items() if finding_key(own, label) not in keys}
    if not (own.accepted and regions):
        return None
    has_segments = own.kind and not {kind_key(own.kind), segments_key(own.kind)} & set(keys)
    return own.model_copy(update={"regions": regions, "segments": own.segments if has_segments else {}})
