"""Decides what came of each agent's part in a job: whether it succeeded, failed, or is excused.

Only a job's own steps count: what a fork inherited has been counted in its source, and what an
imported job did before it came, where it came from.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..core.workflow import Workflow
from ..protocol.insight import SwapKind
from ..protocol.types import UNATTENDED_AUTHOR, Status
from ..store import statistics
from ..store.change import change_at
from ..store.reader import LATEST, Reader
from ..store.statistics import AttemptRow, RequestRow, SwapRow

Grade = Literal["succeeded", "failed", "excused", "unfinished"]
AGENTS_FAULT = "reasoning"  # the one origin that is held against an agent


class StageFailure(NamedTuple):
    """A failed attempt, or a gate's rejection."""

    job: int
    step: int
    stage: str
    kind: str
    origin: str
    agent: str | None  # whose attempt it was; None for a check's or a gate's


@dataclass
class AgentOutcome:
    """How one agent and model did in one job, at any stage but a review."""

    agent: str
    model: str | None
    attempts: list[AttemptRow] = field(default_factory=list[AttemptRow])
    # Its own, and those of the stages that judged its work.
    failures: list[StageFailure] = field(default_factory=list[StageFailure])
    interventions: int = 0
    corrected: bool = False  # a person changed its course, as opposed to answering it
    grade: Grade = "unfinished"

    @property
    def first_pass(self) -> bool:
        return self.grade == "succeeded" and not self.at_fault and not self.corrected

    @property
    def at_fault(self) -> bool:
        return any(failure.origin == AGENTS_FAULT for failure in self.failures)

    @property
    def cost_usd(self) -> float | None:
        return _cost(self.attempts)

    @property
    def seconds(self) -> float:
        return sum(attempt.seconds or 0 for attempt in self.attempts)

    @property
    def final_failure(self) -> StageFailure | None:
        """The last failure since its last attempt began."""
        if self.failures and self.failures[-1].step > self.attempts[-1].first_step:
            return self.failures[-1]
        return None


class GateOutcome(NamedTuple):
    stage: str
    changed: bool  # the work did not go on as it was


@dataclass
class JobOutcome:
    """How one job went, and each agent in it."""

    task_class: str | None
    workflow: str
    agents: list[AgentOutcome]
    unattributed: list[StageFailure]
    gates: list[GateOutcome]
    swap: SwapKind
    grade: Grade
    reverted: bool
    cost_usd: float | None


class Attribution:
    """Knows which agent had a job's work at each step, and attributes what happened to that agent."""

    def __init__(self, workflow: Workflow, attempts: list[AttemptRow]) -> None:
        self._reviews = {
            stage.name for stage in workflow.all_stages if stage.kind == "agent" and stage.reviews
        }
        self.agents: dict[tuple[str, str | None], AgentOutcome] = {}
        self._first_steps: list[int] = []
        self._responsible: list[AgentOutcome | None] = [
            None
        ]  # before the first of those steps, and after each
        for attempt in attempts:
            if attempt.agent and attempt.stage not in self._reviews:
                key = attempt.agent, attempt.model
                outcome = self.agents.setdefault(key, AgentOutcome(*key))
                outcome.attempts.append(attempt)
                self._first_steps.append(attempt.first_step)
                self._responsible.append(outcome)

    def responsible_at(self, step: int) -> AgentOutcome | None:
        return self._responsible[bisect_left(self._first_steps, step)]

    def add_failures(self, failures: list[StageFailure]) -> list[StageFailure]:
        """Attribute failures, and return the rest: a reviewer's own, and those before any agent had the work."""
        rest: list[StageFailure] = []
        for failure in failures:
            is_reviewers_own = failure.stage in self._reviews and failure.kind != "review_failed"
            outcome = self.responsible_at(failure.step)
            if outcome and not is_reviewers_own:
                outcome.failures.append(failure)
            else:
                rest.append(failure)
        return rest

    def add_interventions(self, corrections: dict[float, int], answers: dict[float, int]) -> None:
        """Count steps, given by their time. One command's steps have one time, so `swap --at -m` counts once."""
        for at, step in (corrections | answers).items():
            if outcome := self.responsible_at(step):
                outcome.interventions += 1
                if at not in answers:
                    outcome.corrected = True

    def grade(self, status: Status, rewound: set[str], swaps: list[SwapRow], *, lost: bool) -> Grade:
        """Grade each agent, and return the job's grade. `lost` says that it was cancelled for a rival."""
        last = self.responsible_at(LATEST)
        if last is None:
            return "excused" if status in ("blocked", "cancelled") else "unfinished"
        for outcome in self.agents.values():
            if outcome is last and lost and status == "cancelled" and not outcome.final_failure:
                outcome.grade = "excused"
            elif outcome is last:
                outcome.grade = _grade_last(outcome, status)
            else:
                outcome.grade = _grade_replaced(outcome, status, rewound=outcome.agent in rewound)
        # An agent that is known to be at its limit is passed over with no attempt, and so with no failure.
        for swap in swaps:
            outcome = self.responsible_at(swap.step)
            if swap.cause == "rate_limit" and outcome and outcome is not last:
                failure = outcome.final_failure
                if failure and failure.step < swap.step and failure.kind != "rate_limit":
                    outcome.grade = "excused"
        return last.grade


