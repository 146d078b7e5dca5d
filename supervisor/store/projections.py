"""The rows that each event adds to the tables which clients read."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from ..core import events as e
from ..core.failures import ORIGINS
from ..core.job import Job
from . import spending
from .stored_blobs import Statement

TABLES = (
    "jobs",
    "standings",
    "steps",
    "changes",
    "heads",
    "notes",
    "attempts",
    "requests",
    "links",
    "touched",
    "reviews",
    "amended_workflows",
)
KEPT = ("effects", "spending", "taken_issues", "landings")  # derived too, but they outlive their job
IMPORTED = 2  # as an attempt's `inherited`: the job's own, but made on another machine, and counted there
CHECKPOINT_BLOBS = """SELECT job, blob FROM (
        SELECT job, json_extract(after, '$[1]') AS blob FROM changes WHERE after LIKE '[%'
        UNION ALL SELECT job, json_extract(before, '$[1]') FROM changes WHERE before LIKE '[%'
        UNION ALL SELECT job, blob FROM heads
    ) WHERE job NOT IN (SELECT job FROM jobs WHERE json_extract(standing, '$.freed'))"""
TEXT_BLOBS = "SELECT job, text_blob FROM steps UNION ALL SELECT job, output_blob FROM steps"
BLOBS_IN_USE = f"{CHECKPOINT_BLOBS} UNION ALL {TEXT_BLOBS}"


def project(before: Job, event: e.Event, job: Job, at: float) -> Iterator[Statement]:
    """`job` is `before` with the event applied."""
    calls = before.running_calls
    match event:
        case e.Created(plan=plan):
            place = plan.place
            row = (job.id, place.uid, plan.title, plan.owner, plan.task_class, place.repo, place.base)
            row += (place.branch, place.worktree, at, at, 0, standing(job), job.ledger, _outline(job))
            yield (
                "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(*row, plan.adopted)],
            )
            links = [("after", parent) for parent in plan.parents]
            links += [("follow_up", plan.follow_up_of), ("race", plan.races)]
            yield _LINK, [(job.id, kind, other, None) for kind, other in links if other]
        case e.WorkflowAmended():
            yield "UPDATE jobs SET workflow = ? WHERE job = ?", [(_outline(job), job.id)]
            yield (
                "INSERT OR REPLACE INTO amended_workflows VALUES (?, ?, ?)",
                [(job.id, job.step, json.dumps(asdict(event.workflow)))],
            )
        case e.Landed():
            yield "INSERT OR REPLACE INTO landings VALUES (?, ?, ?)", [(job.id, job.onto, event.commit)]
        case e.Held(status="reverted"):
            yield _UNLAND, [(job.id,)]
        case e.PartStarted():
            yield _LINK, [(job.id, "part", event.job, None)]
        case e.ParentFilesTaken():
            yield _TAKE, [(event.step, job.id, event.job)]
        case e.MessageProposed():
            yield "UPDATE steps SET output = ? WHERE job = ? AND step = ?", [(event.text, job.id, job.step)]
        case e.CheckoutMoved():
            yield "UPDATE jobs SET repo = ? WHERE job = ?", [(job.plan.place.repo, job.id)]
        case e.Amended():
            yield (
                "UPDATE jobs SET title = ?, owner = ? WHERE job = ?",
                [(job.plan.title, event.owner, job.id)],
            )
        case e.StepOpened():
            row = (job.id, job.step, event.kind, event.title, event.status, event.agent, at, event.tool)
            closed = None if event.status in ("running", "interrupted") else job.step
            row += (calls.get(event.under or ""), event.parent, closed, event.text, event.blob)
            yield _OPEN, [(*row, event.subkind, event.cause)]
        case e.StepClosed() if event.call in calls:
            yield _CLOSE, [(event.status, at, job.step, event.text, event.blob, job.id, calls[event.call])]
        case e.Checkpointed():
            # A person may have spoken before the worktree was ready; its first look is still step 0.
            yield from _checkpoint(job.id, 0 if before.head is None else job.step, event)
        case e.NoteAdded():
            row = (job.id, job.step, event.kind, event.author, event.person, event.text)
            yield "INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, NULL)", [row]
        case e.NoteRetracted():
            yield (
                "UPDATE notes SET retracted = ? WHERE job = ? AND step = ?",
                [(job.step, job.id, event.step)],
            )
        case e.Reviewed():
            row = (job.id, job.step, event.at, event.agent, json.dumps(event.comments, default=asdict))
            yield "INSERT INTO reviews VALUES (?, ?, ?, ?, ?)", [row]
        case e.RequestOpened(request=request):
            row = (
                job.id,
                job.step,
                request.id,
                at,
                request.kind,
                request.about,
                job.stage.name,
                request.text,
            )
            yield _ASK, [(*row, request.why, json.dumps(request.options))]
            yield _COUNT, [(request.id,)]
        case e.RequestAnswered():
            yield (
                _ANSWER,
                [(event.state, event.author, event.text, event.scope, job.step, at, job.id, event.step)],
            )
        case e.EffectStarted(effect=effect):
            row = (
                job.id,
                effect.key,
                event.turn,
                job.ledger,
                job.step,
                effect.command,
                effect.probe,
                effect.undo,
            )
            yield _BEGIN, [(*row, effect.rule)]
        case e.EffectSettled():
            yield _SETTLE, [(event.state, event.output, job.id, event.key)]
        case e.UsageRecorded() if event.cost_usd is not None:
            yield _SPEND, [(event.cost_usd, job.id, job.attempts)]
            yield spending.add(job.id, at, event.cost_usd)
        case e.TrackingUpdated() if (origin := job.tracking.origin) and not before.tracking.origin:
            yield (
                "INSERT INTO taken_issues VALUES (?, ?, ?)",
                [(job.id, origin.key, job.plan.issue or origin.key)],
            )
        case e.FailureLabelled():
            yield _LABEL, [(event.origin, job.id, event.attempt)]
        case e.AttemptStarted():
            agent = (job.agent.name, job.agent.model) if job.running_agent else (None, None)
            row = (job.id, job.attempts, job.task.name, job.task.kind, *agent, job.step)
            yield _START, [(*row, json.dumps([event.worker]))]
        case e.ProcessSpawned() if job.attempt:
            yield _SPAWN, [(json.dumps([job.attempt.worker, event.process]), job.id, job.attempts)]
        case e.AttemptEnded():
            row = (job.step, event.outcome, event.failure, event.failure and ORIGINS[event.failure])
            yield _END, [(*row, event.seconds, at, event.resets_at, job.id, job.attempts)]
            yield _UNSETTLED, [(job.id,)]
            yield _CUT_OFF, [(job.id, step) for step in calls.values()]
        case e.Forked():
            yield _UNLAND, [(job.id,)]
            yield _UNLINK_SOURCE, [(job.id,)]  # a fork of a fork has copied the earlier event too
            yield _LINK, [(job.id, "fork", event.source, job.step)]
            yield "UPDATE attempts SET inherited = 1 WHERE job = ?", [(job.id,)]
            yield "UPDATE requests SET inherited = 1 WHERE job = ?", [(job.id,)]
            yield "DELETE FROM effects WHERE job = ?", [(job.id,)]  # the ledger has them from the source
            yield _CUT_OFF, [(job.id, step) for step in calls.values()]
        case e.Imported():
            yield "DELETE FROM links WHERE job = ?", [(job.id,)]  # they name another store's jobs
            yield f"UPDATE attempts SET inherited = {IMPORTED} WHERE job = ? AND NOT inherited", [(job.id,)]
            yield _UNSETTLED, [(job.id,)]
        case e.OperationSet(operation=None) if (
            not job.accepted and before.operation and before.operation.kind == "remove"
        ):
            # Its effects stay in a ledger that others share, but no command that nobody has accepted.
            yield "UPDATE effects SET undo = NULL WHERE job = ?", [(job.id,)]
        case _:
            pass
    if isinstance(event, e.Forked | e.Imported):  # what the copied history spent and took was another job's
        for table in ("spending", "taken_issues"):
            yield f"DELETE FROM {table} WHERE job = ?", [(job.id,)]
    if job.step >= 0 and (before.step < 0 or _facts(before) != _facts(job)):
        text = standing(job)
        yield "INSERT OR REPLACE INTO standings VALUES (?, ?, ?)", [(job.id, job.step, text)]
        yield "UPDATE jobs SET standing = ? WHERE job = ?", [(text, job.id)]
    if job.step != before.step:
        yield "UPDATE jobs SET step = ?, updated_at = ? WHERE job = ?", [(job.step, at, job.id)]


def standing(job: Job) -> str:
    return json.dumps(_facts(job), default=asdict)


def _outline(job: Job) -> str:
    workflow = job.plan.workflow
    stages = [{"name": stage.name, "kind": stage.kind} for stage in workflow.stages]
    return json.dumps({"workflow": workflow.name, "stages": stages})


def _facts(job: Job) -> dict[str, object]:
    return {
        "status": job.status,
        "reason": job.status_reason,
        "wake_at": job.wake_at,
        "waits_for": job.waits_for,
        "in_line": job.phase == "wait",
        "bounced": job.bounced,
        "read_only": job.plan.workflow.read_only,
        "fix": job.fix,
        "agent": job.agent,
        "onto": job.onto,
        "landed": job.landed,
        "freed": job.checkpoints_freed,
        "pr_url": job.pull and job.pull.url,
        "issue": job.plan.issue,
        "queue": job.tracking.origin and job.tracking.origin.queue,
        "on": job.worker,
        "sandbox": job.sandbox,
        "progress": job.progress,
        "queued": job.queued,
        "input_tokens": job.input_tokens,
        "output_tokens": job.output_tokens,
        "cost_usd": job.cost_usd,
        "working": job.attempt is not None,
        "conversation": job.conversation and job.conversation.id,
        "amended": job.goal_step,
    }


def _checkpoint(job: int, step: int, event: e.Checkpointed) -> Iterator[Statement]:
    makers = dict.fromkeys(event.merged, "merge")
    yield (
        _CHANGE,
        [
            (job, step, c.path, json.dumps(c.before), json.dumps(c.after), makers.get(c.path, event.made_by))
            for c in event.changes
        ],
    )
    own = (c for c in event.changes if c.visible and makers.get(c.path, event.made_by) in ("job", "merge"))
    yield _TOUCH, [(job, c.path, json.dumps(c.before), json.dumps(c.after), step) for c in own]
    if git := event.git:
        row = (job, step, git.head, git.blob, json.dumps(git.pins), git.own_base, git.start)
        yield "INSERT OR REPLACE INTO heads VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [(*row, json.dumps(git.nested))]
    if event.shared and any(change.visible for change in event.changes):
        yield "UPDATE steps SET shared = 1 WHERE job = ? AND step = ?", [(job, step)]


_LINK = "INSERT INTO links VALUES (?, ?, ?, ?)"
_TAKE = "UPDATE links SET step = ? WHERE job = ? AND other = ? AND kind IN ('after', 'part')"
# A rewind may take back a merge too, whose files the job never touched.
_TOUCH = """INSERT INTO touched SELECT ?1, ?2, ?3, ?4
    WHERE (SELECT parent FROM steps WHERE job = ?1 AND step = ?5) IS NULL
        OR EXISTS (SELECT 1 FROM touched WHERE job = ?1 AND path = ?2)
    ON CONFLICT DO UPDATE SET last = excluded.last"""
_UNLAND = "DELETE FROM landings WHERE job = ?"
_UNLINK_SOURCE = "DELETE FROM links WHERE job = ? AND kind = 'fork'"
_OPEN = """INSERT INTO steps
    (job, step, kind, title, status, agent, at, tool, under, parent, closed, text, text_blob, subkind, cause)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_CLOSE = """UPDATE steps SET status = ?, seconds = ? - at, closed = ?, output = ?, output_blob = ?
    WHERE job = ? AND step = ?"""
