"""`cinenode analyze` from a cold start, in turn with the last release. It needs CINENODE_DATA and the git history."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import hardware
from tests.support import needs, released
from tests.support.processes import CINENODE

RELEASE, RUNS, COHORT = "77004fe", 5, 20


def seconds(code, inputs, scratch):
    shutil.rmtree(out := scratch / "out", ignore_errors=True)
    environment = os.environ | {"PYTHONPATH": str(code), "HOME": str(scratch), "PYTHONDONTWRITEBYTECODE": ""}
    started = time.perf_counter()
    command = [*CINENODE, "analyze", *inputs, "--out", out]
    subprocess.run(command, check=True, capture_output=True, cwd=code, env=environment)
    return time.perf_counter() - started


def main():
    work = {
        "A GE study": [needs.data("dicom", "ge-SCD0000301")],
        "A Siemens study": [needs.data("dicom", "siemens-bivme")],
        f"{COHORT} ACDC patients": sorted(needs.data("acdc", "testing").iterdir())[:COHORT],
        f"{COHORT} angiograms": sorted(needs.data("arcade", "stenosis", "val").rglob("*.jpg"))[:COHORT],
    }
    print(f"{hardware()}\nMedians of {RUNS} pairs of runs: now, {RELEASE}, and their ratio with its range")
    with TemporaryDirectory() as name:
        scratch = Path(name)
        versions = Path(__file__).parents[1], released.unpack(RELEASE, scratch / "released")
        for what, inputs in work.items():
            # The first run compiles the networks.
            for code in versions:
                seconds(code, inputs[:2], scratch)
            now, then = zip(*([seconds(code, inputs, scratch) for code in versions] for _ in range(RUNS)), strict=True)
            ratios = [old / new for new, old in zip(now, then, strict=True)]
            print(
                f"{statistics.median(now):5.1f} s {statistics.median(then):5.1f} s  {statistics.median(ratios):.2f} "
                f"({min(ratios):.2f} to {max(ratios):.2f})  {what}",
                flush=True,
            )


if __name__ == "__main__":
    main()
