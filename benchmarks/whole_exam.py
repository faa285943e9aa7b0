"""A whole exam against its cine alone, from the last image to the SR, with no head start."""

import statistics
import tempfile
import time
from pathlib import Path

from pydicom.uid import ComprehensiveSRStorage as SR
from pydicom.uid import EncapsulatedPDFStorage as PDF

from benchmarks.common import hardware, memory_mb
from benchmarks.exams import whole_exam
from tests.support import studies
from tests.support.archive import Archive
from tests.support.orthanc import storescu
from tests.support.running_node import RunningNode

RUNS = 3
# So short that the analysis has no quiet time to hide in.
QUIET_S = 0.05
KINDS = ["images", "seg", "maps", "sr", "pages", "loop", "pdf"]


def main():
    cine, further, unmeasured = whole_exam()
    exams = {"The cine alone": cine, "The whole exam": [*cine, *further, *unmeasured]}
    seconds, arrivals, stages = {name: [] for name in exams}, {}, {}
    with tempfile.TemporaryDirectory() as folder, Archive() as archive:
        archive.behaviour = lambda event: arrivals.update({event.request.AffectedSOPClassUID: time.monotonic()}) or 0
        sections = {"destinations": [archive.destination(kinds=KINDS)], "listener": {"quiet_seconds": QUIET_S}}
        with RunningNode(Path(folder), shipped=True, **sections) as node:
            for number, (name, source) in enumerate([*exams.items()] * (RUNS + 1)):
                study = studies.changed(source, StudyInstanceUID=f"2.25.{number + 1}")
                studies.save(study, files := Path(folder, str(number)))
                storescu(node.port, files).check_returncode()
                acknowledged = time.monotonic()
                while arrivals.get(PDF, 0) < acknowledged:
                    time.sleep(0.2)
                seconds[name].append(arrivals[SR] - acknowledged)
                job = node.deliver(study)
                stages[name] = {event.text.split(":")[0]: event.seconds for event in job.events if event.seconds}
            assert {"flow", "scar", "maps"} <= {each["part"] for each in job.result.document["sections"]}
            peak = max(memory_mb(worker, "VmHWM") for worker in node.workers())
    print(f"{hardware()}\nMedians of {RUNS} runs after one that warms the node, and the stages of the last")
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    for name, taken in medians.items():
        print(f"{taken:6.2f} s  {name}, {len(exams[name])} images: {taken / medians['The cine alone']:.2f} times")
        for stage, part in stages[name].items():
            print(f"  {part:6.2f} s  {stage}")
    print(f"The worker's peak: {peak} MB")


if __name__ == "__main__":
    main()
