"""What is shown is what is signed, and a signed report stands until a person replaces it."""

import numpy as np
import pytest
from pydicom import uid

from db import jobs, overview
from db.models import Job
from db.terms import NotAllowed
from dicom_io.write.cine.stored import StoredCine
from dicom_io.write.writer import new_uid
from node.exams.long_axis import drawing
from node.jobs.faults import WorkerFault
from node.reading import actions
from pipeline.imaging.contours import Phase, Structure
from tests.support import forms, studies
from tests.support.dicom_checks import texts
from tests.support.reading_node import ReadingNode, back_up, brighter, says_what_was_shown, tiny_exam
from tests.support.segs import seg_of, sent, without
from tests.support.studies import changed, flat

pytestmark = pytest.mark.slow


@pytest.fixture
def node(tmp_path):
    node = ReadingNode(tmp_path)
    yield node
    node.database.engine.dispose()


def labels(node, result):
    return StoredCine.load(node.data.results / result.folder).views.labels


def middle_slice(node, job):
    return int(np.median(np.flatnonzero((labels(node, job.result)[Phase.ES] == Structure.RV).any(axis=(1, 2))))) + 1


def taking_out(node, job, *borders):
    place = {"phase": job.result.document["stack"]["es_phase"], "slice": middle_slice(node, job)}
    return {"drawn": [place | {"border": border, "outlines": []} for border in borders]}


def assert_stands(node, study, shown):
    """The one verified SR says what was shown, and nothing has gone since. Gives what its amendment says is new."""
    (report,) = node.verified()
    assert says_what_was_shown(report, shown, node.exams["cine"].catalogue)
    assert node.pacs.having("SR")[-1] is report
    signed, latest = node.current(study), node.version(study).result
    assert (signed.signed_by, latest.signed_by, latest.amends) == ("ann", None, signed.version)
    assert node.worklist()[0]["news"] == latest.news
    return " ".join(latest.news)


def test_a_stack_that_comes_with_other_pixels_after_a_tracing_is_signed_makes_a_draft_amendment(node):
    stack, *views = tiny_exam()
    first = node.take(stack + flat(views))
    view = node.preview(first)["sheet"]["views"][-1]
    es = view["measured_phases"][1]
    tracing = {"view": view["digest"], "what": "lv", "phase": es, "points": view["automatic"][es - 2]}
    shown = node.sign_as_shown(first, traced=[tracing])
    node.take(changed(stack, PixelSpacing=[1.7, 1.7]))
    news = assert_stands(node, stack, shown)
    assert news.startswith("The images have changed.")
    assert f"LVEDV was {shown['measurements']['lv_edv_ml']} mL, and is now" in news

    amendment = node.version(stack)
    shown = node.sign_as_shown(amendment, "bob")
    node.settle()
    assert says_what_was_shown(node.verified()[-1], shown, node.exams["cine"].catalogue)
    assert "Version 4, which replaces version 2." in texts(node.verified()[-1])
    assert node.worklist() == []


@pytest.mark.parametrize("moment", ["before the click", "after the click", "during its analysis"])
def test_a_weight_that_the_pacs_changes_while_a_contour_is_signed_makes_a_draft_amendment(moment, node):
    first = node.take(stack := tiny_exam()[0])
    edit, heavier = taking_out(node, first, "rv"), changed(stack, PatientWeight=140)
    shown = node.preview(first, "ann", **edit)

    def sign():
        node.sign(first, "ann", "Dilated.", shown["digest"], **edit)

    if moment == "after the click":
        sign()
    node.receive(heavier)
    if moment == "before the click":
        sign()
    if moment == "during its analysis":
        node.workers.meanwhile["examine"] = lambda: (sign(), node.issue_signed())
    node.settle()
    assert "weight has changed" in assert_stands(node, stack, shown["report"])
    assert node.version(stack).result.changes == node.current(stack).changes != {}


