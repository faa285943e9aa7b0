"""What the LLM is told. Only measurements and the protocol go into a prompt."""

from enum import StrEnum

from pipeline.cine.measurement.catalogue import CATALOGUE, GLASS_BOX_BIOMARKERS
from pipeline.cine.measurement.measure import Measurements
from pipeline.cine.reasoning.narrative import conclusion
from pipeline.cine.reasoning.protocol import Protocol, Rule
from pipeline.cine.result import CineReport


class Strategy(StrEnum):
    V1 = "V1"  # the model's own knowledge
    V2 = "V2"  # the thresholds, in no order
    V3 = "V3"  # the protocol, with its order and vetoes


TASK = """You classify cardiac cine MRI measurements. The classes are:
NOR: normal
DCM: dilated cardiomyopathy
HCM: hypertrophic cardiomyopathy
MINF: previous myocardial infarction with reduced LVEF
RV: abnormal right ventricle"""
ANSWER = 'Reply with one JSON object and nothing else, in the form {"label": "<class>"}.'


def label_prompt(strategy: Strategy, protocol: Protocol, measurements: Measurements) -> list[dict[str, str]]:
    if strategy is Strategy.V1:
        guidance = ["Use your own knowledge of cardiology."]
    elif strategy is Strategy.V2:
        typical = sorted(f"{rule.label}: {_tests(rule, veto=False)}." for rule in protocol.rules)
        guidance = ["These findings are typical of each class:", *typical]
    else:
        guidance = ["Go through these rules in order. Stop at the first that applies, and consider no other class."]
        for number, rule in enumerate(protocol.rules, start=1):
            veto = f" Veto: skip this rule if {vetoes}." if (vetoes := _tests(rule, veto=True)) else ""
            guidance.append(f"{number}. If {_tests(rule, veto=False)}, answer {rule.label}.{veto}")
        guidance.append(f"If no rule applies, answer {protocol.otherwise}.")
    used = [condition.measurement.key for rule in protocol.rules for condition in rule.conditions]
    return _messages("\n\n".join([TASK, "\n".join(guidance), ANSWER]), _table(measurements, used))


def narrative_prompt(result: CineReport) -> list[dict[str, str]]:
    grades = [f"{side.upper()} systolic function: {result.ef_grade(side)}" for side in ("lv", "rv")]
    instructions = (
        "You write the findings of a cardiac cine MRI report, as a radiologist would: one plain paragraph of at most "
        "150 words, with no lists, headings or markup. Quote LVEF and RVEF by those names. Put each number straight "
        "after its name from the table, exactly as written and with its unit. Give no other numbers, thresholds or "
        "ranges. Use no judging adjective but the grades given. Name no disease, and say nothing of tissue, valves, "
        "vessels, regions of the wall, the patient or treatment. End with the fixed conclusion, word for word."
    )
    facts = [_table(result.measurements, []), *grades, f"Fixed conclusion: {conclusion(result)}"]
    return _messages(instructions, "\n".join(facts))


def _tests(rule: Rule, veto: bool) -> str:
    return (" or " if veto else " and ").join(str(condition) for condition in rule.conditions if condition.veto == veto)


def _table(measurements: Measurements, also: list[str]) -> str:
    keys = [key for key in dict.fromkeys((*GLASS_BOX_BIOMARKERS, *also)) if key in measurements]
    return "\n".join(f"{CATALOGUE[key].short}: {CATALOGUE[key].text(measurements[key])}" for key in keys)


def _messages(system: str, user: str) -> list[dict[str, str]]:
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]
