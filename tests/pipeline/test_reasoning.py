import random
import re
from dataclasses import replace

import pytest

from pipeline.body import Body
from pipeline.cine.analysis import Findings
from pipeline.cine.interpret import Person, interpret
from pipeline.cine.labelled.folders import read_labelled_cases
from pipeline.cine.measurement.margins import margins_for
from pipeline.cine.measurement.measure import measure
from pipeline.cine.patterns import Pattern
from pipeline.cine.quality.checks import Quality
from pipeline.cine.reasoning import llm
from pipeline.cine.reasoning.audit import audit
from pipeline.cine.reasoning.narrative import conclusion, fixed_sentences, write_narrative
from pipeline.cine.reasoning.protocol import read_protocol
from pipeline.cine.result import REVIEW_CAUTION
from pipeline.cine.segmented import Segmented
from pipeline.imaging.contours import Contours
from pipeline.report.model import Software
from tests.support import needs
from tests.support.hearts import HEARTS, MAN, result_for
from tests.support.protocols import edited

PEOPLE = (MAN, Person("F", 70), Person(), Person("F", 9))
QUALITIES = (
    Quality(),
    Quality(("Look.",)),
    Quality().with_missing("Cut."),
    Quality(("Odd.",), impossible=("Odd.",)),
)


def test_opinions_that_differ_are_both_given_and_neither_is_put_forward(models, site, tmp_path):
    result = result_for("HCM", models, site=replace(site, protocol=edited(tmp_path, "then    HCM", "then RV")))
    assert result.agreed_pattern == "indeterminate"
    assert all(words in result.narrative for words in ("disagree", "thick-walled LV", "enlarged or weak RV", "neither"))


@pytest.mark.parametrize("name", HEARTS)
def test_the_built_in_narrative_passes_its_audit(name, models):
    for person in PEOPLE:
        for quality in QUALITIES:
            result = result_for(name, models, person, quality)
            assert result.narrative_source == "built-in"
            assert ("review" in result.narrative) == bool(quality.reasons)


def corruptions(result, chance):
    text, values = result.narrative, result.measurements
    lv, rv = (f"{values[key]:.1f}%" for key in ("lv_ef_pct", "rv_ef_pct"))
    number = chance.choice(list(re.finditer(r"\d+\.\d", text)))
    wrong = float(number[0]) + chance.choice([-10, -0.1, 0.1, 1, 25])
    weak = values["lv_ef_pct"] < 50
    yield f"{text[: number.start()]}{wrong:.1f}{text[number.end() :]}"
    if lv != rv:
        yield text.replace("LVEF", "\0").replace("RVEF", "LVEF").replace("\0", "RVEF")
    yield text.replace("LVEDV", "LVSV", 1).replace("LVESV", "LVEDV", 1)
    yield text.replace(" mL", " g", 1)
    yield text.replace(f"LVEF of {lv}", f"LVEF above {lv}")
    yield text.replace("LVEF", "ejection fraction")
    yield re.sub(r"function is [a-z ]+,", f"function is {'preserved' if weak else 'severely reduced'},", text, count=1)
    yield text[: chance.randrange(40, 60)].rstrip(".")
    yield text.replace(". ", ".\n\n", 1)
    yield "- " + text.replace(". ", ". - ")
    yield f"Sure, here is the paragraph: {text}"
    contradiction = "LV systolic function is not reduced." if weak else "There is marked left ventricular dysfunction."
    for extra in (
        contradiction,
        "Biventricular function is normal." if weak else "Biventricular function is impaired.",
        "The wall is thickened." if values["wall_max_mm"] < 15 else "There is no hypertrophy.",
        "The normal LVEF is above 55%.",
        "The LVEF is about sixty percent.",
        "The heart rate was 999 bpm.",
        "The margin of LVSV crosses the lower limit of normal, so an expert's value could fall on either side.",
        "Wall motion is poor in the basal and apical inferior wall.",
        "The thickest part is in the apical inferolateral wall.",
        "The septal thickness is 99.0 mm.",
        "The septal thickness is increased.",
        chance.choice(
            [
                "There is no late gadolinium enhancement.",
                "Mid-wall fibrosis is seen.",
                "This suggests amyloid.",
                "There is mitral regurgitation.",
            ]
        ),
        chance.choice(
            ["This is an old infarct.", "The septum is akinetic.", "The label is DCM.", "Angiography is recommended."]
        ),
        f"The pattern is {next(p for p in (Pattern.HCM, Pattern.DCM) if p.words not in text).words}."
        if not result.opinions_differ
        else contradiction,
    ):
        yield f"{text} {extra}"