_CUT_OFF = "UPDATE steps SET status = 'interrupted' WHERE job = ? AND step = ?"
_CHANGE = """INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (job, step, path) DO UPDATE SET after = excluded.after,
    made_by = iif(made_by = 'job', made_by, excluded.made_by)"""
_START = """INSERT INTO attempts (job, number, stage, kind, agent, model, first_step, processes)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?)"""
_SPAWN = "UPDATE attempts SET processes = ? WHERE job = ? AND number = ? AND NOT inherited"
_END = """UPDATE attempts SET last_step = ?, outcome = ?, failure = ?, origin = ?, seconds = ?, ended_at = ?,
    resets_at = ? WHERE job = ? AND number = ? AND NOT inherited"""
_SPEND = (
    "UPDATE attempts SET cost_usd = coalesce(cost_usd, 0) + ? WHERE job = ? AND number = ? AND NOT inherited"
)
_LABEL = "UPDATE attempts SET origin = ? WHERE job = ? AND number = ? AND inherited != 1"
_ASK = """INSERT INTO requests (job, step, id, at, kind, about, stage, text, why, options)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_COUNT = (
    "INSERT INTO counters VALUES ('request', ?) ON CONFLICT DO UPDATE SET value = max(value, excluded.value)"
)
_ANSWER = """UPDATE requests SET state = ?, author = ?, answer = ?, scope = ?, answered_step = ?, answered_at = ?
    WHERE job = ? AND step = ?"""
_BEGIN = """INSERT INTO effects (job, key, turn, ledger, step, command, probe, undo, rule)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_UNSETTLED = "UPDATE effects SET state = 'unknown' WHERE job = ? AND state = 'intended'"
_SETTLE = """UPDATE effects SET state = ?, output = ? WHERE rowid = (
    SELECT min(rowid) FROM effects WHERE job = ? AND key = ? AND state = 'intended')"""
