"""(history, command) to events, or to a refusal."""

import pytest
from outlast.supervisor.core import (
    commands,
    landing,
    removal,
    steps,
    swap,
    sync,
    undo,
)
from outlast.supervisor.core import events as e
from outlast.supervisor.core.effects import Effect, LedgerEntry, undo_of
from outlast.supervisor.core.fold import after
from outlast.supervisor.core.plan import Agent
from outlast.supervisor.core.state import Request
from outlast.supervisor.protocol import commands as c
from outlast.supervisor.protocol.types import Refusal

from .histories import PASSED, attempt, failed, gist, job_after, route, start

COMPLETED = [attempt(PASSED)] * 2
LANDED = [*COMPLETED, e.Landed(commit="1" * 40)]
BLOCKED = [attempt(failed("halt"))]
PAUSED = [e.Held(status="paused")]


def tell(job):
    return commands.tell(job, "feedback", "More.", "ann").events


def kill(job):
    return commands.stop(job, gently=False)


def resume(worker="local", **fields):
    return lambda job: swap.resume(job, c.Resume(job=1, **fields), worker, "ann")


def swap_to(agent, **fields):
    return lambda job: swap.swap(job, c.Swap(job=1, agent=agent, **fields), Agent(agent), "local", "ann")


def finish_swap(job):
    return swap.finish(job, None)


def rewind(step):
    return lambda job: swap.rewind(job, c.Rewind(job=1, at=step), "ann")


def amend(goal):
    return lambda job: commands.amend_by_hand(job, c.Amend(job=1, goal=goal), "ann", []).events


def land(job):
    events = landing.land(job, c.Land(job=1), "A message", "tree", landing.InLine(1))
    return events + landing.turn_has_come(after(job, events))


def merge(tip, *conflicts):
    return lambda job: sync.merged(job, tip, conflicts, e.Checkpointed())


def decide(command):
    return lambda job: commands.decide(job, command, "ann").events


ACCEPTED = {
    "tell steers a working agent": ([start], tell, ["note feedback"]),
    "tell leaves a paused job paused": (PAUSED, tell, ["note feedback"]),
    "tell unblocks": (BLOCKED, tell, ["note feedback", "Released"]),
    "tell reopens finished work": (COMPLETED, tell, ["note feedback", "stage implement", "Released"]),
    "tell answers an agent that stopped short": ([attempt(failed("no_result"))], tell, ["note feedback", "answered"]),
    "kill pauses": ([start], kill, ["paused"]),
    "kill gives a landing up": ([*COMPLETED, land], kill, ["no landing", "paused"]),
    "resume releases": (PAUSED, resume(), ["Released"]),
    "resume cuts a wait short": ([attempt(failed("crash"))], resume(), ["Released"]),
    "resume --fresh restarts": (PAUSED, resume(fresh=True), ["operation restart", "Released"]),
    "resume --on restarts there": (PAUSED, resume("far"), ["operation restart", "Released"]),
    "resume --at rewinds, and goes on": (COMPLETED, resume(at=0), ["operation rewind", "Released"]),
    "rewind pauses": (COMPLETED, rewind(0), ["operation rewind", "paused"]),
    "swap is stored first": ([start], swap_to("third"), ["operation swap", "Released"]),
    "a swap after the checks still gives the agent the work": (
        [*COMPLETED, swap_to("third", message="Try again.")], finish_swap,
        ["operation over", "fresh conversation", "agent third", "stage implement", "note feedback"],
    ),
    "cancel withdraws": ([attempt(failed("no_result"))], decide(c.Cancel(job=1)), ["withdrawn", "cancelled"]),
    "a new goal is feedback too": ([start], amend("Other work"), ["Amended", "note feedback"]),
    "the same goal changes nothing": ([start], amend("Do the work"), []),
    "land merges first": (COMPLETED, land, ["landing", "Released", "landing", "operation sync"]),
    "a merge that moved has the work checked again": (
        [*COMPLETED, lambda job: sync.begin(job, None)], merge("2" * 40),
        ["operation over", "Checkpointed", "stage verify", "stage verify"],
    ),
    "one that did not leaves it completed": (
        [*COMPLETED, lambda job: sync.begin(job, None)], merge(None), ["operation over", "stage verify", "completed"]
    ),
    "a conflict goes to the agent, and the landing is off": (
        [*COMPLETED, land], merge("2" * 40, "cart.py"),
        ["operation over", "Checkpointed", "note feedback", "stage implement", "OperationRefused"],
    ),
    "revert": (LANDED, landing.revert, ["landing", "operation revert"]),
    "gc clears a landed job's worktree": (LANDED, removal.clear_if_unwanted, ["operation clear"]),
    "but not one that may yet land": (COMPLETED, removal.clear_if_unwanted, []),
}  # fmt: skip


@pytest.mark.parametrize(("history", "command", "expected"), ACCEPTED.values(), ids=ACCEPTED)
def test_what_a_command_does(history, command, expected):
    assert gist(command(job_after(*history))) == expected


@pytest.mark.parametrize(
    ("history", "command", "message"),
    [
        (COMPLETED, resume(), "is completed"),
        (COMPLETED, resume("far"), "is completed"),
        ([], rewind(9), "has no step 9"),
        (LANDED, swap_to("third"), "has landed"),
        (LANDED, decide(c.Cancel(job=1)), "has landed"),
        ([start], land, "is executing"),
        ([*PAUSED, tell], land, "feedback that no agent has seen"),
        ([attempt(failed("no_result"))], land, "waits on request"),
        (COMPLETED, landing.revert, "has not landed"),
    ],
)
def test_what_is_refused(history, command, message):
    with pytest.raises(Refusal, match=message):
        command(job_after(*history))


def test_tell_may_mean_a_follow_up_or_an_answer():
    asking = job_after(start, lambda _: steps.ask(Request("question", "Which?", "", id=4)))
    assert commands.tell(asking, "feedback", "That.", "ann") == commands.AnswerQuestion(4)
    assert isinstance(commands.tell(job_after(*LANDED), "feedback", "More.", "ann"), commands.StartFollowUp)
    assert gist(commands.tell(job_after(*LANDED), "decision", "Keep it.", "ann").events) == ["note decision"]


def test_feedback_takes_the_work_away_from_a_gate():
    job = job_after(*[attempt(PASSED)] * 3, route, tell, workflow="reviewed")
    assert (job.requests, gist(route(job))) == ((), ["retries 0", "stage fix"])


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (0, ["effect done", "EffectStarted", "effect undone"]),
        (1, ["effect failed"]),
        (-9, ["effect unknown"]),
    ],
)
def test_only_an_undo_that_succeeds_undoes(code, expected):
    done = LedgerEntry(Effect("mail", "send", undo="recall"), 1, "done", 1, 5, "")
    assert gist(undo.ran(done, undo_of(done), code, "").events) == expected
