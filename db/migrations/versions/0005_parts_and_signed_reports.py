"""Corrections name their part and hold annotations, a signature holds its report, and signed reports get amendments."""

import base64
import io
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

RV, MYOCARDIUM, LV = 1, 2, 3
UNFINISHED = ("RECEIVING", "WAITING", "QUEUED", "RUNNING")
Annotation = dict[str, Any]
# A phase, a slice and a label.
Place = tuple[int, int, str]


def upgrade() -> None:
    _add_columns()
    with op.batch_alter_table("artifacts", table_kwargs={"sqlite_autoincrement": True}) as artifacts:
        artifacts.drop_constraint("uq_artifacts_sop_uid")
    for table, name in (("artifacts", "sop_uid"), ("results", "moved"), ("studies", "result_forgotten")):
        op.create_index(f"ix_{table}_{name}", table, [name])
    connection, tables = op.get_bind(), sa.MetaData()
    tables.reflect(connection)
    results = tables.tables["results"]
    connection.execute(results.update().where(~results.c.current).values(latest=False))
    _make_annotations(connection, tables.tables["corrections"])
    _rewrite_drafts(connection, tables.tables["drafts"], results)
    _give_signings_their_jobs(connection, tables)
    op.execute("ALTER TABLE corrections DROP COLUMN labels")
    op.execute("ALTER TABLE results DROP COLUMN arrivals")


def _add_columns() -> None:
    columns: list[tuple[str, str, Any, Any]] = [
        ("studies", "forgotten_version", sa.Integer, "0"),
        ("jobs", "replaces_signed", sa.Boolean, sa.false()),
        ("jobs", "signing_id", sa.Integer, None),
        ("results", "latest", sa.Boolean, sa.true()),
        ("results", "amends", sa.Integer, None),
        ("results", "news", sa.JSON, "[]"),
        ("results", "dismissed", sa.Boolean, sa.false()),
        ("results", "moved", sa.Boolean, sa.false()),
        ("corrections", "part", sa.Text, "function"),
        ("corrections", "annotations", sa.JSON, "[]"),
        ("corrections", "seg", sa.Text, None),
        ("corrections", "signing_id", sa.Integer, None),
        ("signings", "document", sa.JSON, "{}"),
        ("signings", "digest", sa.Text, ""),
        ("signings", "basis", sa.JSON, "{}"),
        ("signings", "folder", sa.Text, None),
        ("signings", "issued", sa.Boolean, sa.false()),
        ("artifacts", "content", sa.Text, ""),
    ]
    for table, name, kind, default in columns:
        op.add_column(table, sa.Column(name, kind, nullable=default is None, server_default=default))


def _annotation(part: str, digest: str, place: Place, **drawn: Any) -> Annotation:
    return {"part": part, "digest": digest, "phase": place[0], "slice": place[1], "label": place[2]} | drawn


def _make_annotations(connection: sa.Connection, corrections: sa.Table) -> None:
    """Each held everything that stood once it was made. Now each holds only what it changed."""
    rows = connection.execute(sa.select(corrections.c.id, corrections.c.voids_id).order_by(corrections.c.id)).all()
    voided = {row.voids_id for row in rows}
    # By study, and by view or "" for the stack.
    standing: dict[tuple[int, str], dict[Place, dict[str, Any]]] = defaultdict(dict)
    for row_id in (row.id for row in rows if row.id not in voided):
        row = connection.execute(corrections.select().where(corrections.c.id == row_id)).one()
        after: dict[Place, dict[str, Any]]
        labels, values = bytes(row.labels or b""), dict[str, Any]()
        if "view" in row.changes and labels:
            view = json.loads(labels)
            part, digest, key = "long_axis", view["digest"], (row.study_id, f"{view['digest']} {view['name']}")
            before = standing[key]
            after = {(each["phase"] + 1, 1, each["what"]): {"paths": [each["points"]]} for each in view["tracings"]}
            values["images"] = digest
        else:
            part, digest, key = "function", row.images, (row.study_id, "")
            # What stood on other images, or on another stack, is no part of this one's.
            is_afresh = "stack" in row.changes or any(each["of"] != digest for each in standing[key].values())
            before = {} if is_afresh else standing[key]
            after = {} if row.changes.get("contours", "") is None else dict(before)
            if labels:
                with np.load(io.BytesIO(labels)) as kept:
                    after |= {place: {"mask": mask, "of": digest} for place, mask in _masks(kept)}
                    if str(kept["drawn_by"]) == "seg":
                        values["seg"] = row.changes["contours"].partition(" (")[2].removesuffix(")") or "unnamed"
        changed = {place: drawn for place, drawn in after.items() if before.get(place) != drawn}
        changed |= {place: {} for place in before if place not in after}
        standing[key] = after
        values["annotations"] = [
            _annotation(part, digest, place, **{name: value for name, value in drawn.items() if name != "of"})
            for place, drawn in changed.items()
        ]
        connection.execute(corrections.update().where(corrections.c.id == row_id).values(part=part, **values))


