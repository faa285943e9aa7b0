"""What any report does with its sections."""

from pipeline.report.model import Finding, Quoted, Report, Section, Status


def section(key, *findings, **more):
    said = [Finding(key=each, text=f"{each}.") for each in findings]
    return Section(key=key, part=key, title=key.title(), findings=said, **more)


def report(*sections, **more):
    made = Report(status=Status.OK, reasons=[], **more)
    for each in sections:
        made = made.with_section(each)
    return made


def test_sections_are_in_the_order_of_a_report_whichever_part_comes_first():
    keys = ["pattern", "veins", "other", "lv", "aorta", "technique", "veins"]
    assert [each.key for each in report(*map(section, keys)).sections] == [
        *("technique", "lv", "veins", "aorta", "other", "pattern")
    ]


def test_a_section_that_is_left_out_takes_its_numbers_and_a_finding_only_itself():
    scar = section("scar", "scar_1", numbers=[Quoted(key="scar_pct", name="Scar", text="18%")])
    numbers = {"measurements": {"scar_pct": 18, "net_ml": 70}, "margins": {"scar_pct": (15, 21)}}
    rest = report(scar, section("flow", "flow_1", "flow_2"), **numbers).leaving_out(["scar", "flow_1"])
    assert (rest.measurements, rest.margins, rest.left_out) == ({"net_ml": 70}, {}, ["flow_1", "scar"])
    assert [(each.key, each.sentences) for each in rest.sections] == [("flow", ["flow_2."])]
