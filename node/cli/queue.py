"""jobs, retry and pull."""

import json
import time
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from node.cli.common import change, operator
from node.console import DEFAULT_CONFIG, ConfigFile, progress_bar, read_settings, say, show_table
from pipeline.errors import UserError

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from config.settings import Settings
    from db.models import Job
    from db.stoppages import Stoppage

DAY = {"formats": ["%Y-%m-%d", "%Y%m%d"], "metavar": "YYYY-MM-DD"}
MAX_ID = 2**31 - 1


def jobs(
    job_id: Annotated[
        int | None, typer.Argument(min=1, max=MAX_ID, help="Show this job's timeline, series and deliveries.")
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    search: Annotated[str, typer.Option(help="Part of a name, a patient ID or an accession number.")] = "",
    show: Annotated[str, typer.Option(help="A state, a QC verdict, 'wrong' or 'attention'.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = 30,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Show the queue, newest first."""
    from db import job_view, overview, stoppages

    settings, shown = read_settings(config), list[int]()
    labels = [destination.label for destination in settings.destinations]
    with change(settings, "saw a job" if job_id else "saw the queue", job_id, job_ids=shown) as session:
        if job_id:
            details = job_view.describe(session, job := _job(session, job_id))
            stopped = stoppages.find(session, labels, job.result_id) if job.result_id else []
        else:
            rows = overview.list_jobs(session, overview.Search(search, show=show, limit=limit))
            shown += [row["id"] for row in rows]
            stopped = stoppages.find(session, labels) if rows else []
    if as_json:
        print(json.dumps(details if job_id else rows, default=str, indent=2))
        return
    for stoppage in [*_lack_of_room(settings), *stopped]:
        say(stoppage.text)
    if job_id:
        say(f"Job {job_id} is {details['state']}. {details['reason']}")
        if (result := details["result"]) and result["marked_wrong_by"]:
            say(f"{result['marked_wrong_by']} marked its result as wrong.")
        if result and result["outdated"]:
            say(result["outdated"])
        show_table(
            ["When", "What", "Seconds"],
            ([_local(e["at"]), e["text"], e["seconds"] and f"{e['seconds']:.2f}"] for e in details["timeline"]),
        )
        show_table(
            ["Series", "Description", "Images", "Use"],
            ([s["number"], s["description"], s["images"], s["reason"] or "Used."] for s in details["series"]),
        )
        columns = ("destination", "kind", "objects", "state", "attempts", "message")
        show_table(
            [column.capitalize() for column in columns],
            ([row[column] for column in columns] for row in details["deliveries"]),
        )
    elif not rows:
        say("No job matches." if search or show else "No study has arrived yet.")
    else:
        show_table(
            ["Job", "Received", "Patient ID", "Accession", "State", "QC", "Delivery", "Reason"],
            (
                [
                    *(
                        row["id"],
                        _local(row["created_at"]),
                        row["patient_id"],
                        row["accession_number"],
                        row["state"],
                        row["verdict"],
                    ),
                    *(row["delivery"] and _progress(row["delivery"]), row["reason"]),
                ]
                for row in rows
            ),
        )


def _lack_of_room(settings: "Settings") -> "list[Stoppage]":
    from db.stoppages import of_health
    from node.storage import Disk

    return of_health({"disk": Disk(settings).has_room_for_images()})


def _progress(delivery: dict[str, Any]) -> str:
    return f"{'paused' if delivery['paused'] else delivery['state']} {delivery['sent']}/{delivery['total']}"


def retry(
    job_ids: Annotated[
        list[int] | None,
        typer.Argument(min=1, max=MAX_ID, help="A job with a result is sent again; any other runs again."),
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    failed: Annotated[bool, typer.Option("--failed", help="Every failed job and every failed delivery.")] = False,
    analyse: Annotated[bool, typer.Option("--analyse", help="Make a new result, as after a change of bundle.")] = False,
) -> None:
    """Run a job again, or send its results again."""
    from db import jobs as job_states
    from db import outbox, overview
    from db.models import JobState
    from node.reading import actions

    if not job_ids and not failed:
        raise UserError("Name the jobs to retry, or give --failed. `cinenode jobs` lists them.")
    settings, job_ids = read_settings(config), list(job_ids or [])
    if failed:
        with change(settings, "retry", detail="everything that failed") as session:
            job_ids += session.scalars(overview.unresolved_failures())
            count = outbox.retry_failed(session, [destination.label for destination in settings.destinations])
        say(f"{count} undelivered objects will be sent again.")
    for job_id in dict.fromkeys(job_ids):
        with change(settings, "retry", job_id) as session:
            job = _job(session, job_id)
            if job.state is JobState.DONE and job.result and not (analyse or job.result.outdated):
                outcome = f"{actions.resend(session, settings, job, operator())} objects will be sent."
            elif job.state in (JobState.RECEIVING, JobState.WAITING):
                job_states.close_now(session, job, operator())
                outcome = "it will run now."
            else:
                outcome = (
                    f"it will run again as job {job_states.run_again(session, job, operator(), renew=analyse).id}."
                )
        say(f"Job {job_id}: {outcome}")


def pull(
    config: ConfigFile = DEFAULT_CONFIG,
    first_day: Annotated[datetime | None, typer.Option("--from", **DAY, help="The first study date.")] = None,
    last_day: Annotated[
        datetime | None, typer.Option("--to", **DAY, help="The last study date; today if left out.")
    ] = None,
    accessions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A file with one accession number on each line.")
    ] = None,
    send: Annotated[bool, typer.Option("--send", help="Send the results to the destinations too.")] = False,
    wait: Annotated[bool, typer.Option(help="Stay, and show the node's progress.")] = True,
) -> None:
    """Find studies in the PACS, and have the node fetch them. With no search, show the progress of earlier ones."""
    from node.network import PeerError
    from node.receiving.pull import accession_queries, days, find_studies, queue_pulls

    settings = read_settings(config)
    if settings.pacs is None:
        raise UserError(f"{config} needs a [pacs] section that says where to look.")
    if (accessions and (first_day or last_day)) or (last_day and not first_day):
        raise UserError("Give either --from, with or without --to, or --accessions.")
    queries = accession_queries(accessions) if accessions else []
    if first_day:
        queries = list(days(first_day.date(), (last_day or datetime.now().astimezone()).date()))
        if not queries:
            raise UserError("--from is later than the last day.")
    pull_ids = None
    if queries:
        found = []
        try:
            for keys, study_uids in find_studies(settings.listener.ae_title, settings.pacs, queries):
                found += study_uids
                if accessions and not study_uids:
                    say(f"No MR study has the accession number {keys['AccessionNumber']}.")
        except PeerError as error:
            raise UserError(str(error)) from error
        with change(settings, "pull", detail=f"{len(found)} studies") as session:
            pull_ids = set(queue_pulls(session, found, send))
        say(f"Found {len(pull_ids)} studies. Their results {'will' if send else 'will not'} be sent.")
    _follow(settings, pull_ids, wait)


def _follow(settings: "Settings", pull_ids: set[int] | None, wait: bool) -> None:
    from sqlalchemy import select

    from db.models import Pull, PullState
    from node.storage import DataFolder, open_database

    database, reported = open_database(settings), None
    with progress_bar() as progress:
        task = progress.add_task("Fetching")
        while True:
            with database.read() as session:
                pulls = [each for each in session.scalars(select(Pull)) if pull_ids is None or each.id in pull_ids]
            states = Counter(each.state for each in pulls)
            left = len(pulls) - states[PullState.DONE] - states[PullState.FAILED]
            progress.update(task, total=len(pulls), completed=len(pulls) - left)
            if left != reported:
                say(f"{states[PullState.DONE]} fetched, {states[PullState.FAILED]} failed, {left} to go.")
                reported = left
            if not left or not wait:
                break
            if not DataFolder(settings.data_dir).in_use():
                say("No node is running. It will fetch the rest once `cinenode serve` starts.")
                break
            time.sleep(1)
    if errors := Counter(each.error for each in pulls if each.state is PullState.FAILED):
        raise UserError(
            " ".join(f"{count} failed: {error}" for error, count in errors.items())
            + " Run the same command to try them again."
        )


def _job(session: "Session", job_id: int) -> "Job":
    from db.models import Job

    if (job := session.get(Job, job_id)) is None:
        raise UserError(f"There is no job {job_id}.")
    return job


def _local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"
