"""Every cine measurement, defined once."""

from pipeline.catalogue import PRIVATE_SCHEME, Concept, Measurement, Unit
from pipeline.cine.measurement.wall import SEGMENTS

MYOCARDIUM_G_PER_ML = 1.05

# The cine paper's shorthand for its six volumes.
VOLUMES = {
    "LVED": "lv_edv_ml",
    "LVES": "lv_esv_ml",
    "RVED": "rv_edv_ml",
    "RVES": "rv_esv_ml",
    "MYED": "myocardium_ed_ml",
    "MYES": "myocardium_es_ml",
}
# Its S1 to S6 and R1 to R7. It defines all but S2, S3, S5, R3 and R7, which complete its pattern.
DIFFERENCES = {
    "lv_less_myocardium_ed_ml": ("LVED", "MYED"),
    "lv_less_myocardium_es_ml": ("LVES", "MYES"),
    "lv_less_rv_ed_ml": ("LVED", "RVED"),
    "lv_less_rv_es_ml": ("LVES", "RVES"),
    "myocardium_less_rv_ed_ml": ("MYED", "RVED"),
    "myocardium_less_rv_es_ml": ("MYES", "RVES"),
}
RATIOS = {
    "lv_to_rv_ed_ratio": ("LVED", "RVED"),
    "lv_to_rv_es_ratio": ("LVES", "RVES"),
    "myocardium_to_lv_ed_ratio": ("MYED", "LVED"),
    "myocardium_to_lv_es_ratio": ("MYES", "LVES"),
    "myocardium_to_rv_ed_ratio": ("MYED", "RVED"),
    "myocardium_to_rv_es_ratio": ("MYES", "RVES"),
    "myocardium_es_to_ed_ratio": ("MYES", "MYED"),
}
SEGMENT_THICKNESS = tuple(f"segment_{number:02d}_ed_mm" for number in range(1, 17))
SEGMENT_THICKENING = tuple(f"segment_{number:02d}_thickening_pct" for number in range(1, 17))
SEGMENT_STRAIN = tuple(f"segment_{number:02d}_strain_pct" for number in range(1, 17))
STRAIN_RATES = tuple(
    f"lv_{strain}_rate_{part}_per_s" for strain in ("gcs", "grs") for part in ("systolic", "diastolic")
)
# The long-axis views that are measured.
VIEWS = {"2ch": "two-chamber", "3ch": "three-chamber", "4ch": "four-chamber"}
GLS_BY_VIEW = {view: f"lv_gls_{view}_pct" for view in VIEWS}
MAPSE_BY_VIEW = {view: f"mapse_{view}_mm" for view in VIEWS}
LV_LENGTHS = ("lv_length_ed_mm", "lv_length_es_mm")
BIPLANE = ("lv_biplane_ef_pct", "lv_biplane_edv_ml", "lv_biplane_esv_ml")
# Absent until a reader has drawn them.
READER_DRAWN = (
    *("la_volume_ml", "la_volume_ml_m2", "la_area_2ch_cm2", "la_area_4ch_cm2", "la_length_2ch_mm", "la_length_4ch_mm"),
    *("ra_area_cm2", "tapse_mm"),
)
# What names a wall, and so is only right if the images say how the patient lay.
REGIONAL = (*SEGMENT_THICKNESS, *SEGMENT_THICKENING, *SEGMENT_STRAIN, "wall_max_segment")
OF_A_STROKE = ("sv_ml", "ef_pct", "co_l_min", "peak_ejection_ml_s", "peak_filling_ml_s", "contractility_ratio")
_THICKENING = tuple(f"thickening_{name}" for name in ("pct", "best_pct", "worst_pct", "range_pct", "spread_mm"))
_STRAIN = ("lv_gcs_pct", "lv_grs_pct", *STRAIN_RATES, *SEGMENT_STRAIN)
# For each ventricle, what only holds if ED and ES are both right.
FROM_STROKE = {
    "lv": (*(f"lv_{key}" for key in OF_A_STROKE), "ef_difference_pct", *_THICKENING, *SEGMENT_THICKENING, *_STRAIN),
    "rv": (*(f"rv_{key}" for key in OF_A_STROKE), "ef_difference_pct"),
}

CATALOGUE: dict[str, Measurement] = {}
# Each measurement that has a twin divided by body surface area, and the twin.
INDEXED: dict[str, str] = {}

_DIGITS = {Unit.RATIO: 2, Unit.M2: 2, Unit.G_PER_ML: 2, Unit.ML_PER_G: 2, Unit.L_PER_MIN_PER_M2: 2, Unit.PER_S: 2}
_DIGITS |= {Unit.ML_PER_S: 0, Unit.PER_MIN: 0}
_PER_AREA = {Unit.ML: Unit.ML_PER_M2, Unit.G: Unit.G_PER_M2, Unit.L_PER_MIN: Unit.L_PER_MIN_PER_M2}