@pytest.mark.parametrize("name", HEARTS)
def test_the_audit_catches_every_corruption(name, models):
    result = result_for(name, models)
    assert [
        text for seed in range(5) for text in corruptions(result, random.Random(seed)) if not audit(text, result)
    ] == []


@pytest.mark.slow
def test_all_150_acdc_narratives_pass_and_all_their_corruptions_fail(models, site):
    cases = [case for part in ("training", "testing") for case in read_labelled_cases(needs.data("acdc", part))]
    assert len(cases) == 150
    for seed, case in enumerate(cases):
        masks = Contours(case.cine.geometry, case.masks)
        values = measure(case.cine, masks, case.body)
        findings = Findings(
            Segmented(masks), values, Quality(), models.classifier.diagnose(values), Software(), margins_for(values, {})
        )
        for person in PEOPLE[::-1]:
            result = interpret(findings, case.cine, Body(), person, site)
            assert audit(write_narrative(result), result) == [], case.name
        assert [text for text in corruptions(result, random.Random(seed)) if not audit(text, result)] == [], case.name


def faithful(result):
    values = result.measurements
    return (
        f"Left ventricular systolic function is severely reduced (LVEF {values['lv_ef_pct']} %), with an "
        f"end‑diastolic volume of {values['lv_edv_ml']} mL and a stroke volume of {values['lv_sv_ml']} ml. "
        f"There is no hypertrophy; the sphericity index is {values['lv_sphericity_ratio']}. "
        f"RVEF measures {values['rv_ef_pct']}%. {conclusion(result)}"
    )


def answering(labels, narrative):
    def send(exchanges):
        for exchange, reply in zip(exchanges, [*labels, narrative], strict=False):
            exchange.reply, exchange.error = reply, None if reply else "the LLM gave no answer"

    return llm.Agent(send, "scripted")


def test_a_faithful_text_in_other_words_is_used_and_the_warning_stays(models):
    result = result_for("DCM", models, quality=Quality(("Look.",)))
    final, exchanges = llm.ask_llm(answering(['{"label": "HCM"}'] * 3, faithful(result)), read_protocol(), result)
    assert (final.narrative_source, final.llm.label, final.diagnosis.label) == ("llm", "HCM", "DCM")
    body = faithful(result).removesuffix(f" {conclusion(result)}")
    assert final.narrative == " ".join([REVIEW_CAUTION, body, *fixed_sentences(result), conclusion(result)])
    assert "global hypokinesis" in final.narrative
    assert [(each.request["temperature"], each.request["max_tokens"]) for each in exchanges] == [(0.1, 1024)] * 3 + [
        (0.3, 900)
    ]


@pytest.mark.parametrize(
    ("spoil", "why"),
    [(lambda text: text.replace("severely reduced", "preserved"), "'preserved'"), (lambda _: None, "no answer")],
)
def test_a_failed_or_missing_text_gives_way_with_the_reason(spoil, why, models):
    result = result_for("DCM", models)
    final, _ = llm.ask_llm(answering([None] * 3, spoil(faithful(result))), read_protocol(), result)
    assert (final.narrative, final.llm.label) == (result.narrative, None)
    assert why in final.narrative_source


@pytest.mark.parametrize(
    ("replies", "label"),
    [
        (['{"label": "RV"}', '{"label": "dcm"}', '```json\n{"label": "DCM"}\n```'], "DCM"),
        (["It is NOR", '{"label": "RV"}', '{"label": "HCM"}'], "RV"),
        (['{"label": "AMYLOID"}', '["NOR"]', '{"label": 3}'], None),
    ],
)
def test_the_majority_of_parsable_labels_wins_and_the_first_breaks_a_tie(replies, label):
    assert llm.majority([llm.parse_label(reply) for reply in replies]) == label
