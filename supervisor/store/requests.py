"""Queries for the requests that jobs make of a person."""

import json
import sqlite3
from dataclasses import replace

from ..protocol.text import count, headline
from ..protocol.types import Json, no_such_request, settled_by
from ..protocol.views import RequestDetail, RequestView
from .reader import LATEST, Reader

_SELECT = """SELECT id, job, title, owner, kind, about, stage, text, why, options, requests.step, at, state, author,
    answer, scope, answered_step FROM requests JOIN jobs USING (job) WHERE NOT inherited AND """


def pending(reader: Reader) -> list[RequestView]:
    return [_view(row) for row in reader.db.execute(f"{_SELECT} state = 'pending' ORDER BY id")]


def one(reader: Reader, request: int) -> RequestView:
    row = reader.db.execute(f"{_SELECT} id = ?", (max(0, min(request, LATEST)),)).fetchone()
    if row is None:
        raise no_such_request(request)
    return _view(row)


def of_job(reader: Reader, job: int, at: int) -> list[RequestView]:
    rows = reader.db.execute(f"{_SELECT} job = ? AND requests.step <= ? ORDER BY id", (job, at))
    return [_as_at(_view(row), at) for row in rows]


def last_id(reader: Reader) -> int:
    return reader.db.execute(
        "SELECT coalesce(max(value), 0) FROM counters WHERE name = 'request'"
    ).fetchone()[0]


def detail(reader: Reader, number: int) -> RequestDetail:
    """A request with what is done so far, and the diff on which it is, or was, decided."""
    from ..core import spec  # a listing does without it, and starts the sooner
    from . import diffs, parts
    from .change import change_at

    request = one(reader, number)
    job = request.job
    at = request.answered_step or reader.latest(job)
    change = change_at(reader, job, at)
    if request.about == "task":
        diff = spec.difference(reader.goal(job, request.step), reader.texts(job, request.step)[0]) + "\n"
    elif request.about == "landing" and (merged := merged_at(reader, job, request.step)):
        diff = diffs.render(reader, job, reader.changes(job, merged, at))
    else:
        diff = diffs.left_out_lines(change.left_out) + diffs.render(reader, job, change.files)
    planned = {} if change.files else parts.tasks_at(reader, job, at)
    tasks = [f"The part {part.key}:\n{task}" for part, task in planned.items()]
    editing = f". `outlast amend {job} --parts` edits the plan" if planned and request.about == "gate" else ""
    return RequestDetail(
        **vars(request),
        done=(*_done(reader, job, at, len(change.files)), *tasks),
        diff=diff,
        next=settled_by(number, request.about) + editing if request.state == "pending" else None,
    )


def merged_at(reader: Reader, job: int, at: int) -> int | None:
    """The step of the merge after which a queued job's landing bounced."""
    entry = json.loads(reader.standing(job, at))["queued"]
    return entry["merged_at"] if entry else None


def _done(reader: Reader, job: int, at: int, files: int) -> list[str]:
    from . import effects

    state, live = reader.state(job, at), reader.lineage(job, at)
    ended = "step IN (SELECT last_step FROM attempts WHERE job = ? AND outcome IN ('passed', 'failed'))"
    lines = [step.title for step in reader.find(job, live, ended, [job], most=8)]
    lines += [f"[{status}] {text}" for text, status in state.todo]
    lines += [f"{note.kind}: {headline(note.text)}" for note in reader.notes(job, at)[-8:]]
    lines += [entry.describe(job) for entry in effects.active_effects(reader, job)]
    lines.append(f"{count(files, 'file')} changed; checks: {state.checks}")
    if state.plan_step:
        lines.append(f"The plan:\n{reader.texts(job, state.plan_step)[0]}")
    return lines


def _as_at(request: RequestView, step: int) -> RequestView:
    """Without an answer that came after that step."""
    if request.answered_step is None or request.answered_step <= step:
        return request
    return replace(request, state="pending", author=None, answer=None, scope=None, answered_step=None)


def _view(row: sqlite3.Row) -> RequestView:
    columns: Json = dict(row)
    columns["options"] = tuple(json.loads(row["options"]))
    return RequestView(**columns)
