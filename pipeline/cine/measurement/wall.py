"""The LV wall from its base to its apex, with each part of it paired between ED and ES, and its 16 AHA segments."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pipeline.cine.measurement.rings import ANGLES, RAYS, Ring, measure_ring, sector_means
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Contours, Phase, Structure, ring_share

# Where the cavity at ED is less than this share of the widest, a slice cuts the wall so obliquely that it looks thick.
MIN_CAVITY_SHARE = 0.15
# A cavity that has all but closed has no centre to measure from.
MIN_CAVITY_MM2 = 50.0
# An open ring lies in the valve plane.
MIN_RING_SHARE = 0.8
# A closed ring may still cut the outflow tract, which is as wide as this, and is drawn with a token wall.
OUTFLOW_DEGREES = 45
OUTFLOW_MM = 6.0
# Muscle does not lose this much from one slice to the next, nor from diastole to systole.
OUTFLOW_SHARE_OF_NEXT, OUTFLOW_SHARE_OF_ED = 0.6, 0.7
MAX_OUTFLOW_SLICES = 2
# In systole the base descends by up to this share of the LV's length. A longer gap was not drawn.
MAX_DESCENT = 0.35
# The wall is sampled at this many depths between its base and its apex.
DEPTHS = 60
# A segment with less of itself measured than this is left blank.
MIN_SEGMENT_SHARE = 0.2
# Diameters are taken this far from the base to the apex, where the papillary muscles begin.
DIAMETER_DEPTH = 0.25

SEGMENTS = (
    *(
        f"{level} {wall}"
        for level in ("basal", "mid")
        for wall in ("anterior", "anteroseptal", "inferoseptal", "inferior", "inferolateral", "anterolateral")
    ),
    *(f"apical {wall}" for wall in ("anterior", "septal", "inferior", "lateral")),
)
# For each third of the LV: how many segments it has, and the angle from the septum at which its first one starts.
LEVELS = ((6, -120), (6, -120), (4, -135))

Rings = dict[int, Ring]  # by slice, from the base to the apex


@dataclass(frozen=True)
class Sheet:
    """One phase's wall, unrolled: by depth from the base, then ray. NaN is unmeasured."""

    thickness_mm: Values
    cavity_radius_mm: Values
    # The slice that each depth lies in.
    slices: Values


@dataclass(frozen=True)
class Wall:
    # The closed rings below the outflow tract.
    ed_by_slice: Rings
    es_by_slice: Rings
    # One place in both sheets is one piece of muscle.
    ed: Sheet
    es: Sheet
    # Each ray's angle from the middle of the septum, positive towards the inferior wall. None without an RV.
    degrees: Values | None
    # The thickest 15° of any slice at ED, and its AHA number.
    thickest_mm: float
    thickest_segment: int | None

    @property
    def ed_rings(self) -> Values:
        """Thickness by slice, then ray."""
        return _thickness(self.ed_by_slice)

    @property
    def es_rings(self) -> Values:
        return _thickness(self.es_by_slice)

    def paired(self) -> tuple[Values, Values]:
        """The thickness at ED and at ES, where both were measured."""
        both = np.isfinite(self.ed.thickness_mm + self.es.thickness_mm)
        return np.where(both, self.ed.thickness_mm, np.nan), np.where(both, self.es.thickness_mm, np.nan)


def measure_wall(masks: Contours) -> Wall | None:
    """Without a placement in the patient, the anterior and inferior walls may be swapped."""
    return masks.once(_wall_of)


def _wall_of(masks: Contours) -> Wall | None:
    closed_ed, closed_es = (_closed_rings(masks, phase) for phase in Phase)
    if len(closed_ed) < 3 or not closed_es:
        return None
    degrees = _degrees_from_septum(masks, list(closed_ed.values()))
    ed = _below_outflow(closed_ed, degrees)
    es = _below_outflow(closed_es, degrees, ed)

    ed_slices, es_slices = _slices_by_depth(masks, next(iter(ed)), next(iter(es)))
    # The thickest wall is often beside the outflow tract, so every closed ring counts here.
    sectors = np.nan_to_num(sector_means(_thickness(closed_ed), 15))
    if not sectors.any():
        return None
    ring, ray = np.unravel_index(sectors.argmax(), sectors.shape)
    depths = np.flatnonzero(ed_slices == list(closed_ed)[ring])
    level = int(3 * depths.mean() / DEPTHS) if len(depths) else 0
    segment = None if degrees is None else _segment_number(level, degrees[ray])
    sheets = _sheet(ed, ed_slices), _sheet(es, es_slices)
    return Wall(ed, es, *sheets, degrees, float(sectors.max()), segment)


def by_segment(sheet: Values, degrees: Values) -> Values:
    """The mean of each AHA segment. A ray that straddles two counts towards both, in proportion."""
    means = []
    for third, (count, start) in zip(np.split(sheet, 3), LEVELS, strict=True):
        span = 360 / count
        means.append(_means(third, sector(degrees, start + span * (np.arange(count)[:, None] + 0.5), span)))
    return np.concatenate(means)