def _define(key: str, name: str, short: str, unit: Unit, formula: str, code: str, digits: int | None = None) -> None:
    """A code without a scheme is one of ours. Stored reports carry these codes, so one is never reused.

    The LOINC codes of DICOM's echo templates are not used. Their full names say ultrasound, and importers believe them.
    """
    scheme, _, value = code.rpartition(" ")
    digits = _DIGITS.get(unit, 1) if digits is None else digits
    CATALOGUE[key] = Measurement(key, name, short, unit, digits, formula, Concept(scheme or PRIVATE_SCHEME, value))


def _index(key: str, code: str) -> None:
    plain = CATALOGUE[key]
    INDEXED[key] = f"{key}_m2"
    name, short = f"{plain.name} index", f"{plain.short} index"
    _define(INDEXED[key], name, short, _PER_AREA[plain.unit], f"{plain.short} / BSA", code)


def _ventricle(side: str, word: str, codes: dict[str, str]) -> None:
    v, name = side.upper(), f"{word} ventricular"
    summed = f"{v} cavity area × slice spacing, summed over the slices"
    for key, quantity, short, unit, formula in (
        ("edv_ml", "end-diastolic volume", f"{v}EDV", Unit.ML, f"{summed} at ED"),
        ("esv_ml", "end-systolic volume", f"{v}ESV", Unit.ML, f"{summed} at ES"),
        ("sv_ml", "stroke volume", f"{v}SV", Unit.ML, f"{v}EDV − {v}ESV"),
        ("ef_pct", "ejection fraction", f"{v}EF", Unit.PERCENT, f"100 × {v}SV / {v}EDV"),
        ("co_l_min", "cardiac output", f"{v} output", Unit.L_PER_MIN, f"{v}SV × heart rate"),
    ):
        _define(f"{side}_{key}", f"{name} {quantity}", short, unit, formula, codes[key])
    for key in ("edv_ml", "esv_ml", "sv_ml", "co_l_min"):
        _index(f"{side}_{key}", codes[f"{key}_m2"])
    for code, action, slope in (("DCM 122616", "ejection", "fall"), ("DCM 122618", "filling", "rise")):
        rate, formula = f"peak {action} rate", f"Steepest {slope} of the smoothed {v} volume curve"
        _define(f"{side}_peak_{action}_ml_s", f"{name} {rate}", f"{v} {rate}", Unit.ML_PER_S, formula, code)


def _plain(key: str, name: str, unit: Unit, formula: str, code: str, digits: int | None = None) -> None:
    _define(key, name[0].upper() + name[1:], name, unit, formula, code, digits)


# The LV's code, and the RV's.
_CODES = {
    "edv_ml": ("LN 8821-1", "LN 8822-9"),
    "esv_ml": ("LN 8823-7", "LN 8824-5"),
    "sv_ml": ("SCT 90096001", "SCT 429483009"),
    "ef_pct": ("LN 8811-2", "LN 8818-7"),
    "co_l_min": ("SCT 82799009", "SCT 428628004"),
    "edv_ml_m2": ("LVEDVI", "RVEDVI"),
    "esv_ml_m2": ("LVESVI", "RVESVI"),
    "sv_ml_m2": ("SCT 277381004", "SCT 429619008"),
    "co_l_min_m2": ("SCT 54993008", "SCT 427990004"),
}
_ventricle("lv", "Left", {key: left for key, (left, _) in _CODES.items()})
_ventricle("rv", "Right", {key: right for key, (_, right) in _CODES.items()})
_define("lv_mass_g", "Left ventricular mass", "LV mass", Unit.G, "1.05 g/mL × ED myocardial volume", "LN 18087-7")
_index("lv_mass_g", "LVMI")
_plain("myocardium_ed_ml", "ED myocardial volume", Unit.ML, "As LVEDV, for the LV myocardium", "MYED")
_plain("myocardium_es_ml", "ES myocardial volume", Unit.ML, "As LVESV, for the LV myocardium", "MYES")
_define("bsa_m2", "Body surface area", "BSA", Unit.M2, "Mosteller: √(height in cm × weight in kg / 3600)", "LN 8277-6")
_define("bmi_kg_m2", "Body mass index", "BMI", Unit.KG_PER_M2, "Weight / height²", "SCT 60621009")
_plain(
    "heart_rate_bpm", "heart rate", Unit.PER_MIN, "Median of HeartRate, else of 60000 / NominalInterval", "LN 8867-4"
)

for _number, (_key, _pair) in enumerate(DIFFERENCES.items(), start=1):
    _first, _second = (CATALOGUE[VOLUMES[name]].short for name in _pair)
    _plain(_key, f"{_first} less {_second}", Unit.ML, f"S{_number}: {_first} − {_second}", f"S{_number}")