@pytest.mark.parametrize("prior_comes", ["before", "after"])
def test_a_prior_that_the_reader_never_saw_is_only_in_a_draft_amendment(prior_comes, node):
    later, earlier = (
        studies.past_the_base(tiny_exam(PatientID="TWICE", StudyDate=day)[0]) for day in ("20210101", "20200101")
    )
    first = node.take(later)
    if prior_comes == "before":
        node.take(earlier)
    shown = node.sign_as_shown(first, conclusion="No prior study.", weight_kg=80)
    node.settle()
    if prior_comes == "after":
        node.take(earlier)
        del node.pacs.objects[-1]
    assert shown["comparison"] is None
    assert assert_stands(node, later, shown) == "It is now compared with the study of 01 January 2020."
    assert "January 2020" in node.preview(node.version(later))["earlier_study"]


def test_the_reason_that_a_repeated_stack_brings_is_not_cleared_by_an_earlier_signature(node):
    shown = node.sign_as_shown(node.take(stack := tiny_exam()[0]))
    node.settle()
    node.take(brighter(forms.later(stack)))
    assert "several short-axis stacks" in assert_stands(node, stack, shown)

    node.act(actions.dismiss, node.version(stack))
    node.take(changed(stack, InstitutionName="Nothing that shows"))
    assert (node.worklist(), len(node.results()), len(node.pacs.having("SR"))) == ([], 3, 2)
    with pytest.raises(NotAllowed, match="goes nowhere"):
        node.act(lambda session, job, who: actions.resend(session, node.settings, job, who), node.version(stack))


def test_nothing_is_signed_in_the_name_of_another_preview(node):
    first = node.take(tiny_exam()[0])
    seen = node.preview(first)["digest"]
    for unseen in ({"weight_kg": 40}, taking_out(node, first, "endo", "epi")):
        with pytest.raises(NotAllowed, match="not the one that this page showed"):
            node.sign(first, seen=seen, **unseen)
    node.reissue(first, "bob", weight_kg=90)
    node.act(actions.cancel, node.last_job())
    with pytest.raises(NotAllowed, match="not the one that this page showed"):
        node.sign(first, seen=seen)
    with pytest.raises(NotAllowed, match="waits for a correction"):
        node.sign(first)
    assert [path.name for path in node.data.results.iterdir()] == [first.result.folder]


def test_a_signature_whose_job_is_cancelled_is_void(node):
    first = node.take(stack := tiny_exam()[0])
    node.sign_as_shown(first, **taking_out(node, first, "rv"))
    node.act(actions.cancel, cancelled := node.last_job())
    node.take(stack)
    node.act(jobs.run_again, cancelled)
    last = node.take(changed(stack, PatientName="New^Name"))
    assert (node.verified(), last.result.signed_by, last.result.changes) == ([], None, {})
    node.retention.run()
    assert {path.name for path in node.data.results.iterdir()} == {each.folder for each in node.results()}


def test_a_signature_outlasts_a_restart_and_a_job_that_fails_and_is_tried_again(tmp_path):
    node = ReadingNode(tmp_path, analysis={"attempts": 1})
    first = node.take(tiny_exam()[0])
    shown = node.sign_as_shown(first, **taking_out(node, first, "rv"))
    node.catch_up()

    def fail():
        raise WorkerFault("The worker crashed.")

    node.workers.meanwhile["render_measurements"] = fail
    failed = node.settle()
    assert failed.state == "failed"
    node.retention.run()
    node.act(jobs.run_again, failed)
    node.settle()
    (report,) = node.verified()
    assert says_what_was_shown(report, shown, node.exams["cine"].catalogue)


def test_a_seg_counts_once_however_the_pacs_sends_it_again(node):
    node.take(stack := tiny_exam()[0])
    ours, images = sent(node.pacs, Phase.ES)
    index = int(np.flatnonzero((ours == Structure.RV).any(axis=(1, 2)))[0])
    edited = node.take([seg := seg_of(without(ours, index, Structure.RV), images)])
    node.sign_as_shown(edited, from_automatic=True)
    signed = node.settle()
    assert signed.result.changes == {}

    (implicit,) = changed([seg], SOPInstanceUID=new_uid())
    implicit.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    # Our own come back too, from every version that shares these images.
    node.take([*changed([seg], PatientName="Mended^Name"), implicit, *node.pacs.having("SEG")])
    assert node.version(stack).result.id == signed.result.id

    assert "count once" in node.view(signed)["timeline"][-1]["text"]

    again = node.take([seg_of(without(ours, index + 1, Structure.RV), images)])
    assert (again.result.amends, node.current(stack).id) == (signed.result.version, signed.result.id)


