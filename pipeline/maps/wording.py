"""The maps' section. Its numbers and its sentences follow from the report's own slices, and from nothing else."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from pipeline.cine.measurement.wall import SEGMENTS
from pipeline.cine.wording import listed
from pipeline.errors import Rejection
from pipeline.maps import derived
from pipeline.maps.catalogue import BLOOD_KEYS, CATALOGUE, ECV, HAEMATOCRIT, IRON, LIVER_T2_STAR, capital, keys_of
from pipeline.maps.derived import IronGrade, leading
from pipeline.maps.kinds import BLOOD, LIVER, OF_THE_HEART, SEPTUM, title_of
from pipeline.maps.summary import Haematocrit, Kind, MapEntry, MapSlice, Value
from pipeline.report.model import Finding, Quoted, Section

MAPS = "maps"
TECHNIQUE_KEY, ECV_KEY, IRON_KEY = "maps_technique", "maps_ecv", "maps_iron"
UNACCEPTED = "not yet accepted"
# A fit whose error is over this share of its value is called poor.
POOR_FIT = {Kind.NATIVE_T1: 0.08, Kind.POST_T1: 0.08, Kind.T2: 0.25, Kind.T2_STAR: 0.4}
IRON_WORDS = {
    IronGrade.NONE: "no iron loading",
    IronGrade.LOADED: "mild to moderate iron loading",
    IronGrade.SEVERE: "severe iron loading, with a high risk of heart failure",
}


def kind_key(kind: Kind) -> str:
    return f"{MAPS}_{kind}"


def segments_key(kind: Kind) -> str:
    return f"{MAPS}_{kind}_segments"


def finding_key(of: MapSlice, label: str) -> str:
    """Of the finding that a region goes with."""
    return kind_key(of.kind) if of.kind and label in OF_THE_HEART else f"{MAPS}_{of.digest[:8]}_{label}"


def side_of(value: float, normal: tuple[float, float]) -> str:
    return "below" if value < normal[0] else "above" if value > normal[1] else "within"


@dataclass
class Said:
    entries: Sequence[MapEntry]
    slices: Sequence[MapSlice]
    haematocrit: Haematocrit | None
    left_out: Collection[str] = ()

    values: dict[str, float] = field(default_factory=dict, init=False)
    findings: dict[str, str] = field(default_factory=dict, init=False)
    iron_grade: IronGrade | None = field(default=None, init=False)
    ecv_segments: dict[int, float] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for kind in Kind:
            self._say_septum(kind)
            self._say_segments(kind)
            if kind is Kind.POST_T1 and ECV_KEY not in self.left_out:
                self._say_ecv()
        if IRON_KEY not in self.left_out:
            self._say_iron()
        self._say_other_regions()
        if self.entries:
            self.findings[TECHNIQUE_KEY] = " ".join(_technique(self.entries, self.slices))
        self.values = {key: CATALOGUE[key].rounded(value) for key, value in self.values.items()}

    @property
    def section(self) -> Section:
        keys = (*(keys_of(kind)[0] for kind in Kind), ECV, IRON, LIVER_T2_STAR)
        numbers = [
            Quoted(key=key, name=CATALOGUE[key].short, text=CATALOGUE[key].text(self.values[key]))
            for key in keys
            if key in self.values
        ]
        findings = [Finding(key=key, text=text) for key, text in self.findings.items()]
        return Section(key=MAPS, part=MAPS, title="Maps", numbers=numbers, findings=findings)

    def _entry(self, of: MapSlice) -> MapEntry:
        return next(each for each in self.entries if each.file == of.file)

    def _say_septum(self, kind: Kind) -> None:
        if (own := leading(self.slices, kind)) is None:
            if others := [each for each in self.slices if each.kind is kind and each.regions.keys() & OF_THE_HEART]:
                names = listed([each.name for each in others])
                self.findings[kind_key(kind)] = f"{capital(kind.words)} is given only by region, on {names}."
            return
        value, where = own.regions[SEPTUM], f"the {own.level} septum" if own.level else "the septum"
        self.values |= dict(zip(keys_of(kind), (value.ms, value.sd_ms, value.pixels), strict=True))
        sentence = f"{capital(kind.words)} is {value.text(own.quantity)} in {where} {_count(own, value)}"
        if own.normal_ms:
            low, high = own.normal_ms
            sentence += f", which is {side_of(value.ms, own.normal_ms)} this scanner's range of {low:g}–{high:g} ms"
        sentences = [f"{sentence}."]
        if own.after_contrast:
            sentences.append("It was mapped after contrast, which shortens it.")
        elif not own.normal_ms and kind in (Kind.NATIVE_T1, Kind.T2):
            sentences.append("It is not graded, as the site has no range for this scanner.")
        if (value.error_ms or 0) > POOR_FIT[kind] * value.ms:
            sentences.append(f"The fit is poor, with an error of {value.error_ms:g} ms.")
        if kind in BLOOD_KEYS and (blood := own.regions.get(BLOOD)):
            self.values[BLOOD_KEYS[kind]] = blood.ms
            sentences.append(f"Blood is {blood.text(own.quantity)}.")
        self.findings[kind_key(kind)] = " ".join(sentences)

    def _say_segments(self, kind: Kind) -> None:
        # After contrast a segment's T1 means little until it has become an ECV.
        if kind is Kind.POST_T1 or len(segments := derived.segments_in(self.slices, kind)) < 2:
            return
        ordered, digits = sorted(segments, key=lambda number: segments[number].ms), kind.quantity.digits
        low, high = (f"{segments[each].ms:.{digits}f} ms ({SEGMENTS[each - 1]})" for each in (ordered[0], ordered[-1]))
        own = [each for each in self.slices if each.kind is kind and each.leads_level and each.segments]
        caveat = "" if all(each.accepted for each in own) else f" Some of them are {UNACCEPTED}."
        sentence = f"Over {len(segments)} segments, {kind.words} runs from {low} to {high}.{caveat}"
        self.findings[segments_key(kind)] = sentence

    def _say_ecv(self) -> None:
        before, after = (leading(self.slices, kind) for kind in (Kind.NATIVE_T1, Kind.POST_T1))
        if not (before and after):
            return
        if self.haematocrit is None:
            self.findings[ECV_KEY] = "ECV is not given, as no haematocrit has been entered."
            return
        percent = self.haematocrit.pct
        try:
            ecv = derived.septal_ecv_pct(before, after, percent)
        except Rejection as refusal:
            self.findings[ECV_KEY] = f"ECV is not given. {refusal}"
            return
        self.values |= {ECV: ecv, HAEMATOCRIT: percent}
        self.ecv_segments = derived.segmental_ecv_pct(self.slices, percent)
        source = " from the table of subjects" if self.haematocrit.recorded else ""
        caveat = "" if before.accepted and after.accepted else f" Its regions are {UNACCEPTED}."
        sentence = f"ECV is {CATALOGUE[ECV].text(ecv)} in the septum, with a haematocrit of {percent:g}%{source}."
        self.findings[ECV_KEY] = sentence + caveat

    def _say_iron(self) -> None:
        if (own := leading(self.slices, Kind.T2_STAR)) is None:
            return
        ms, tesla = own.regions[SEPTUM].ms, self._entry(own).scanner.tesla
        if own.after_contrast:
            self.findings[IRON_KEY] = "Iron is not given, as T2* was mapped after contrast."
        elif tesla != derived.IRON_TESLA:
            field_words = f"this study is at {tesla:g} T" if tesla else "the field strength is not stated"
            self.findings[IRON_KEY] = f"Iron is given only at {derived.IRON_TESLA:g} T, and {field_words}."
        else:
            self.values[IRON], self.iron_grade = derived.iron_mg_g(ms), IronGrade.of(ms)
            caveat = "" if own.accepted else f" Its region is {UNACCEPTED}."
            amount = CATALOGUE[IRON].text(self.values[IRON])
            self.findings[IRON_KEY] = f"T2* shows {IRON_WORDS[self.iron_grade]}: {amount} by dry weight.{caveat}"

    def _say_other_regions(self) -> None:
        for own in self.slices:
            for label, value in own.regions.items():
                if own.kind and label in OF_THE_HEART:
                    continue
                sentence = f"{title_of(label)}, on {own.name}: {value.text(own.quantity)} {_count(own, value)}."
                unknown = "" if own.kind else " It is not known whether contrast had been given."
                self.findings[finding_key(own, label)] = sentence + unknown
        livers = [each for each in self.slices if each.kind is Kind.T2_STAR and LIVER in each.regions]
        if livers:
            self.values[LIVER_T2_STAR] = max(reversed(livers), key=lambda each: each.accepted).regions[LIVER].ms


def _count(of: MapSlice, value: Value) -> str:
    return f"({value.pixels} pixels{'' if of.accepted else f', {UNACCEPTED}'})"


def _technique(entries: Sequence[MapEntry], slices: Sequence[MapSlice]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for each in entries:
        details = [each.method, each.motion_corrected and "motion-corrected"]
        details.append(each.in_tenths and "read as tenths of a millisecond")
        how = f" ({', '.join(map(str, filter(None, details)))})" if any(details) else ""
        words = each.quantity.symbol + (" is fitted by the node to" if each.fitted else " is the scanner's map, in")
        alike.setdefault(f"{words} series {{}}{how}.", []).append("?" if each.series is None else str(each.series))
    sentences = [words.format(listed(list(dict.fromkeys(numbers)))) for words, numbers in alike.items()]
    return sentences if any(each.regions for each in slices) else [*sentences, "No region is measured."]
