"""The frame of a TID 1500 report, in the form that viewers show."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

import highdicom as hd
from pydicom import Dataset, uid
from pydicom.sr.coding import Code

from dicom_io.values import elements_in
from dicom_io.write.captures import REPORT
from dicom_io.write.publication import OutputKind, Reference, SrTitle
from dicom_io.write.writer import EQUIPMENT, PLACEHOLDER_STUDY, Output, Writer, new_uid, plain
from pipeline.about import NAME, NOTICE
from pipeline.catalogue import PRIVATE_SCHEME, Concept, Measurement, Unit
from pipeline.report.model import Report, Status

TITLES = {SrTitle.DIAGNOSTIC: Code(*REPORT), SrTitle.MEASUREMENT: Code("126000", "DCM", "Imaging Measurement Report")}
UNUSABLE = Code("111235", "DCM", "Unusable - Quality renders image unusable")
QC_CODES = {
    Status.OK: Code("111237", "DCM", "Usable - Meets the quality control standard"),
    Status.REVIEW: Code("111236", "DCM", "Usable - Does not meet the quality control standard"),
    Status.REJECTED: UNUSABLE,
    Status.WRONG: UNUSABLE,
}
CONCLUSION = Code("121077", "DCM", "Conclusion")
IMPRESSION = Code("121073", "DCM", "Impression")
COMMENT = Code("121106", "DCM", "Comment")
LENGTH = Measurement("length_mm", "Length", "Length", Unit.MM, 0, "", Concept("SCT", "410668003"))
SYNTHETIC = "Synthetic phantom, not a patient."
# A template of highdicom's, which is a sequence of one container.
Group = hd.sr.ContentSequence
DEVICE_UID = "2.25.229184723461532970148563019237745581027"
CONTAINS, MODIFIES = hd.sr.RelationshipTypeValues.CONTAINS, hd.sr.RelationshipTypeValues.HAS_CONCEPT_MOD
HAS_PROPERTIES, OBSERVED = hd.sr.RelationshipTypeValues.HAS_PROPERTIES, hd.sr.RelationshipTypeValues.HAS_OBS_CONTEXT


def ours(value: str, meaning: str) -> Code:
    return Code(value, PRIVATE_SCHEME, plain(meaning)[:64])


QC_VERDICT = ours("QC", "Quality control verdict")
NEEDS_REVIEW = ours("REVIEW", "NEEDS REVIEW")
MARGIN_LOW, MARGIN_HIGH = ours("MARGIN-LOW", "Margin, low end"), ours("MARGIN-HIGH", "Margin, high end")


def statement(name: Code, text: str) -> hd.sr.TextContentItem:
    return hd.sr.TextContentItem(name, plain(text), CONTAINS)


def modifier(name: Code, value: Code) -> hd.sr.CodeContentItem:
    return hd.sr.CodeContentItem(name, value, MODIFIES)


def concept(definition: Measurement, meaning: str | None = None) -> Code:
    return Code(definition.code.value, definition.code.scheme, plain(meaning or definition.name)[:64])


def unit_code(definition: Measurement) -> Code:
    return Code(definition.unit.ucum, "UCUM", plain(definition.unit.symbol) or "no units")


def number(
    writer: Writer,
    name: Code,
    definition: Measurement,
    value: float,
    modifiers: Sequence[hd.sr.ContentItem] = (),
    margin: tuple[float, float] | None = None,
    **details: object,
) -> hd.sr.Measurement:
    measurement = hd.sr.Measurement(name, value, unit_code(definition), **details)  # type: ignore[arg-type]
    item = measurement[0]
    # Viewers print the value as it is stored.
    item.MeasuredValueSequence[0].NumericValue = definition.number(value)
    # Reporting systems import numbers without the headings above them.
    ends = _margin_ends(definition, margin) if margin else []
    if children := [*_warnings(writer.result), *modifiers, *item.get("ContentSequence", []), *ends]:
        item.ContentSequence = hd.sr.ContentSequence(children)
    else:
        item.pop("ContentSequence", None)
    return measurement


def _margin_ends(definition: Measurement, margin: tuple[float, float]) -> list[hd.sr.NumContentItem]:
    """CID 225 has codes for a distance either way, and none for the ends of a range."""
    items = []
    for name, end in zip((MARGIN_LOW, MARGIN_HIGH), margin, strict=True):
        items.append(hd.sr.NumContentItem(name, end, unit_code(definition), relationship_type=HAS_PROPERTIES))
        items[-1].MeasuredValueSequence[0].NumericValue = definition.number(end)
    return items


def _warnings(result: Report) -> list[hd.sr.CodeContentItem]:
    if result.status is Status.WRONG:
        return [modifier(QC_VERDICT, ours("WRONG", result.verdict))]
    if result.status is Status.REVIEW:
        return [modifier(QC_VERDICT, ours("SIGNED", result.verdict) if result.signature else NEEDS_REVIEW)]
    return []


def group(
    name: str,
    measurements: Sequence[hd.sr.Measurement] = (),
    statements: Iterable[Dataset] = (),
    site: Code | None = None,
) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    template = hd.sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(uid=new_uid(), identifier=name),
        finding_sites=[hd.sr.FindingSite(site)] if site else None,
        measurements=measurements or None,
    )
    template[0].ContentSequence.extend(statements)
    return template


def verdict_statements(writer: Writer, changes: Sequence[str] = ()) -> list[Dataset]:
    """What heads every report."""
    result, version = writer.result, writer.publication.version
    software = result.software
    lines = [
        *([_typed(IMPRESSION, result.signature.conclusion, result)] if result.signature and result.is_readers else []),
        hd.sr.CodeContentItem(QC_VERDICT, QC_CODES[result.status], CONTAINS),
        statement(ours("STATUS", "Status"), result.verdict),
        *(statement(ours("REASON", "Reason"), reason) for reason in result.reasons),
        *_readers_sections(result),
        *_signature_statements(result),
        *(statement(ours("CHANGED", "What changed"), change) for change in changes),
        statement(ours("NOTICE", "Notice"), f"{NOTICE} {SYNTHETIC}" if writer.synthetic else NOTICE),
    ]
    if replaced := writer.publication.replaced:
        lines.append(statement(ours("VERSION", "Version"), f"Version {version}, which replaces version {replaced}."))
    return [
        *lines,
        statement(Code("111001", "DCM", "Algorithm Name"), software.name),
        statement(Code("111003", "DCM", "Algorithm Version"), f"{software.version} {software.bundle or ''}".strip()),
    ]


def person_observing(result: Report) -> list[hd.sr.ContentItem]:
    """TID 1002. Under an item, it takes the place of the device that observes all the others."""
    if not (result.signature and result.is_readers):
        return []
    name = _person_name(result.signature.reader)
    return [
        hd.sr.CodeContentItem(Code("121005", "DCM", "Observer Type"), Code("121006", "DCM", "Person"), OBSERVED),
        hd.sr.PnameContentItem(Code("121008", "DCM", "Person Observer Name"), name, OBSERVED),
    ]


def _typed(name: Code, words: str, result: Report) -> hd.sr.TextContentItem:
    """The reader signed these very characters, so they do not go through `plain`."""
    item = hd.sr.TextContentItem(name, words, CONTAINS)
    if observer := person_observing(result):
        item.ContentSequence = hd.sr.ContentSequence(observer)
    return item


def _readers_sections(result: Report) -> Iterator[Dataset]:
    if not result.is_readers:
        return
    for limitation in result.stated_limitations:
        yield statement(ours("LIMITATION", "Limitation"), limitation)
    for section in result.sections:
        code = section.key.upper()[:14]
        if section.findings:
            yield statement(ours(f"S-{code}", section.title), " ".join(section.sentences))
        if section.comment:
            yield _typed(ours(f"C-{code}", f"{section.title}, reader's comment"), section.comment, result)


def _section_groups(writer: Writer, coded: Collection[str]) -> Iterator[Group]:
    result, catalogue = writer.result, writer.publication.catalogue
    for section in result.further_sections:
        definitions = [
            catalogue[each.key] for each in section.numbers if each.key in catalogue and section.part not in coded
        ]
        numbers = [number(writer, concept(each), each, result.measurements[each.key]) for each in definitions]
        sentences = [] if result.is_readers else [statement(COMMENT, each) for each in section.sentences]
        if numbers or sentences:
            yield group(plain(section.title), numbers, sentences)


def _distance_groups(writer: Writer) -> Iterator[Group]:
    for each in writer.result.distances:
        length = number(writer, concept(LENGTH), LENGTH, each.length_mm)
        yield group(each.label, [length], [statement(ours("MEASURED-ON", "Measured on"), each.place)])


def _signature_statements(result: Report) -> Iterator[Dataset]:
    if (signature := result.signature) is None:
        return
    yield statement(ours("SIGNATURE", "Signature"), f"{signature.words}.")
    if signature.conclusion:
        yield _typed(CONCLUSION, signature.conclusion, result)
    for reason in result.cleared_reasons:
        yield statement(ours("CLEARED", "Cleared by the signature"), reason)


def structured_report(
    writer: Writer,
    title: SrTitle,
    offset: int,
    procedure: Code,
    groups: Sequence[Group],
    evidence: Sequence[Dataset],
    name: str = "measurements",
    coded: Collection[str] = (),
) -> Output:
    """The numbers of the `coded` parts are among the groups. Any other section's are added."""
    observer = hd.sr.ObserverContext(
        hd.sr.CodedConcept("121007", "DCM", "Device"),
        hd.sr.DeviceObserverIdentifyingAttributes(uid=DEVICE_UID, name=NAME),
    )
    # highdicom copies and parses whatever it is given, which takes longer than building it. It needs to see only
    # the groups that refer to evidence, so the others are put in afterwards.
    referring = [each for each in groups if isinstance(each, hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations)]
    content = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(observer_device_context=observer),
        procedure_reported=procedure,
        imaging_measurements=referring or [group("Summary")],
        title=TITLES[title],
    )
    series = writer.series(offset + list(SrTitle).index(title), name)
    replaced, signature = writer.publication.replaces.get(title), writer.result.verified_by
    dataset = hd.sr.ComprehensiveSR(
        # highdicom takes the patient from the evidence, so it needs some even where we can refer to none.
        evidence=evidence or [writer.instance(series, uid.ComprehensiveSRStorage, "SR")],
        record_evidence=bool(evidence),
        content=content,
        series_instance_uid=series.uid,
        series_number=series.number,
        sop_instance_uid=new_uid(),
        instance_number=1,
        series_description=series.description,
        is_complete=True,
        is_final=signature is not None,
        is_verified=signature is not None,
        verifying_observer_name=_person_name(signature.reader) if signature else None,
        verifying_organization=writer.publication.organization if signature else None,
        previous_versions=[_stub(replaced)] if replaced else None,
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
        **EQUIPMENT,
    )
    imaging_measurements = dataset.ContentSequence[-1]
    imaging_measurements.ContentSequence = [
        template[0] for template in (*groups, *_section_groups(writer, coded), *_distance_groups(writer))
    ]
    if signature:
        dataset.VerifyingObserverSequence[0].VerificationDateTime = f"{signature.at.astimezone():%Y%m%d%H%M%S%z}"
    for element in elements_in(dataset):
        # OHIF runs the items of a CONTINUOUS container together without their names.
        if element.VR == "CS" and element.keyword == "ContinuityOfContent":
            element.value = "SEPARATE"
    scheme = Dataset()
    scheme.CodingSchemeDesignator, scheme.CodingSchemeName = PRIVATE_SCHEME, f"{NAME} private codes"
    dataset.CodingSchemeIdentificationSequence = [scheme]
    return Output(OutputKind.SR, "sr" if title is SrTitle.DIAGNOSTIC else "sr-126000", dataset, title)


def _person_name(account: str) -> str:
    """PS3.5 6.2: these marks would split a name into parts, or into several values."""
    return re.sub(r"[\\=^]", " ", plain(account))[:64]


def _stub(reference: Reference) -> Dataset:
    stub = Dataset()
    stub.StudyInstanceUID, stub.SeriesInstanceUID = PLACEHOLDER_STUDY, reference.series_uid
    stub.SOPClassUID, stub.SOPInstanceUID = reference.sop_class, reference.sop_uid
    return stub