def test_structures_that_a_stale_seg_does_not_hold_stay(node):
    first = node.take(tiny_exam()[0])
    (ours, images), index = sent(node.pacs, Phase.ES), middle_slice(node, first) - 1
    node.send(first, **taking_out(node, first, "rv"))
    node.settle()
    smaller = ours.copy()
    rows = np.flatnonzero((ours[index] == Structure.LV).any(axis=1))[:2]
    smaller[index, rows] = np.where(ours[index, rows] == Structure.LV, Structure.MYOCARDIUM, ours[index, rows])
    last = node.take([seg_of(smaller, images, {2: "LV myocardium", 3: "LV cavity"})])
    assert np.array_equal(sent(node.pacs, Phase.ES)[0], without(smaller, index, Structure.RV))
    by_reader, by_seg = last.result.document["corrections"]
    assert ("the RV" in by_reader, "the LV endocardium" in by_seg, "RV" in by_seg) == (True, True, False)


def test_after_a_bundle_switch_another_es_leaves_ed_as_it_was(node):
    first = node.take(tiny_exam()[0])
    old, es = first.result.bundle, first.result.document["stack"]["es_phase"]
    node.switch_bundle()
    node.sign_as_shown(first, es_phase=es + 1)
    signed = node.settle()
    assert np.array_equal(labels(node, signed.result)[Phase.ED], labels(node, first.result)[Phase.ED])
    of_ed, of_es = signed.result.document["stack"]["bundles"]
    assert (of_ed, of_es[:5]) == (old, "other")
    assert f"ED was contoured by the bundle {old}, and ES by {of_es}." in texts(node.verified()[-1])
    assert (
        of_es
        in node.pacs.having("SEG")[-1]
        .SegmentSequence[0]
        .SegmentationAlgorithmIdentificationSequence[0]
        .AlgorithmVersion
    )
    (row,) = node.agreement()
    assert (row["bundle"], row["bias"]["lv_edv_ml"], row["bias"]["lv_esv_ml"] != 0) == (old, 0, True)

    node.sign_as_shown(signed, es_phase=None)
    assert node.settle().result.contours == first.result.contours


def analyse_again(node, stack, views):
    node.act(lambda session, job, who: jobs.run_again(session, job, who, renew=True), node.last_job())


def mend_the_accession_number_after_the_files_have_gone(node, stack, views):
    node.remove_images()
    node.remove_results()
    node.receive(changed(stack, AccessionNumber="MENDED"))


def send_the_views(node, stack, views):
    node.receive(flat(views))


@pytest.mark.parametrize("event", [analyse_again, mend_the_accession_number_after_the_files_have_gone, send_the_views])
def test_after_a_bundle_switch_the_signature_and_its_case_both_stand(event, node):
    stack, *views = tiny_exam()
    first = node.take(stack)
    shown = node.sign_as_shown(first, **taking_out(node, first, "rv"))
    signed = labels(node, node.settle().result)
    node.switch_bundle()
    event(node, stack, views)
    node.settle()
    node.retention.run()
    current, latest = node.current(stack), node.version(stack).result
    assert all(says_what_was_shown(each, shown, node.exams["cine"].catalogue) for each in node.verified())
    assert node.pacs.having("SR")[-1] is node.verified()[-1]
    assert node.verified()[-1].AccessionNumber == current.accession_number == latest.accession_number
    assert (current.signed_by, latest.amends, bool(latest.news)) == ("ann", current.version, True)
    assert np.array_equal(StoredCine.load(node.data.case(current.id)).views.labels, signed)
    assert [row["signed"] for row in node.agreement()] == [1]


def test_a_respelt_name_reissues_the_signed_content_and_a_mended_sex_does_not(node):
    shown = node.sign_as_shown(node.take(stack := tiny_exam()[0]), conclusion="Ann's words.")
    node.settle()
    node.switch_bundle()
    node.take(stack := changed(stack, PatientName="Respelt^Name", SOPInstanceUID=lambda _: new_uid()))
    before, after = node.verified()
    assert (after.PatientName, node.worklist()) == ("Respelt^Name", [])
    assert says_what_was_shown(after, shown, node.exams["cine"].catalogue)
    assert (after.VerifyingObserverSequence, "Ann's words." in texts(after)) == (before.VerifyingObserverSequence, True)

    node.take(changed(stack, PatientSex="F" if stack[0].PatientSex == "M" else "M"))
    assert (len(node.verified()), node.worklist()[0]["news"][0]) == (2, "The PACS has corrected the sex.")


