"""Builders of the steps and events that many decisions share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from ..protocol.text import headline
from ..protocol.types import ControlKind, Note, NoteKind, ReportKind, Scope, Verdict
from . import commit_message
from . import events as e
from .job import Job
from .state import About, PriorHold, Progress, Request
from .workflow import Stage

OUTLAST = "outlast"  # as the author of a note
MOST_INHERITED = 50  # notes
REPORT_KINDS: dict[Verdict, ReportKind] = {
    "pass": "report pass",
    "fail": "report fail",
    "halt": "report halt",
}


def notice(title: str, text: str = "", *, ok: bool = True) -> e.StepOpened:
    """A control step that only tells a person something."""
    return control("notice", title, text, ok=ok)


def control(
    kind: ControlKind, title: str, text: str = "", *, agent: str | None = None, ok: bool = True
) -> e.StepOpened:
    status = "ok" if ok else "failed"
    return e.StepOpened(
        kind="control", subkind=kind, title=headline(title), text=text, agent=agent, status=status
    )


def note(kind: NoteKind, text: str, author: str, *, person: bool) -> list[e.Event]:
    step = e.StepOpened(
        kind="note",
        subkind=kind,
        title=headline(f"{kind}: {text}"),
        text=text,
        agent=None if person else author,
    )
    return [step, e.NoteAdded(kind=kind, text=text, author=author, person=person)]


def inherited(notes: Sequence[Note]) -> list[e.Event]:
    """The decisions, assumptions and dead ends of an earlier job that this one builds on."""
    reasons = [each for each in notes if each.kind in ("decision", "assumption", "abandoned")]
    return [
        event
        for each in reasons[-MOST_INHERITED:]
        for event in note(each.kind, each.text, each.author, person=False)
    ]


def report(verdict: Verdict, summary: str, message: str, agent: str) -> list[e.Event]:
    """`message` is the commit message that comes with the report, if any."""
    kind = REPORT_KINDS[verdict]
    step = e.StepOpened(
        kind="note", subkind=kind, title=headline(f"{kind}: {summary}"), text=summary, agent=agent
    )
    if cleaned := commit_message.clean(message):
        return [step, e.MessageProposed(text=cleaned)]
    return [step]


def ask(request: Request, text: str | None = None) -> list[e.Event]:
    title = headline(f"{request.kind}: {request.subject}")
    step = e.StepOpened(kind="request", title=title, text=text or f"{request.text}\n\n{request.why}")
    return [step, e.RequestOpened(request=request)]


def settle(request: Request, state: str, author: str, text: str = "", scope: Scope = "once") -> list[e.Event]:
    how = f" by {author}" if author else ""
    if scope != "once":
        how += f", for the {scope}"
    title = headline(f"{state}{how}: {text or request.subject}")
    step = e.StepOpened(
        kind="request", title=title, text=text, status="denied" if state == "rejected" else "ok"
    )
    return [step, e.RequestAnswered(step=request.step, state=state, author=author, text=text, scope=scope)]


def withdraw_all(job: Job) -> list[e.Event]:
    return withdraw(job, *get_args(About))


def drop_landing(job: Job) -> list[e.Event]:
    """Give up a landing, unless its commit is made: that one is seen through."""
    if job.landing and job.phase != "fast-forward":
        return [e.LandingUpdated(landing=None)]
    return []


def withdraw(job: Job, *abouts: About) -> list[e.Event]:
    if "gate" in abouts:  # the landing queue's question is about the files too
        abouts = (*abouts, "landing")
    return [event for request in job.open_requests(*abouts) for event in settle(request, "withdrawn", "")]


def unchecked(progress: Progress) -> Progress:
    """A pass says nothing of files that have changed since. A failure is still worth telling."""
    return replace(progress, checks="none") if progress.checks == "passed" else progress


def enter_stage(progress: Progress, stage: Stage, step: int) -> e.StageChanged:
    progress = unchecked(progress) if stage.kind == "agent" else progress
    return e.StageChanged(progress=replace(progress, stage=stage.name, since=step, until=None))


def back_to(prior: PriorHold | None) -> list[e.Event]:
    """Leave a job as it stood before an operation."""
    return [e.Held(status=prior.status, reason=prior.reason)] if prior else []


def back_to_writer(job: Job, step: int) -> list[e.Event]:
    """Send the work back to the stage that wrote it."""
    writer = job.plan.workflow.writer(job.stage)
    return [enter_stage(job.progress, writer, step)] if writer else []
