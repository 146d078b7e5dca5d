"""Where a job goes when a person sends comments, or asks an agent for a review."""

import pytest
from outlast.supervisor.core import events as e
from outlast.supervisor.core import review
from outlast.supervisor.core.plan import Agent
from outlast.supervisor.core.state import Request
from outlast.supervisor.core.steps import ask
from outlast.supervisor.protocol.commands import Review
from outlast.supervisor.protocol.review import LineComment
from outlast.supervisor.protocol.types import Refusal

from ..core.histories import PASSED, attempt, failed, job_after, route, start

COMPLETED = {"moves": [attempt(PASSED)] * 2, "workflow": "simple"}
AT_GATE = {"moves": [*[attempt(PASSED)] * 3, route], "workflow": "reviewed"}
ASKING = {"moves": [start, lambda _: ask(Request("question", "Which?", ""))], "workflow": "simple"}
COMMENT = LineComment(path="a.py", first=1, last=1, code="x", text="No.")


def job_at(place, *more):
    return job_after(*place["moves"], *more, workflow=place["workflow"])


def comment(job):
    return review.send(job, Review(job=1, at=job.step, comments=(COMMENT,)), "tester").events


def ask_agent(job):
    return review.ask_agent(job, Agent("other"), "tester")


@pytest.mark.parametrize(
    ("place", "moves", "stage", "status", "agent", "checks"),
    [
        (COMPLETED, [comment], "implement", "queued", "first", "none"),
        (AT_GATE, [comment, route], "fix", "queued", "first", "none"),
        (ASKING, [comment], "implement", "waiting_on_input", "first", "none"),  # a comment is no answer
        (COMPLETED, [ask_agent, start], "extra review", "verifying", "other", "passed"),
        (COMPLETED, [ask_agent, attempt(PASSED)], "verify", "completed", "first", "passed"),
        (COMPLETED, [ask_agent, attempt(failed("review_failed"))], "implement", "queued", "first", "none"),
        (COMPLETED, [ask_agent, comment, attempt(PASSED)], "implement", "queued", "first", "none"),
        (AT_GATE, [ask_agent, attempt(PASSED), route], "gate", "waiting_on_input", "first", "passed"),
        (AT_GATE, [ask_agent, attempt(failed("review_failed"))], "fix", "queued", "first", "none"),
    ],
)
def test_where_the_job_goes(place, moves, stage, status, agent, checks):
    job = job_at(place, *moves)
    assert (job.stage.name, job.status, job.agent.name, job.progress.checks) == (stage, status, agent, checks)


def test_what_was_reviewed_is_stored_on_the_step_of_its_feedback():
    job = job_at(AT_GATE)
    step, note, reviewed, *_ = comment(job)
    assert (step.subkind, note.kind) == ("feedback", "feedback")
    assert reviewed == e.Reviewed(at=job.step, comments=(COMMENT,))


def test_unfinished_work_and_an_empty_review_are_refused():
    with pytest.raises(Refusal, match="only finished work"):
        ask_agent(job_after(start))
    with pytest.raises(Refusal, match="The review is empty"):
        review.send(job_at(COMPLETED), Review(job=1, at=0), "tester")
