"""A toy part that keeps cases and adapts, and that goes on until the test lets it finish."""

import json
import os
import shutil
import time

from node.exams.exam import SOURCE_FILE
from pipeline.report.model import Software
from tests.support.still_dashboard import one_image
from tests.support.toy_exam import Brightness

# A file in the data folder.
FINISH = "finish"
VERDICT = "It agrees <b>better</b>."


class Teachable(Brightness):
    case_files = (SOURCE_FILE,)

    def present(self, findings, report):
        return super().present(findings, report).model_copy(update={"software": Software(bundle="toy")})

    def export_case(self, case, out, patient):
        shutil.copytree(case, out)

    def adapt(self, cases, out, name, budget_s, report, say, labels):
        (out / "bundle").mkdir(parents=True)
        (out / "bundle" / "manifest.json").write_text(json.dumps({"accuracy": {"Verdict": VERDICT}}))
        (out / "report.html").write_text(" ".join(sorted(each.name for each in (cases / "training").iterdir())))
        say(f"Process {os.getpid()}")
        while not any((folder / FINISH).exists() for folder in cases.parents):
            time.sleep(0.01)
        return f"{name}-1"


def sign_studies(node, count, **header):
    """Gives their jobs. Each is of a new patient, unless the header names one."""
    jobs = []
    for _ in range(count):
        node.sign(node.take(one_image(**{"PatientID": os.urandom(4).hex()} | header)))
        jobs.append(node.settle())
    return jobs
