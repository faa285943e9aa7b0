"""What the values of an MR frame stand for: their component, their preparation and their unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from pydicom import Dataset

from dicom_io import values
from dicom_io.study import private_tags
from dicom_io.study.private_tags import PrivateTags
from dicom_io.study.venc import Venc, venc_of
from pipeline.maps.kinds import Quantity


class Component(StrEnum):
    MAGNITUDE = "magnitude"
    PHASE = "phase"
    # Signed, as a phase-sensitive inversion recovery is.
    REAL = "real"
    IMAGINARY = "imaginary"
    # Between two velocity encodings. It is bright where blood moves, and shows no still tissue.
    DIFFERENCE = "complex difference"


COMPONENTS = {
    **dict.fromkeys(("P", "PHASE", "PHASE MAP", "VELOCITY", "VELOCITY MAP"), Component.PHASE),
    **dict.fromkeys(("R", "REAL", "CR"), Component.REAL),
    **dict.fromkeys(("I", "IMAGINARY"), Component.IMAGINARY),
}
MAP = re.compile(r"(?<![A-Z0-9])(T1|T2|T2[ _]?STAR|T2\*|ECV)[ _]?MAP(?![A-Z])", re.I)
# Siemens adds what a series holds to the protocol's name, as in "T1Map_LongT1_MOCO_T1".
MAP_BY_ENDING = re.compile(r"(?:MOCO_(T1|T2)|_(T2S))(?:_ND)?$", re.I)
# What a fit gives beside its map, and may file under the map's own type.
BESIDE_A_MAP = re.compile(
    r"(?<![A-Z0-9])(T1[ _]?STAR|T1\*|R[12]\*?|R2[ _]?STAR|R[ _]?SQ(UARED?)?|S\.?D|STD|ERR(OR)?S?|RESIDUALS?"
    r"|CONF(IDENCE)?|FIT[ _]?PARAM\w*|[ABMS]0?MAP|[MS]0)(?:[ _]?MAP)?(?![A-Z0-9])",
    re.I,
)
FLOW_SEQUENCE = re.compile(r"_v\d+|\*?pc\dd", re.I)
GRADIENT_ECHO_SEQUENCE = re.compile(r"(fl|fi)\dd", re.I)
EFFECTIVE_INVERSION = re.compile(r"TIeff\D{0,3}(\d+\.?\d*)", re.I)
T2_PREPARATION = re.compile(r"T2 prep\D{0,15}(\d+\.?\d*)", re.I)
# As a header writes it: how many of our unit that is.
UNITS = {
    **{"cm/s": (1.0, "cm/s"), "cm/sec": (1.0, "cm/s"), "mm/s": (0.1, "cm/s"), "m/s": (100.0, "cm/s")},
    **{"ms": (1.0, "ms"), "s": (1000.0, "ms")},
    **dict.fromkeys(("msec", "millisecond", "milliseconds"), (1.0, "ms")),
    **dict.fromkeys(("sec", "second", "seconds"), (1000.0, "ms")),
}


@dataclass(frozen=True)
class Scale:
    """From stored values."""

    slope: float
    intercept: float
    # "cm/s" or "ms". None for a brightness, and where the header does not say.
    unit: str | None = None

    def times(self, factor: float, unit: str) -> "Scale":
        return Scale(self.slope * factor, self.intercept * factor, unit)


@dataclass(frozen=True)
class Signal:
    component: Component
    venc: Venc | None
    # Its header says so, even if it gives no VENC.
    phase_contrast: bool
    inversion_recovery: bool
    # From each place where a vendor writes it, the likeliest first. Only a series shows which of them varies.
    inversions_ms: tuple[float | None, ...]
    # Or the length of a T2 preparation, which does the same work.
    echo_ms: float | None
    t2_prepared: bool
    spin_echo: bool
    gradient_echo: bool
    repetition_ms: float | None
    motion_corrected: bool
    # Of a map that the scanner made.
    quantity: Quantity | None
    # It holds another of a fit's parameters, or the fit's error.
    beside_a_map: bool
    # Its own comment calls it the map, as a picture of that map's does not.
    commented_as_map: bool
    # To values that can be compared from one series to the next.
    scale: Scale

    @property
    def inversion_ms(self) -> float | None:
        return next(filter(None, self.inversions_ms), None)


def signal_of(header: Dataset, kinds: Sequence[str], sequence: str, description: str, rescale: Scale) -> Signal:
    """`kinds` are the values of its Image Type or Frame Type."""
    private, comment = PrivateTags(header), " ".join(values.text(header, f"{of}Comments") for of in ("Frame", "Image"))
    venc, scanning = venc_of(header, private, sequence), values.texts(header, "ScanningSequence")
    component, inversions = _component(header, kinds, description, venc), _inversions(header, private, comment)
    preparation_ms = _number_in(comment, T2_PREPARATION)
    echo_ms, beside_a_map = values.first_number(header, "EffectiveEchoTime", "EchoTime"), False
    # The images that a map is fitted to carry its name too, and so does their phase, which is signed or has an echo.
    # Only a workstation's map, which is secondary, may have kept an inversion time of theirs.
    is_timed = any(inversions) and "SECONDARY" not in kinds[:2]
    is_source = is_timed or preparation_ms is not None or "MOCO" in kinds or rescale.intercept < 0
    is_computed = not is_source and ("DERIVED" in kinds[:1] if component is Component.MAGNITUDE else not echo_ms)
    quantity = _quantity("\\".join(kinds)) or (_quantity(f"{comment} {description}") if is_computed else None)
    if not quantity and MAP.search(description) and (ending := MAP_BY_ENDING.search(description)):
        quantity = Quantity(ending[1].lower()) if ending[1] else Quantity.T2_STAR
    if quantity and BESIDE_A_MAP.search(f"{' '.join(kinds[2:])} {comment} {description}"):
        quantity, beside_a_map = None, True
    says_gradient_echo = "GR" in scanning or bool(GRADIENT_ECHO_SEQUENCE.search(sequence))
    says_spin_echo = {"SE", "M_IR", "R_IR"} & {*scanning, *kinds} or values.text(header, "EchoPulseSequence") == "SPIN"
    return Signal(
        component=component,
        venc=venc,
        phase_contrast=bool(
            venc or values.text(header, "PhaseContrast") == "YES" or FLOW_SEQUENCE.search(sequence) or "M_PCA" in kinds
        ),
        inversion_recovery=any(inversions) or "IR" in scanning or values.text(header, "InversionRecovery") == "YES",
        inversions_ms=inversions,
        echo_ms=echo_ms if preparation_ms is None else preparation_ms,
        t2_prepared=preparation_ms is not None or values.text(header, "T2Preparation") == "YES",
        # Some balanced gradient echoes call themselves spin echoes.
        spin_echo=bool(says_spin_echo) and not says_gradient_echo,
        gradient_echo=says_gradient_echo or values.text(header, "EchoPulseSequence") == "GRADIENT",
        repetition_ms=values.number(header, "RepetitionTime"),
        motion_corrected="MOCO" in kinds or "MOCO" in description.upper(),
        quantity=quantity,
        beside_a_map=beside_a_map,
        commented_as_map=bool(MAP.search(comment)),
        scale=_real_world(header)
        or _scale(header, private, rescale, venc if component is Component.PHASE else None, quantity),
    )


def _component(header: Dataset, kinds: Sequence[str], description: str, venc: Venc | None) -> Component:
    # An enhanced frame's type may be its whole object's, so its own component comes first.
    stated = values.text(header, "ComplexImageComponent")
    if stated == "MAGNITUDE" and (venc or values.text(header, "PhaseContrast") == "YES"):
        return Component.MAGNITUDE
    found = next((COMPONENTS[word] for word in (stated, *kinds[2:]) if word in COMPONENTS), Component.MAGNITUDE)
    if venc and venc.axis is not None:
        return Component.PHASE
    if venc and found is Component.MAGNITUDE and {"MAG", "M_PCA"} & {*kinds}:
        return Component.DIFFERENCE
    is_psir = "PSIR" in kinds or (found is Component.PHASE and description.upper().endswith("PSIR"))
    return Component.REAL if is_psir and "MAG" not in kinds else found


def _inversions(header: Dataset, private: PrivateTags, comment: str) -> tuple[float | None, ...]:
    prepulse_inverts = private.text(private_tags.PHILIPS_PREPULSE_TYPE) == "INV"
    stated = (
        values.first_number(header, "InversionTime", "InversionTimes"),
        private.number(private_tags.PHILIPS_INVERSION_MS),
        private.number(private_tags.SIEMENS_XA_INVERSION_MS),
        _number_in(comment, EFFECTIVE_INVERSION),
        private.number(private_tags.PHILIPS_PREPULSE_MS) if prepulse_inverts else None,
    )
    # GE and Philips write 0 where there was no inversion.
    return tuple(ms if ms and ms > 0 else None for ms in stated)


def _number_in(text: str, pattern: re.Pattern[str]) -> float | None:
    return float(found[1]) if (found := pattern.search(text)) else None


def _quantity(text: str) -> Quantity | None:
    if not (found := MAP.search(text)):
        return None
    return Quantity(found[1].lower()) if len(found[1]) == 2 or found[1].upper() == "ECV" else Quantity.T2_STAR


def _real_world(header: Dataset) -> Scale | None:
    """PS3.3 C.7.6.16.2.11. It applies to the stored values, in place of the rescale."""
    if not (items := values.value(header, "RealWorldValueMappingSequence")):
        items = [header] if values.texts(header, "RealWorldValueSlope") else []
    for item in items:
        codes = values.value(item, "MeasurementUnitsCodeSequence")
        slope, intercept = (values.number(item, f"RealWorldValue{part}") for part in ("Slope", "Intercept"))
        if slope and codes and (scale := _in_unit(Scale(slope, intercept or 0), values.text(codes[0], "CodeValue"))):
            return scale
    return None


def _in_unit(scale: Scale, written: str) -> Scale | None:
    return scale.times(*UNITS[written.lower()]) if written.lower() in UNITS else None


def _scale(
    header: Dataset, private: PrivateTags, rescale: Scale, venc: Venc | None, quantity: Quantity | None
) -> Scale:
    if venc and venc.stored_cm_s:
        return Scale(venc.stored_cm_s, 0, "cm/s")
    if venc and venc.rescaled_cm_s:
        return rescale.times(venc.rescaled_cm_s, "cm/s")
    if venc or quantity:
        # A map's unit is never assumed here: some are in tenths of a millisecond.
        return _in_unit(rescale, values.text(header, "RescaleType")) or rescale
    # Philips scales each series by itself, and only this attribute undoes that.
    if divisor := private.number(private_tags.PHILIPS_SCALE):
        return Scale(1 / divisor, rescale.intercept / (rescale.slope * divisor))
    return rescale