def test_a_mend_on_a_phase_that_has_stopped_being_es_is_warned_of_and_not_claimed(node):
    first = node.take(tiny_exam()[0])
    es = first.result.document["stack"]["es_phase"]
    assert "redrew the RV" in node.sign_as_shown(first, **taking_out(node, first, "rv"))["corrections"][0]
    signed = node.settle()
    (caution,) = node.preview(signed, es_phase=es + 1)["cautions"]
    assert caution["text"] == f"What ann drew on phase {es} does not count, because that phase is neither ED nor ES."
    shown = node.sign_as_shown(signed, es_phase=es + 1)
    assert (shown["corrections"], shown["edited"]) == ([f"Reissued by ann, who set ES to phase {es + 1}."], [])
    node.settle()
    assert "redrew" not in " ".join(texts(node.verified()[-1]))
    assert node.preview(node.last_job(), es_phase=None)["report"]["edited"] != []


def wanting_attention(node):
    with node.database.read() as session:
        return [row["id"] for row in overview.list_jobs(session, overview.Search(show="attention"))]


def test_a_restored_database_gets_its_marks_and_version_numbers_back(node):
    marked, signed = node.take(tiny_exam()[0]), node.take(study := tiny_exam()[0])
    restore = back_up(node)
    node.mark(marked, "bob")
    node.reissue(signed, weight_kg=90)
    node.sign_as_shown(node.settle())
    node.settle()
    unknown = node.take(tiny_exam()[0])
    node.remove_images()
    restore()
    assert node.view(marked)["result"]["marked_wrong_by"] == "bob"
    assert "version 3, signed by ann" in " ".join(each["text"] for each in node.view(signed)["timeline"])
    with node.database.read() as session:
        wanting = {session.get(Job, job_id).study.uid for job_id in wanting_attention(node)}
    assert wanting == {signed.study.uid, unknown.study.uid}

    node.sign_as_shown(signed)
    node.settle()
    assert "Version 4, which replaces version 3." in texts(node.verified()[-1])
    assert (node.current(study).version, len(wanting_attention(node))) == (4, 1)
    node.catch_up()
    assert len(node.view(marked)["marks"]) == 1


def test_a_signature_is_issued_while_other_studies_wait_and_one_is_being_analysed(node):
    first = node.take(tiny_exam()[0])
    for _ in range(2):
        node.receive(studies.phantom(count=3))
    node.sign_as_shown(first)
    node.issue_signed()
    node.deliver()
    with node.database.read() as session:
        assert (len(node.verified()), overview.job_counts(session)["receiving"]) == (1, 2)


def test_an_exam_that_arrives_in_pieces_is_analysed_once_and_no_object_goes_twice(node, monkeypatch):
    stack, two, four = tiny_exam()
    node.take(stack)
    shared = [each for each in node.pacs.objects if each.Modality != "SR"]
    monkeypatch.setattr(node.exams["cine"].first, "run_networks", None)
    node.take(two)
    drawn, draw = [], drawing.segment_view
    monkeypatch.setattr(drawing, "segment_view", lambda *asked: drawn.append(asked[1]) or draw(*asked))
    last = node.take(four)
    node.sign_as_shown(last)
    last = node.settle()
    assert (drawn, node.pacs.objects[len(shared) :]) == (["4ch"], node.pacs.having("SR"))

    node.sign_as_shown(last, **taking_out(node, last, "rv"))
    last = node.settle()
    seg, report = node.pacs.objects[len(shared) + 4 :]
    evidence = report.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence
    referred = {each.ReferencedSOPInstanceUID for series in evidence for each in series.ReferencedSOPSequence}
    assert referred == {each.SOPInstanceUID for each in (*shared[:-1], seg)}

    count = node.act(lambda session, job, who: actions.resend(session, node.settings, job, who), last)
    node.deliver()
    assert {each.SOPInstanceUID for each in node.pacs.objects[-count:]} == {*referred, report.SOPInstanceUID}
