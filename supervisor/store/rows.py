"""The typed rows that a Reader gives. They are parsed by hand, because pydantic is too slow to import."""

import json
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..core.checkpoint import JobPaths
from ..protocol.types import Json, SandboxName, Status

if TYPE_CHECKING:  # listing jobs reads no plan, and should not pay for these classes
    from ..core.workflow import Workflow


class JobState(NamedTuple):
    """What changes as a job runs. `projections.standing` writes it."""

    status: Status
    reason: str | None
    wake_at: float | None
    waits_for: tuple[int, ...]
    in_line: bool
    bounced: bool
    read_only: bool
    fix: str | None
    working: bool  # an attempt is open
    agent: str
    model: str | None
    loads: tuple[str, ...]  # the instruction files that the agent reads by itself
    conversation: str | None
    worker: str
    sandbox: SandboxName | None
    onto: str | None
    landed: str | None
    checkpoints_freed: bool
    pr_url: str | None
    issue: str | None
    queue: str | None
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    stage: str
    checks: Literal["passed", "failed", "none"]
    todo: tuple[tuple[str, str], ...]  # text and status
    # The steps that hold these texts. core.state.Progress says what the first four are.
    result_step: int | None
    plan_step: int | None
    setback_step: int | None
    message_step: int | None
    amended_step: int | None

    @staticmethod
    def parse(stored: str) -> "JobState":
        state = json.loads(stored)
        agent, progress = state["agent"], state["progress"]
        return JobState(
            status=state["status"],
            reason=state["reason"],
            wake_at=state["wake_at"],
            waits_for=tuple(state["waits_for"]),
            in_line=state["in_line"],
            bounced=state["bounced"],
            read_only=state["read_only"],
            fix=state["fix"],
            working=state["working"],
            agent=agent["name"],
            model=agent["model"],
            loads=tuple(agent["loads"]),
            conversation=state["conversation"],
            worker=state["on"],
            sandbox=state["sandbox"],
            onto=state["onto"],
            landed=state["landed"],
            checkpoints_freed=state["freed"],
            pr_url=state["pr_url"],
            issue=state["issue"],
            queue=state["queue"],
            input_tokens=state["input_tokens"],
            output_tokens=state["output_tokens"],
            cost_usd=state["cost_usd"],
            stage=progress["stage"],
            checks=progress["checks"],
            todo=tuple((text, status) for text, status in progress["todo"]),
            result_step=progress["result"],
            plan_step=progress["plan"],
            setback_step=progress["setback"],
            message_step=progress["message"],
            amended_step=state["amended"],
        )


class JobRow(NamedTuple):
    """A row of `jobs`, in the order of JOB_COLUMNS."""

    id: int
    uid: str
    title: str
    owner: str
    task_class: str | None
    repo: str
    base: str
    branch: str
    worktree: str
    created_at: float
    updated_at: float
    step: int  # the latest
    ledger: str
    workflow_json: str
    state_json: str

    @property
    def state(self) -> JobState:
        return JobState.parse(self.state_json)


JOB_COLUMNS = """job, uid, title, owner, class, repo, base, branch, worktree, created_at, updated_at, step, ledger,
    workflow, standing"""


class StoredPlan(NamedTuple):
    """The parts of core.plan.Plan that readers need, as the job was created."""

    goal: str
    workflow: "Workflow"
    place: JobPaths
    subfolder: str
    port: int
    project: bool
    unattended: bool
    instructions: dict[str, str]
    after: int | None
    name: str | None
    has_source: bool  # the goal came from a task file or an issue
    task_file: str | None
    recent_subjects: list[str]

    @staticmethod
    def parse(created_event: str) -> "StoredPlan":
        plan = json.loads(created_event)["plan"]
        source = plan.get("source")
        return StoredPlan(
            goal=plan["goal"],
            workflow=_workflow(plan["workflow"]),
            place=JobPaths(**plan["place"]),
            subfolder=plan["subfolder"],
            port=plan["port"],
            project=plan["project"],
            unattended=plan.get("unattended", False),
            instructions=plan["instructions"],
            after=plan.get("after"),  # the first format had none
            name=plan.get("name"),
            has_source=bool(plan.get("source")),
            task_file=source["path"] if source and not source.get("tracked") else None,
            recent_subjects=plan.get("recent_subjects", []),
        )


def _workflow(stored: Json) -> "Workflow":
    from ..core.workflow import Stage, Workflow

    stages: list[Stage] = []
    for fields in stored["stages"]:
        # JSON has lists where a Stage has tuples.
        tuples: Json = {name: tuple(fields[name]) for name in fields if isinstance(fields[name], list)}
        stages.append(Stage(**(fields | tuples)))
    return Workflow(stored["name"], tuple(stages))