def at_diameter_level(sheet: Values, degrees: Values, centre: float) -> float:
    """The mean over 30° around one direction, and over a fifth of the LV's length around the level of the diameters."""
    first, last = (round(DEPTHS * (DIAMETER_DEPTH + margin)) for margin in (-0.1, 0.1))
    return float(_means(sheet[first:last], sector(degrees, centre, 30)[None])[0])


def _closed_rings(masks: Contours, phase: Phase) -> Rings:
    areas, labels = masks.areas_mm2(Structure.LV), masks.around_heart(masks.labels[phase])
    wide = (areas[Phase.ED] >= MIN_CAVITY_SHARE * areas[Phase.ED].max()) & (areas[phase] >= MIN_CAVITY_MM2)
    rings = {
        index: measure_ring(labels[index], masks.geometry.pixel_mm)
        for index in masks.lv_slices(phase)
        if wide[index] and ring_share(labels[index]) >= MIN_RING_SHARE
    }
    return {index: ring for index, ring in rings.items() if np.isfinite(ring.thickness_mm).any()}


def _below_outflow(rings: Rings, degrees: Values | None, at_ed: Rings | None = None) -> Rings:
    """Drops the basal slices that cut the outflow tract or the valve, whose thin rim would read as an infarct."""

    def sectors(ring: Ring) -> Values:
        return sector_means(np.nan_to_num(ring.thickness_mm), OUTFLOW_DEGREES)

    # A thin lateral wall under the valve may be a real infarct, and the outflow tract is never there.
    septal_half = np.ones(RAYS, bool) if degrees is None else np.cos(np.radians(degrees)) > 0
    for index, following in pairwise(list(rings)[: MAX_OUTFLOW_SLICES + 1]):
        here = sectors(rings[index])
        thinned = septal_half & (here < OUTFLOW_SHARE_OF_NEXT * sectors(rings[following]))
        if at_ed:
            thinned |= here < OUTFLOW_SHARE_OF_ED * sectors(at_ed.get(index) or next(iter(at_ed.values())))
        if not (thinned & (here < OUTFLOW_MM)).any():
            break
        rings = {other: ring for other, ring in rings.items() if other != index}
    return rings


def _slices_by_depth(masks: Contours, ed_base: int, es_base: int) -> tuple[Values, Values]:
    """The slice that each depth of the wall lies in, at ED and at ES. The base descends, and the apex stays."""
    towards_apex = 1 if masks.base_first else -1
    centres = towards_apex * np.array(masks.geometry.slice_positions_mm)
    tops, apex = centres - masks.geometry.slab_mm / 2, masks.lv_slices(Phase.ED)[-1]
    ed_top, bottom = tops[ed_base], tops[apex] + masks.geometry.slab_mm[apex]
    es_top = np.clip(tops[es_base], ed_top, ed_top + MAX_DESCENT * (bottom - ed_top))

    def slices_below(top: float) -> Values:
        depths = top + (np.arange(DEPTHS) + 0.5) / DEPTHS * (bottom - top)
        return np.asarray(np.abs(depths[:, None] - centres).argmin(axis=1))

    return slices_below(ed_top), slices_below(es_top)


def _sheet(rings: Rings, slices: Values) -> Sheet:
    thickness, radius = np.full((2, DEPTHS, RAYS), np.nan)
    for index, ring in rings.items():
        thickness[slices == index], radius[slices == index] = ring.thickness_mm, ring.cavity_radius_mm
    return Sheet(thickness, radius, slices)


def _thickness(rings: Rings) -> Values:
    return np.stack([ring.thickness_mm for ring in rings.values()])


def _degrees_from_septum(masks: Contours, rings: list[Ring]) -> Values | None:
    """The septum's middle is halfway between the RV's insertion points, which are clearest in mid-ventricle."""
    middle = rings[len(rings) // 4 : len(rings) - len(rings) // 4]
    pull = sum(np.exp(1j * ANGLES[ring.beside_rv]).sum() for ring in middle)
    if abs(pull) <= 1:
        return None
    septum = float(np.angle(pull))
    quarter_turn = np.array([np.sin(septum + np.pi / 2), np.cos(septum + np.pi / 2)])
    anterior = masks.geometry.anterior
    sense = -1 if anterior is not None and quarter_turn @ anterior > 0 else 1
    return np.asarray(np.degrees(sense * (ANGLES - septum)))


def _segment_number(level: int, degrees: float) -> int:
    count, start = LEVELS[level]
    return 6 * level + int((degrees - start) % 360 * count / 360) % count + 1


def sector(degrees: Values, centre: float | Values, span: float) -> Values:
    """How much of each ray lies in the sector."""
    off_centre = np.abs((degrees - centre + 180) % 360 - 180)
    return np.asarray(np.clip((span / 2 - off_centre) * RAYS / 360 + 0.5, 0, 1))


def _means(rows: Values, sectors: Values) -> Values:
    """One for each of the sectors, which give a weight to each ray."""
    weights = np.isfinite(rows) * sectors[:, None]
    sums, measured = np.nansum(rows * weights, axis=(1, 2)), weights.sum(axis=(1, 2))
    return np.asarray(sums / np.where(measured < MIN_SEGMENT_SHARE * len(rows) * sectors.sum(axis=1), np.nan, measured))
