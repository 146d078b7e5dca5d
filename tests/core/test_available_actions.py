"""What a job's view offers, held against what the core really refuses."""

from typing import get_args

import pytest
from outlast.supervisor.core import commands, drop, landing, removal, steps, swap, sync
from outlast.supervisor.core import events as e
from outlast.supervisor.core.available_actions import available_actions
from outlast.supervisor.core.checkpoint import GitState
from outlast.supervisor.core.fold import after, begin
from outlast.supervisor.core.plan import Agent
from outlast.supervisor.core.state import Request, Task
from outlast.supervisor.protocol.commands import Land, Resume, Rewind, Swap
from outlast.supervisor.protocol.dropping import Unwanted
from outlast.supervisor.protocol.types import STATUSES, JobAction, Process, Refusal

from ..support.plans import plan

READY = [
    steps.control("start", "start"),
    e.Checkpointed(git=GitState("0" * 40)),
    e.WorktreePrepared(),
    e.SetupChanged(done=True),
]
LANDED = e.Landed(commit="1" * 40)
CALL = steps.ask(Request("call", "git push", "It leaves the worktree.", id=1))


def started(kind):
    return e.AttemptStarted(task=Task("implement", kind), worker=Process(0, 0.0))


HISTORIES = {
    "queued": [],
    "executing": [started("agent")],
    "verifying": [started("check")],
    "waiting": [e.RetriesUpdated(retries=1, tried=(), wake_at=9e9, reason="A limit.")],
    "held at a call": [started("agent"), *CALL],
    "at a gate": steps.ask(Request("gate", "Is it right?", "", id=1)),
    "paused": [e.Held(status="paused")],
    "paused with a request": [*CALL, e.Held(status="paused")],
    "interrupted": [e.Held(status="interrupted")],
    "blocked": [e.Held(status="blocked")],
    "completed": [e.Held(status="completed")],
    "cancelled": [e.Held(status="cancelled")],
    "landed": [LANDED, e.Held(status="completed")],
    "reverted": [LANDED, e.Held(status="reverted")],
    "reverted, never landed": [e.Held(status="reverted")],
}
DECISIONS = {
    "kill": lambda job: commands.stop(job, gently=False),
    "pause": lambda job: commands.stop(job, gently=True),
    "resume": lambda job: commands.resume(job, None, "ann"),
    "restart": lambda job: swap.resume(job, Resume(job=1, fresh=True), "local", "ann"),
    "swap": lambda job: swap.swap(job, Swap(job=1, agent="b"), Agent("b"), "local", "ann"),
    "rewind": lambda job: swap.rewind(job, Rewind(job=1, at=0), "ann"),
    "tell": lambda job: commands.tell(job, "feedback", "More.", "ann"),
    "amend": lambda job: commands.amend(job, "Other work", None, "ann"),
    "land": lambda job: landing.land(job, Land(job=1), "A message", "tree", landing.InLine(1)),
    "drop": lambda job: drop.begin(job, Unwanted(step=1), "ann"),
    "sync": lambda job: sync.begin(job, None),
    "revert": landing.revert,
    "cancel": commands.cancel,
    "remove": lambda job: removal.remove(job, force=True),
}
# The core lets these pass, but nothing runs that could be stopped, or the job would not get going.
STOPPED = {"at a gate", "paused", "paused with a request", "interrupted", "blocked"}
POINTLESS = {
    "kill": STOPPED,
    "pause": STOPPED,
    "resume": {"queued", "executing", "verifying", "paused with a request"},
}


def job_after(history):
    return after(begin(1, plan()), [*READY, *HISTORIES[history]])


def accepts(action, job):
    try:
        DECISIONS[action](job)
    except Refusal:
        return False
    return True


@pytest.mark.parametrize("history", HISTORIES)
def test_a_view_offers_what_the_core_accepts(history):
    job = job_after(history)
    offered = available_actions(
        job.status, working=job.attempt is not None, landed=bool(job.landed), asking=bool(job.requests)
    )
    accepted = {action for action in DECISIONS if accepts(action, job)}
    pointless = {action for action, histories in POINTLESS.items() if history in histories}
    assert pointless <= accepted
    assert offered & DECISIONS.keys() == accepted - pointless


def test_the_table_covers_the_actions_and_the_statuses():
    # The core refuses no fork for a job's status, and a takeover is the client's own.
    assert set(get_args(JobAction)) - DECISIONS.keys() == {"fork", "take_over"}
    assert set(STATUSES) - {job_after(history).status for history in HISTORIES} == {"planning"}