for _number, (_key, _pair) in enumerate(RATIOS.items(), start=1):
    _first, _second = (CATALOGUE[VOLUMES[name]].short for name in _pair)
    _plain(_key, f"{_first} to {_second} ratio", Unit.RATIO, f"R{_number}: {_first} / {_second}", f"R{_number}")

_plain("myocardium_change_ml", "myocardial volume change", Unit.ML, "ES − ED myocardial volume", "MYTI")
_plain("lv_contractility_ratio", "LV contractility index", Unit.RATIO, "LVSV / ED myocardial volume", "LVCI")
_plain("rv_contractility_ratio", "RV contractility index", Unit.RATIO, "RVSV / ED myocardial volume", "RVCI")
_plain("lv_volume_to_mass_ml_g", "LV volume-to-mass ratio", Unit.ML_PER_G, "LVEDV / LV mass", "LVVM")
_plain("rv_volume_to_mass_ml_g", "RV volume-to-mass ratio", Unit.ML_PER_G, "RVEDV / LV mass", "RVVM")

_plain("rv_to_lv_ed_ratio", "RV-to-LV volume ratio", Unit.RATIO, "RVEDV / LVEDV", "RVLV")
_plain("lv_mass_to_volume_g_ml", "LV mass-to-volume ratio", Unit.G_PER_ML, "LV mass / LVEDV", "LVMV")
_plain("ef_difference_pct", "inter-ventricular EF difference", Unit.PERCENT, "LVEF − RVEF", "EFDIFF")
_plain(
    "lv_sphericity_ratio", "LV sphericity index", Unit.RATIO, "Widest cavity diameter / cavity length, at ED", "LVSI"
)
_ACROSS = "From mid-septum to the lateral wall, a quarter of the way from base to apex"
_define("lv_edd_mm", "Left ventricular end-diastolic diameter", "LVEDD", Unit.MM, f"{_ACROSS}, at ED", "LVEDD")
_define("lv_esd_mm", "Left ventricular end-systolic diameter", "LVESD", Unit.MM, f"{_ACROSS}, at ES", "LVESD")

_plain("wall_max_mm", "maximal wall thickness", Unit.MM, "Thickest 15° sector of any slice at ED", "WTMAX")
_plain("wall_max_segment", "segment of the thickest wall", Unit.RATIO, "Its AHA number, 1 to 16", "WTMAXSEG", digits=0)
_plain("wall_septal_mm", "septal thickness", Unit.MM, "The septum on LVEDD's line", "WTSEPT")
_plain("wall_lateral_mm", "lateral wall thickness", Unit.MM, "The lateral wall on LVEDD's line", "WTLAT")
_plain("wall_mean_mm", "mean wall thickness", Unit.MM, "Mean over all rays at ED", "WTMEAN")
_plain("wall_variance_mm2", "wall thickness variance", Unit.MM2, "Variance over all rays at ED", "WTVAR", digits=2)
_plain(
    "wall_es_max_mm", "maximal systolic wall thickness", Unit.MM, "Thickest 15° sector of any slice at ES", "WTESMAX"
)
_plain("wall_es_mean_mm", "mean systolic wall thickness", Unit.MM, "Mean over all rays at ES", "WTESMEAN")
_plain(
    "wall_es_unevenness_pct",
    "unevenness of the systolic wall",
    Unit.PERCENT,
    "SD / mean of the thickness around a slice at ES, averaged over the slices",
    "WTESCV",
)
_plain("thickening_pct", "systolic wall thickening", Unit.PERCENT, "100 × (mean ES / mean ED thickness − 1)", "WTH", 0)
_plain(
    "thickening_best_pct", "thickening of the best region", Unit.PERCENT, "Mean of the 4 highest segments", "WTHHI", 0
)
_plain(
    "thickening_worst_pct", "thickening of the worst region", Unit.PERCENT, "Mean of the 4 lowest segments", "WTHLO", 0
)
_plain("thickening_range_pct", "regional range of thickening", Unit.PERCENT, "Best − worst region", "WTHRANGE", 0)
_plain(
    "thickening_spread_mm",
    "regional spread of thickening",
    Unit.MM,
    "SD of the segments' ES − ED thickness",
    "WTHSD",
    2,
)

for _segment, _thickness, _thickening in zip(SEGMENTS, SEGMENT_THICKNESS, SEGMENT_THICKENING, strict=True):
    _plain(_thickness, f"{_segment} wall thickness", Unit.MM, "Mean over the segment's rays at ED", "DCM 122445")
    _plain(_thickening, f"{_segment} wall thickening", Unit.PERCENT, "100 × (ES / ED thickness − 1)", "SEGWTH", 0)

