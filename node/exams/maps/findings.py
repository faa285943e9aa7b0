"""What the maps come to, with what readers have drawn and chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from config.maps import MapsSettings
from dicom_io.pixel_history import PixelHistory
from node.exams.correction import Correction, Standing, joined
from node.exams.maps import choices
from node.exams.maps.choices import as_seen, key_of
from node.exams.maps.drawing import DrawnMap, DrawnMaps
from node.exams.part import Findings, digest_of
from pipeline.maps.kinds import Contrast, Level, Scanner
from pipeline.maps.reading import Judged, Outlined, slices_of
from pipeline.maps.summary import Haematocrit, Kind, MapSlice


@dataclass(frozen=True, kw_only=True)
class MapFindings(Findings):
    drawing: DrawnMaps
    # By digest, of every map. The slices lack those that a reader has left out.
    judged: dict[str, Judged]
    slices: list[MapSlice]
    haematocrit: Haematocrit | None


def own_corrections(drawing: DrawnMaps, corrections: Sequence[Correction]) -> list[Correction]:
    """The haematocrit is the patient's, so it names no images and outlasts them."""
    return [each for each in corrections if not each.digest or each.digest in drawing.maps]


def outlined(drawn: DrawnMap, standing: Standing) -> Outlined:
    digest = drawn.on.digest
    own = {place.label: each.paths for place, each in standing.annotations.items() if place.digest == digest}
    outlines = {label: paths for label, paths in (drawn.proposal.outlines | own).items() if paths}
    level = standing.choices.get(key_of(digest, choices.LEVEL))
    return drawn.outlined(outlines, Level(level) if level else None)


def judged_by(drawing: DrawnMaps, standing: Standing) -> dict[str, Judged]:
    found = {}
    for digest, drawn in drawing.maps.items():
        own, contrast = outlined(drawn, standing), standing.choices.get(key_of(digest, choices.CONTRAST))
        is_accepted = standing.choices.get(key_of(digest, choices.ACCEPTED)) == as_seen(digest, own.outlines)
        chosen = Contrast(contrast) if contrast else None
        found[digest] = Judged(own, drawing.files[digest], drawing.numbers[digest], is_accepted, chosen)
    return found


def findings_of(
    drawing: DrawnMaps, corrections: Sequence[Correction], settings: MapsSettings, recorded_fraction: float | None
) -> MapFindings:
    own = own_corrections(drawing, corrections)
    standing = choices.standing_of(own)
    judged = judged_by(drawing, standing)
    wanted = [each for digest, each in judged.items() if not standing.choices.get(key_of(digest, choices.LEFT_OUT))]
    haematocrit = Haematocrit(pct=round(100 * recorded_fraction, 1), recorded=True) if recorded_fraction else None
    if entered := standing.choices.get(choices.HAEMATOCRIT):
        haematocrit = Haematocrit(pct=entered)
    credits = [(standing.made_by[place].author, choices.REDREW) for place in standing.annotations]
    credits += [(standing.made_by[key].author, choices.words_for(key)) for key in standing.choices]
    return MapFindings(
        drawing=drawing,
        judged=judged,
        slices=slices_of(wanted, partial(_normal_ms, settings)),
        haematocrit=haematocrit,
        series=tuple(drawing.maps),
        contours=tuple(each.model_dump_json() for each in standing.annotations.values()),
        facts=(*drawing.entries, *drawing.refusals, *([recorded_fraction] if recorded_fraction else [])),
        applied=tuple(each.id for each in own),
        changes=standing.choices | ({choices.MAPS: "redrawn"} if standing.annotations else {}),
        credits=tuple(dict.fromkeys(credits)),
        lapses=tuple(_lapses(drawing, corrections)),
        uses=drawing.uses,
        history=PixelHistory.worst(each.source.history for each in drawing.maps.values()),
    )


def _normal_ms(settings: MapsSettings, scanner: Scanner, kind: Kind) -> tuple[float, float] | None:
    own = next((each for each in settings.ranges if scanner.is_called(each.scanner, each.tesla)), None)
    return {Kind.NATIVE_T1: own.native_t1_ms, Kind.T2: own.t2_ms}.get(kind) if own else None


def _lapses(drawing: DrawnMaps, corrections: Sequence[Correction]) -> Iterator[str]:
    """Whoever has since corrected the maps as they are now has read what lapsed."""
    now, unread = digest_of(drawing.maps), list(corrections)
    while any(each.changes.get(choices.AMONG) == now for each in unread):
        unread.pop(0)
    if who := joined(each.author for each in unread if each.digest and each.digest not in drawing.maps):
        yield f"What {who} drew or accepted on a map has lapsed, because its images have changed or gone."