def job_outcome(reader: Reader, job: int) -> JobOutcome:
    row, workflow = reader.row(job), reader.plan(job).workflow
    state = row.state
    status = "completed" if state.landed and state.status != "reverted" else state.status
    attempts = statistics.attempts(reader, job)
    lost = status == "cancelled" and statistics.has_lost(reader, job)
    # To cancel a finished job that has lost to a rival, or has nothing to land, only clears it away.
    if (
        status == "cancelled"
        and _had_finished(workflow, attempts)
        and (lost or not change_at(reader, job).files)
    ):
        status = "completed"
    requests = statistics.requests(reader, job, row.created_at)
    swaps = statistics.swaps(reader, job, row.created_at)
    corrections = statistics.corrections(reader, job) | {
        swap.at: swap.step for swap in swaps if swap.by_person
    }

    attribution = Attribution(workflow, attempts)
    unattributed = attribution.add_failures(_failures(job, attempts, requests))
    attribution.add_interventions(corrections, _answers_by_people(requests))
    return JobOutcome(
        task_class=row.task_class,
        workflow=workflow.name,
        agents=list(attribution.agents.values()),
        unattributed=unattributed,
        gates=_gates(requests, corrections, cancelled=status == "cancelled" and not lost),
        swap=_swap_kind(swaps),
        grade=attribution.grade(
            status, statistics.rewound_agents(reader, job, row.created_at), swaps, lost=lost
        ),
        reverted=status == "reverted",
        cost_usd=_cost(attempts),
    )


def _had_finished(workflow: Workflow, attempts: list[AttemptRow]) -> bool:
    *_, last = workflow.path(workflow.stages[0])
    return bool(attempts) and (attempts[-1].stage, attempts[-1].outcome) == (last.name, "passed")


def _grade_last(outcome: AgentOutcome, status: Status) -> Grade:
    """Grade the agent that had the work last, which answers for how the job ended."""
    if status in ("completed", "reverted"):
        return "succeeded" if status == "completed" else "failed"
    if status not in ("blocked", "cancelled"):
        return "unfinished"
    if outcome.final_failure:
        return "failed" if outcome.final_failure.origin == AGENTS_FAULT else "excused"
    return "failed" if status == "cancelled" else "unfinished"


def _grade_replaced(outcome: AgentOutcome, status: Status, *, rewound: bool) -> Grade:
    """Grade an agent that another took over from."""
    if outcome.final_failure:
        return "failed" if outcome.final_failure.origin == AGENTS_FAULT else "excused"
    if rewound:
        return "failed"
    if outcome.attempts[-1].outcome != "passed":  # a swap is no judgement, unless it was in trouble
        return "failed" if outcome.at_fault else "excused"
    return "excused" if status in ("blocked", "cancelled") else _grade_last(outcome, status)


def _swap_kind(swaps: list[SwapRow]) -> SwapKind:
    if any(swap.by_person for swap in swaps):
        return "person"
    return "fallback" if swaps else "none"


def _cost(attempts: list[AttemptRow]) -> float | None:
    known = [attempt.cost_usd for attempt in attempts if attempt.cost_usd is not None]
    return sum(known) if known else None


def _failures(job: int, attempts: list[AttemptRow], requests: list[RequestRow]) -> list[StageFailure]:
    failed = [
        StageFailure(job, each.last_step, each.stage, each.failure, each.origin, each.agent)
        for each in attempts
        if each.failure and each.origin and each.last_step is not None
    ]
    rejected = [
        StageFailure(job, request.step, request.stage, "rejected", AGENTS_FAULT, None)
        for request in requests
        if request.about == "gate" and request.state == "rejected"
    ]
    return sorted(failed + rejected)


def _answers_by_people(requests: list[RequestRow]) -> dict[float, int]:
    """The steps at which a person answered a request, by their time."""
    return {
        request.answered_at: request.answered_step
        for request in requests
        if request.answered_at is not None and request.answered_step is not None
        if request.state != "withdrawn" and request.author != UNATTENDED_AUTHOR
    }


def _gates(
    requests: list[RequestRow], corrections: dict[float, int], *, cancelled: bool
) -> list[GateOutcome]:
    """The gates that were decided. Feedback, a rewind or a cancel in place of an answer is a no, like `reject`."""
    gates: list[GateOutcome] = []
    for request in requests:
        if request.about != "gate" or request.state == "pending":
            continue
        overruled = request.answered_at in corrections or (cancelled and request is requests[-1])
        if request.state != "withdrawn" or overruled:
            gates.append(GateOutcome(request.stage, changed=request.state != "approved"))
    return gates
