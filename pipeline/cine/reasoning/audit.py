"""Checks a narrative against the measurements. What it cannot verify fails, since a plainer text is always at hand."""

import re
from collections.abc import Iterator

from pipeline.cine.patterns import CLASSES, Pattern
from pipeline.cine.reasoning.audit_numbers import check_numbers
from pipeline.cine.reasoning.audit_words import check_words
from pipeline.cine.reasoning.narrative import NO_PATTERN, conclusion, fixed_sentences
from pipeline.cine.result import CineReport

# Without the fixed sentences, which grow with the exam.
MAX_WORDS = 300
NOT_PROSE = re.compile(
    r"[\r\n\u2028\u2029•·▪*#|`{}\[\]<>_\\]|(^|[.:;] )[-–] |(^|[\s(])[1-9a-d][.)] +[A-Z]|[\x00-\x1f]", re.M
)
PROMPT_TEXT = re.compile(
    r"\b(you|your|i|we|prompt|instruction\w*|paragraph|json|assistant|language model|as an ai"
    r"|do not (use|write|mention)|here is|sure|radiologist|biomarker table|fixed (label|conclusion))\b",
    re.I,
)
BEYOND_CINE = re.compile(
    r"\b(\w*(itis|osis|otic|opathy|opathic|aemi[ac]|emi[ac])|scar\w*|infarct\w*|gadolinium|lge|enhanc\w+|o?edema\w*"
    r"|perfusion|viab\w+|amyloid\w*|sarcoid\w*|fabry|iron|fat|fatty|infiltrat\w+|inflamm\w+|thromb\w+|clot|tumou?r"
    r"|valv\w+|mitral|aort\w+|tricuspid|pulmon\w+|regurgit\w+|shunt|coronar\w+|arter\w+|effusion|pericardi\w+"
    r"|atri(um|a|al)|aneurysm\w*|obstruct\w+|gradient|pressure|hypertensi\w+|arrhythm\w+|fibrillation|ecg|t1|t2|mapping"
    r"|strain|non-?compaction|trabecul\w+|dysplasia|arvc|takotsubo|diastolic dysfunction|failure|disease|symptom\w*"
    r"|dyspn\w+|pain|history|year\w*|male|female|man|woman|prior|previous|recommend\w*|treat\w+|therapy|follow-up"
    r"|\w+kine(sis|sia|tic)|wall motion|regional|anterior|inferior|apical|asymmetric\w*|concentric"
    # These have no reference ranges, so only the fixed sentences, which grade nothing, may speak of them.
    r"|g[clr]s|[mt]apse|[lr]a|biplane|longitudinal|circumferential|radial|deformation|excursion|annul\w+"
    # A wall may be named only with its thickness, which is a number that can be checked.
    r"|\w*(sept(um|al)|lateral)(?!( wall)? thickness (of |is )?\d)|basal|thickest|margins?|limits? of normal"
    r"|eccentric|NOR(?-i:(?<=NOR))|dcm|hcm|minf)\b",
    re.I,
)


def audit(text: str, result: CineReport) -> list[str]:
    """The faults found. A narrative may be used only when there are none."""
    # Typographic hyphens and narrow spaces would hide a word or a number from the patterns.
    text = re.sub(r"[\u00a0\u2009\u202f]", " ", re.sub(r"[\u2010\u2011\u2212]", "-", text.strip()))
    findings = text
    for sentence in (*fixed_sentences(result), conclusion(result)):
        findings = findings.replace(sentence, "")
    if (agreed := result.agreed_pattern) and agreed is not Pattern.INDETERMINATE:
        findings = re.sub(re.escape(agreed.words), "the pattern", findings, flags=re.I)
    return [
        *_check_form(text, findings, result),
        *_check_claims(findings),
        *check_numbers(text, result),
        *check_words(findings, result),
    ]


def _check_form(text: str, findings: str, result: CineReport) -> Iterator[str]:
    if NOT_PROSE.search(text):
        yield "It is not one plain paragraph."
    if not text.endswith((".", ".”", '."')) or len(findings.split()) > MAX_WORDS:
        yield "It is cut short or too long."
    if leak := PROMPT_TEXT.search(text):
        yield f"It holds text that is no part of a report: {leak[0]!r}."
    for name, key in (("LVEF", "lv_ef_pct"), ("RVEF", "rv_ef_pct")):
        if key in result.measurements and not re.search(rf"\b{name}\b[^.;]{{0,40}}?\d", text):
            yield f"It does not quote the {name} by that name."


def _check_claims(findings: str) -> Iterator[str]:
    if claim := BEYOND_CINE.search(findings):
        yield f"It speaks of {claim[0]!r}, which the audit cannot verify from these measurements."
    for phrase in (*(pattern.words for pattern in CLASSES), NO_PATTERN):
        if phrase.casefold() in findings.casefold():
            yield f"It names a pattern that is not this result's: {phrase!r}."
