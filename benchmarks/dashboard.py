"""How long the dashboard's pages take with 100,000 jobs."""

import tempfile
from datetime import timedelta
from pathlib import Path

import httpx
from sqlalchemy import insert

from benchmarks.common import hardware, median_seconds
from db import accounts
from db.models import Artifact, Delivery, DeliveryState, Job, JobState, ResultVersion, Role, Study, now
from tests.support.running_node import RunningNode

JOBS = 100_000
OBJECTS_PER_JOB = 3
PATHS = (
    "/",
    "/?q=acc77777",
    "/?q=nobody",
    "/?show=attention",
    "/?show=review&before=500",
    "/read",
    "/read?q=acc77777",
    "/api/read/next",
    "/jobs/5",
    "/status",
    "/metrics",
    "/api/jobs",
    "/api/jobs?q=acc77777",
    "/api/jobs/5",
    "/api/status",
)


def fill(connection):
    ids, today = range(1, JOBS + 1), now()

    def add(table, rows):
        connection.execute(insert(table), list(rows))

    def at(number):
        return today - timedelta(minutes=15 * (JOBS - number))

    def person(number):
        return {
            "patient_name": f"SYNTHETIC^{number}",
            "patient_id": f"P{number}",
            "accession_number": f"ACC{number}",
            "study_date": at(number).date(),
        }

    origin = {"calling_ae": "PACS", "scanner": "Synthetic", "images_kept": False}
    add(
        Study,
        (
            {
                "id": n,
                "uid": f"2.25.{n}",
                "search_text": f"synthetic {n} p{n} acc{n}",
                "last_image_at": at(n),
                **origin,
                **person(n),
            }
            for n in ids
        ),
    )
    result = {
        "pipeline": "cine",
        "version": 1,
        "key": "",
        # None is signed, and none has lost its files, which is the worst case for the worklist.
        "folder": "kept",
        "document": {"status": "ok", "reasons": [], "measurements": {}, "software": {}, "padding": "x" * 5000},
    }
    add(
        ResultVersion,
        ({"id": n, "study_id": n, "status": "ok" if n % 8 else "review", **result, **person(n)} for n in ids),
    )
    job = {"pipeline": "cine", "state": JobState.DONE, "reason": "Measured.", "seconds_to_result": 20}
    add(
        Job,
        (
            {"study_id": n, "result_id": n, "due_at": at(n), "created_at": at(n), "finished_at": at(n), **job}
            for n in ids
        ),
    )
    objects = range(JOBS * OBJECTS_PER_JOB)
    artifact = {"kind": "sr", "variant": "", "name": "sr", "sop_class": "1", "series_uid": "1"}
    add(
        Artifact, ({"id": n + 1, "result_id": n // OBJECTS_PER_JOB + 1, "sop_uid": str(n), **artifact} for n in objects)
    )
    add(Delivery, ({"artifact_id": n + 1, "destination": "PACS", "state": DeliveryState.SENT} for n in objects))


def main():
    with tempfile.TemporaryDirectory() as folder, RunningNode(Path(folder)) as node:
        with node.database.write() as session:
            fill(session.connection())
            accounts.add_account(session, "bench", Role.VIEWER, "")
            token = accounts.start_login(session, accounts.find_account(session, "bench").id)
        print(f"{hardware()}\n{JOBS:,} jobs in SQLite, median of 5 requests")
        with httpx.Client(
            base_url=node.url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60
        ) as client:
            for path in PATHS:
                print(
                    f"{1000 * median_seconds(lambda path=path: client.get(path).raise_for_status(), 5):6.0f} ms  {path}"
                )


if __name__ == "__main__":
    main()
