"""Each judging word in a narrative must be true of what its clause speaks of."""

import re
from collections.abc import Iterator

from pipeline.cine.ef_grades import Function
from pipeline.cine.reasoning.audit_numbers import SENTENCE_END, SIDE, side_before
from pipeline.cine.reasoning.grades import wall_is_thick
from pipeline.cine.result import CineReport, Verdict

CLAUSE_END = re.compile(r"[;:,(] ?(?!\d)|\) ?| (?=(?:and|but|while|whereas|with|without)\b)", re.I)
JUDGEMENT = re.compile(
    r"\b(?:(?P<dilated>dilat\w+|enlarg\w+|large)|(?P<small>small)|(?P<thick>thickened|thick|hypertroph\w+)"
    r"|(?P<normal>normal\w*|preserved|unremarkable|maintained|intact|good|adequate|healthy|satisfactory|excellent"
    r"|within (?:the )?(?:reference|expected))"
    r"|(?P<low>reduc\w+|decreas\w+|low|lower\w*|impair\w+|depressed|diminished|dysfunction\w*|poor\w*|weak\w*|compromised)"
    r"|(?P<high>increas\w+|elevated|high|higher|raised|hyperdynamic|supranormal|vigorous)"
    r"|(?P<borderline>borderline)|(?P<vague>abnormal\w*|thin|thinn\w+|improv\w+|wors\w+|stable|unchanged))\b",
    re.I,
)
TOPIC = re.compile(
    r"\b(?:(?P<other>ratio|variance|sphericity|thickening|difference|[lr]v[e]?sv|stroke|end-systolic|output)"
    r"|(?P<function>(?:dys)?function|[lr]?v?ef|ejection|contract\w+|hyperdynamic)"
    r"|(?P<mass>mass)|(?P<wall>walls?|thickness|myocardium)|(?P<size>size[sd]?|volumes?|[lr]?v?edv|dimensions?|cavity))\b",
    re.I,
)
DEGREE = re.compile(
    r"\b(?:(?P<MILD>mild|slight|minimal)|(?P<MODERATE>moderate)|(?P<SEVERE>severe|marked|profound))", re.I
)
NEGATION = re.compile(r"\b(no|not|non|without|neither|nor|absen\w+)\b|n't", re.I)
BOTH_SIDES = re.compile(
    r"\b(bi-?ventricular|both|left and right|LV and RV|ventricles|study|heart|cardiac|findings)\b", re.I
)
FUNCTION_WORDS = {
    "normal": {Function.PRESERVED, Function.HYPERDYNAMIC, Function.BORDERLINE},
    "low": {Function.MILD, Function.MODERATE, Function.SEVERE},
    "high": {Function.HYPERDYNAMIC},
    "borderline": {Function.BORDERLINE},
}
SIZE_WORDS = {
    "normal": Verdict.NORMAL,
    "low": Verdict.LOW,
    "small": Verdict.LOW,
    "high": Verdict.HIGH,
    "dilated": Verdict.HIGH,
}


def check_words(text: str, result: CineReport) -> Iterator[str]:
    read = ""
    for sentence in SENTENCE_END.split(text):
        clauses = CLAUSE_END.split(re.sub(r"\b(left and right|LV and RV)\b", "biventricular", sentence, flags=re.I))
        for index, clause in enumerate(clauses):
            both = BOTH_SIDES.search(clause) and not SIDE.search(clause)
            for word in JUDGEMENT.finditer(clause):
                kind = str(word.lastgroup)
                following = SIDE.search(clause, word.end())
                side = side_before(clause[: word.start()]) or (following and following.lastgroup) or side_before(read)
                negated = bool(NEGATION.search(clause[: word.start()]))
                topics = _topics(kind, clause, clauses[:index])
                sides = ("lv", "rv") if both or not side else (side,)
                truths = [_holds(result, topic, each, kind, clause) for topic in topics for each in sides]
                if any(truth is None or truth == negated for truth in truths):
                    yield f"{word[0]!r} is not borne out by the measurements, in {clause.strip()!r}."
            read += f" {clause}"


def _topics(kind: str, clause: str, earlier: list[str]) -> set[str]:
    if kind in ("dilated", "small"):
        return {"size"}
    if kind == "thick":
        return {"wall"}
    # "LVEF is 25% and is preserved" leaves its topic in an earlier clause.
    for text in (clause, *reversed(earlier)):
        if found := {str(topic.lastgroup) for topic in TOPIC.finditer(text)}:
            return found
    return {"function", "size", "wall"}


def _holds(result: CineReport, topic: str, side: str, kind: str, clause: str) -> bool | None:
    """None when the measurements cannot say."""
    if topic == "function" and kind in FUNCTION_WORDS and (grade := result.ef_grade(side)):
        degree = DEGREE.search(clause) if kind == "low" else None
        return grade is Function[str(degree.lastgroup)] if degree else grade in FUNCTION_WORDS[kind]
    if DEGREE.search(clause) and topic != "function":
        return None  # Size, mass and wall have no grades to check a degree against.
    if topic in ("size", "mass") and kind in SIZE_WORDS:
        verdict = result.size_verdict("lv_mass_g" if topic == "mass" else f"{side}_edv_ml")
        return None if verdict is None else verdict is SIZE_WORDS[kind]
    if topic == "wall" and kind in ("thick", "high", "normal") and (thick := wall_is_thick(result)) is not None:
        return thick != (kind == "normal")
    return None