for _short, _direction, _length, _code, _rate_code in (
    ("GCS", "circumferential", "length round the ventricle", "DCM 130677", "DCM 130678"),
    ("GRS", "radial", "thickness", "DCM 130675", "DCM 130676"),
):
    _key, _formula = f"lv_{_short.lower()}", f"Peak change from ED in the tracked wall's {_length}"
    _define(f"{_key}_pct", f"Global {_direction} strain", _short, Unit.PERCENT, _formula, _code)
    for _part, _when in (("systolic", "before"), ("diastolic", "after")):
        _name, _formula = f"peak {_part} {_direction} strain rate", f"Steepest slope of {_short} {_when} its peak"
        _plain(f"{_key}_rate_{_part}_per_s", _name, Unit.PER_S, _formula, _rate_code)
for _segment, _key in zip(SEGMENTS, SEGMENT_STRAIN, strict=True):
    _plain(_key, f"{_segment} circumferential strain", Unit.PERCENT, "At the phase of peak GCS", "DCM 130677", 0)

_MEAN = "Mean over the long-axis views"
_define("lv_gls_pct", "Global longitudinal strain", "GLS", Unit.PERCENT, _MEAN, "DCM 130670")
_define("mapse_mm", "Mitral annular plane systolic excursion", "MAPSE", Unit.MM, _MEAN, "DCM 125327")
for _view, _words in VIEWS.items():
    _formula = "Shortening of the endocardium, from the annulus over the apex to the annulus"
    _plain(GLS_BY_VIEW[_view], f"{_words} longitudinal strain", Unit.PERCENT, _formula, "DCM 130670")
    _plain(MAPSE_BY_VIEW[_view], f"{_words} MAPSE", Unit.MM, "The annulus's travel towards the apex", "DCM 125327")
_FROM_VALVE = "From the middle of the mitral annulus to the apex"
_plain("lv_length_ed_mm", "LV end-diastolic length", Unit.MM, f"{_FROM_VALVE}, at ED", "LVLED")
_plain("lv_length_es_mm", "LV end-systolic length", Unit.MM, f"{_FROM_VALVE}, at ES", "LVLES")
_DISCS = "Method of discs on the two- and four-chamber views"
_plain("lv_biplane_edv_ml", "biplane LVEDV", Unit.ML, f"{_DISCS}, at ED", "BPLVEDV")
_plain("lv_biplane_esv_ml", "biplane LVESV", Unit.ML, f"{_DISCS}, at ES", "BPLVESV")
_plain("lv_biplane_ef_pct", "biplane LVEF", Unit.PERCENT, "100 × (1 − biplane LVESV / biplane LVEDV)", "BPLVEF")

_AREA_LENGTH = "8 × two-chamber area × four-chamber area / (3π × the shorter length)"
_define("la_volume_ml", "Left atrial volume", "LA volume", Unit.ML, _AREA_LENGTH, "DCM 122408", digits=0)
_index("la_volume_ml", "LAVI")
for _view in ("2ch", "4ch"):
    _code = f"LAA{_view.upper()}"
    _plain(f"la_area_{_view}_cm2", f"{VIEWS[_view]} LA area", Unit.CM2, "As a reader drew it, at its largest", _code)
    _formula, _code = "From the middle of the mitral annulus to the roof", f"LAL{_view.upper()}"
    _plain(f"la_length_{_view}_mm", f"{VIEWS[_view]} LA length", Unit.MM, _formula, _code, digits=0)
_define("ra_area_cm2", "Right atrial area", "RA area", Unit.CM2, "As a reader drew it, at its largest", "RAA4CH")
_TAPSE = "Between a reader's marks on the lateral tricuspid annulus at ED and at ES"
_define("tapse_mm", "Tricuspid annular plane systolic excursion", "TAPSE", Unit.MM, _TAPSE, "TAPSE")

_FUNCTION = ("lv_sv_ml", "rv_sv_ml", "lv_ef_pct", "rv_ef_pct", "lv_mass_g")
PAPER_FEATURES = (
    *VOLUMES.values(),
    *_FUNCTION,
    "bsa_m2",
    "bmi_kg_m2",
    *DIFFERENCES,
    *RATIOS,
    "myocardium_change_ml",
    "lv_contractility_ratio",
    "rv_contractility_ratio",
    "lv_volume_to_mass_ml_g",
    "rv_volume_to_mass_ml_g",
)
# The glass-box paper names 16 of its 17. The myocardial volume completes them.
GLASS_BOX_BIOMARKERS = (
    *list(VOLUMES.values())[:5],
    *_FUNCTION,
    "wall_max_mm",
    "rv_to_lv_ed_ratio",
    "lv_sphericity_ratio",
    "wall_variance_mm2",
    "thickening_pct",
    "lv_mass_to_volume_g_ml",
    "ef_difference_pct",
)