def _masks(kept: Any) -> Iterator[tuple[Place, dict[str, Any]]]:
    for phase, volume in zip(kept["phases"].tolist(), kept["labels"], strict=True):
        for index, image in enumerate(volume):
            wall = (image >= MYOCARDIUM) & (image == MYOCARDIUM).any()
            for label, region in (("endo", image == LV), ("epi", wall), ("rv", image == RV)):
                bits = base64.b64encode(zlib.compress(np.packbits(region).tobytes())).decode()
                yield (phase + 1, index + 1, label), {"rows": image.shape[0], "columns": image.shape[1], "bits": bits}


def _rewrite_drafts(connection: sa.Connection, drafts: sa.Table, results: sa.Table) -> None:
    for row in connection.execute(sa.select(drafts.c.id, drafts.c.content, results.c.images).join(results)).all():
        try:
            changes = dict(row.content["changes"])
            # The digest of another stack was not recorded, and "" stands for whichever is in use.
            digest = "" if "stack" in changes else row.images
            drawn = [
                _annotation(
                    *("function", digest, (each["phase"], each["slice"], each["border"])),
                    paths=None if each["outlines"] == "automatic" else each["outlines"],
                )
                for each in changes.pop("drawn", ())
            ]
            traced = [
                _annotation(
                    *("long_axis", each["view"], (each["phase"], 1, each["what"])),
                    paths=[each["points"]] if each["points"] else None,
                )
                for each in changes.pop("traced", ())
            ]
        except (KeyError, TypeError, ValueError):
            # The API lets a program keep anything as a draft.
            continue
        changes |= {"annotations": drawn + traced} if drawn or traced else {}
        connection.execute(
            drafts.update().where(drafts.c.id == row.id).values(content=row.content | {"changes": changes})
        )


def _give_signings_their_jobs(connection: sa.Connection, tables: sa.MetaData) -> None:
    """A signature that was on its way gets a job of its own. One whose job was cancelled, or failed, stays void."""
    signings, results, jobs, events, drafts = (
        tables.tables[name] for name in ("signings", "results", "jobs", "events", "drafts")
    )
    waiting = signings.select().join(results).where(results.c.current).order_by(signings.c.id)
    for signing in {each.result_id: each for each in connection.execute(waiting)}.values():
        own = sa.select(jobs).join(events).where(jobs.c.study_id == signing.study_id, jobs.c.result_id.is_(None))
        own = own.where(jobs.c.state.in_(UNFINISHED), events.c.text.startswith("Signed by "), events.c.at >= signing.at)
        if (job := connection.execute(own).first()) is None:
            continue
        copy = {name: value for name, value in job._mapping.items() if name != "id"}
        copy |= {"signing_id": signing.id, "state": "QUEUED", "send": True, "due_at": signing.at}
        new_id = connection.execute(jobs.insert().returning(jobs.c.id), copy).scalar_one()
        connection.execute(drafts.update().where(drafts.c.job_id == job.id).values(job_id=new_id))
