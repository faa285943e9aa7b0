"""The flow's groups of the SR. Here a vessel is a finding site, so its numbers can have the standard's own codes."""

from collections.abc import Iterator

import highdicom as hd
from pydicom.sr.coding import Code

from dicom_io.write.structured_report import Group, concept, group, number, ours, statement
from dicom_io.write.writer import Writer
from pipeline.catalogue import Measurement
from pipeline.flow.catalogue import CATALOGUE, OF_A_VESSEL, QP_QS, VALVES, of_vessel
from pipeline.flow.report import VesselFlow, WithFlow
from pipeline.flow.vessels import Name
from pipeline.flow.wording import capitalised, doubt_words, vessel_words

SITES = {
    Name.AORTA: Code("54247002", "SCT", "Ascending aorta"),
    Name.PULMONARY: Code("45341000", "SCT", "Pulmonary trunk"),
    Name.DESCENDING: Code("281130003", "SCT", "Descending aorta"),
    None: Code("59820001", "SCT", "Blood Vessel"),
}
VALVE_SITES = {
    "mitral": Code("91134007", "SCT", "Mitral Valve"),
    "tricuspid": Code("46030003", "SCT", "Tricuspid valve"),
}
OF_ANY_VESSEL = {
    "net_ml": Code("122645", "DCM", "Net Forward Volume"),
    "peak_cm_s": Code("20355-4", "LN", "Peak Blood Velocity"),
}
OF_A_GREAT_ARTERY = OF_ANY_VESSEL | {
    "regurgitant_pct": Code("399301000", "SCT", "Regurgitant Fraction"),
    "output_l_min": Code("82799009", "SCT", "Cardiac Output"),
}


def flow_groups(writer: Writer, report: WithFlow) -> Iterator[Group]:
    values = report.measurements
    yield from (_of_vessel(writer, each) for each in report.flow)
    if QP_QS in values:
        ratio = concept(CATALOGUE[QP_QS], "Pulmonary-to-Systemic Shunt Flow Ratio")
        yield group("Shunt", [number(writer, ratio, CATALOGUE[QP_QS], values[QP_QS])])
    for valve in VALVES:
        volume, fraction = (CATALOGUE[f"{valve}_regurgitant_{end}"] for end in ("ml", "pct"))
        if volume.key in values:
            codes = {volume: concept(volume), fraction: OF_A_GREAT_ARTERY["regurgitant_pct"]}
            numbers = [_at(VALVE_SITES[valve], writer, code, each, values[each.key]) for each, code in codes.items()]
            yield group(f"{valve.capitalize()} regurgitation", numbers, site=VALVE_SITES[valve])


def _of_vessel(writer: Writer, vessel: VesselFlow) -> Group:
    standard = OF_A_GREAT_ARTERY if vessel.vessel in (Name.AORTA, Name.PULMONARY) else OF_ANY_VESSEL
    site, numbers = SITES[vessel.vessel], []
    for field in OF_A_VESSEL:
        definition = of_vessel(vessel.vessel, field)
        numbers.append(
            _at(site, writer, standard.get(field) or concept(definition), definition, getattr(vessel, field))
        )
    said = [statement(ours("BACKGROUND", "Background offset"), "Corrected" if vessel.corrected else "Not corrected")]
    if vessel.doubts:
        said.append(statement(ours("DOUBT", "Less certain, because"), doubt_words(vessel, vessel.doubts)))
    return group(capitalised(vessel_words(vessel)), numbers, said, site)


def _at(site: Code, writer: Writer, name: Code, definition: Measurement, value: float) -> hd.sr.Measurement:
    """Reporting systems import numbers without the headings above them, so each names its own site."""
    return number(writer, name, definition, value, finding_sites=[hd.sr.FindingSite(site)])
