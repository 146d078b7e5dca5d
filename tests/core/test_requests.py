"""(history, a request or an answer) to events."""

import pytest
from outlast.supervisor.core import events as e
from outlast.supervisor.core import policy, requests, steps
from outlast.supervisor.core.effects import Effect, LedgerEntry
from outlast.supervisor.core.requests import OwnerAnswer
from outlast.supervisor.core.state import Operation, Request
from outlast.supervisor.protocol.types import Refusal

from .histories import PASSED, attempt, failed, gist, job_after, route, start

PUSH = Request("call", "git push", "It leaves the job.", key="this call", sort="pushes")
QUESTION = Request("question", "Which one?", "")
UNSURE = Request("effect", "Did it happen?", "", key="mail")
CUT_SHORT = LedgerEntry(Effect("git push", "git push"), 1, "unknown", 1, 3, "")
STOPPED = e.AttemptEnded(outcome="stopped")
AT_GATE = [attempt(PASSED)] * 3 + [route]


def ask(request):
    return lambda job: requests.on_request(job, request).events


def answer(state, scope="once"):
    return lambda job: requests.decide(
        job, job.requests[0], OwnerAnswer(state, "ann", scope=scope), asker_waits=False
    )


def reply_to(asked):
    return asked.answer.state if asked.answer else "waits" if asked.waits_at else "nothing"


ASKING = {
    "a call waits for a person": ([], {}, PUSH, {}, ["ask call"], "waits"),
    "unattended, a call is refused": ([], {"unattended": True}, PUSH, {}, ["ask call", "rejected"], "rejected"),
    "and a question": ([], {"unattended": True}, QUESTION, {}, ["ask question", "rejected"], "rejected"),
    "but nobody guesses at an effect": ([], {"unattended": True}, UNSURE, {}, ["ask effect"], "waits"),
    "an approval given meanwhile is used up": (
        [ask(PUSH), answer("approved")], {}, PUSH, {}, ["ApprovalUsed"], "approved"
    ),
    "one for the job lasts": ([ask(PUSH), answer("approved", "job")], {}, PUSH, {}, [], "approved"),
    "so does one for the repository": ([], {}, PUSH, {"approved_for_repo": True}, [], "approved"),
    "unless the last such call was cut short": (
        [], {}, PUSH, {"approved_for_repo": True, "similar": [CUT_SHORT]}, ["ask call"], "waits"
    ),
    "an asker who is back gets its old request": ([ask(PUSH)], {}, PUSH, {}, [], "waits"),
    "a second asker gets its own": ([ask(PUSH)], {}, PUSH, {"attended": range(99)}, ["ask call"], "waits"),
    "a cancelled job asks nothing": ([e.Held(status="cancelled")], {}, PUSH, {}, [], "nothing"),
}  # fmt: skip


@pytest.mark.parametrize(
    ("history", "planned", "asked", "facts", "events", "reply"), ASKING.values(), ids=ASKING
)
def test_what_becomes_of_a_request(history, planned, asked, facts, events, reply):
    decided = requests.on_request(job_after(start, *history, **planned), asked, **facts)
    assert (gist(decided.events), reply_to(decided)) == (events, reply)


ANSWERS = {
    "a waiting call passes": ([start, ask(PUSH)], "approved", True, ["approved", "ApprovalUsed"]),
    "a stopped agent is told to call again": (
        [start, ask(PUSH), STOPPED], "approved", False, ["approved", "note feedback"]
    ),
    "a refusal goes on the record": ([start, ask(PUSH)], "rejected", True, ["rejected", "note decision"]),
    "an answer too": ([start, ask(QUESTION)], "answered", True, ["answered", "note decision"]),
    "it sets an interrupted job going": (
        [start, ask(QUESTION), STOPPED, e.Held(status="interrupted")],
        "answered", False, ["answered", "Released", "note feedback"],
    ),
    "work with no report is accepted": (
        [attempt(failed("no_result"))], "approved", False, ["approved", "retries 0", "stage review"]
    ),
    "the last gate completes the job": (AT_GATE, "approved", False, ["approved", "stage gate", "completed"]),
    "a no at the gate sends the work back": (
        AT_GATE, "rejected", False, ["rejected", "note feedback", "retries 0", "stage fix"]
    ),
}  # fmt: skip


@pytest.mark.parametrize(("history", "state", "asker_waits", "expected"), ANSWERS.values(), ids=ANSWERS)
def test_what_an_answer_does(history, state, asker_waits, expected):
    job = job_after(*history, workflow="reviewed")
    events = requests.decide(job, job.requests[0], OwnerAnswer(state, "ann"), asker_waits=asker_waits)
    assert gist(events) == expected


@pytest.mark.parametrize(
    ("asked", "text", "expected"),
    [(PUSH, " Yes. ", "approved"), (UNSURE, "n", "rejected"), (QUESTION, "yes", "answered")],
)
def test_a_typed_yes_or_no(asked, text, expected):
    assert requests.interpret(asked, OwnerAnswer("answered", "ann", text)).state == expected


@pytest.mark.parametrize(
    ("asked", "given", "message"),
    [
        (PUSH, OwnerAnswer("answered", "ann", "maybe"), "takes a yes or a no"),
        (UNSURE, OwnerAnswer("approved", "ann"), "Say whether it happened"),
        (QUESTION, OwnerAnswer("approved", "ann", scope="job"), "Leave out --for"),
    ],
)
def test_an_answer_that_does_not_fit(asked, given, message):
    with pytest.raises(Refusal, match=message):
        requests.interpret(asked, given)


@pytest.mark.parametrize("state", ["approved", "rejected"])
@pytest.mark.parametrize("about", ["gate", "no_result", "landing"])
@pytest.mark.parametrize("kind", ["swap", "rewind", "drop"])
def test_no_answer_moves_a_job_whose_operation_is_blocked(kind, about, state):
    job = job_after(
        *AT_GATE,
        lambda job: steps.ask(Request(about, "Good?", "")),
        e.OperationSet(operation=Operation(kind)),
        lambda job: policy.give_up(job, "No repository"),
    )
    with pytest.raises(Refusal, match=f"middle of a {kind}.*`outlast resume 1`"):
        requests.decide(job, job.requests[-1], OwnerAnswer(state, "ann"), asker_waits=False)
