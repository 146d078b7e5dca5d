"""Workflows as people write them in TOML, and how one becomes a job's own."""

# ruff: noqa: RUF012 (pydantic copies defaults)

import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..core.workflow import END, REVIEW, Stage, Workflow
from ..protocol.types import Json, Refusal
from .toml_types import Duration, Table

IMPLEMENT = "Change the files in this worktree to reach the goal."
ANSWER = "Answer the question above."
READ_ONLY = "Change no file. The summary of your report is all that is passed on, so make it whole."
QUESTION = Workflow("question", (Stage("answer", "agent", ANSWER, read_only=True),))


def _check_not_empty(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("should be text that is not empty")
    return text


def _check_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,39}", text):
        raise ValueError("should be up to 40 letters, digits, spaces, dots and dashes")
    return text


def _check_datetime(value: object) -> object:
    if not isinstance(value, datetime) or value.year < 2000:
        raise ValueError("should be a date and a time, without quotes: 2027-01-31T09:00:00")
    return value


ShellCommand = Annotated[str, AfterValidator(_check_not_empty)]
ShellCommands = Annotated[
    list[ShellCommand], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class StageTable(Table):
    name: Annotated[str, AfterValidator(_check_name)]
    on_fail: str | None = None
    next: str | None = None
    max_rounds: int = Field(3, ge=1)

    def stage_fields(self) -> dict[str, Any]:
        """Return the fields of a `Stage` that go with this kind."""
        raise NotImplementedError


class AgentTable(StageTable):
    kind: Literal["agent"]
    agent: str | None = None
    model: str | None = None
    prompt: str | None = None
    read_only: bool = False
    invariants: ShellCommands = []

    def stage_fields(self) -> dict[str, Any]:
        default = IMPLEMENT
        if self.read_only:
            default = REVIEW if self.on_fail else ANSWER
        return {
            "prompt": self.prompt or default,
            "read_only": self.read_only,
            "invariants": tuple(self.invariants),
        }


class CheckTable(StageTable):
    kind: Literal["check"]
    run: ShellCommands = []

    def stage_fields(self) -> dict[str, Any]:
        return {"run": tuple(self.run)}


class GateTable(StageTable):
    kind: Literal["gate"]
    criteria: str = ""

    def stage_fields(self) -> dict[str, Any]:
        return {"prompt": self.criteria}


class WaitTable(StageTable):
    kind: Literal["wait"]
    time: Duration | None = None
    until: Annotated[datetime, BeforeValidator(_check_datetime)] | None = None
    file: ShellCommand | None = None
    run: ShellCommand | None = None
    every: Duration = 30
    timeout: Duration | None = None

    @model_validator(mode="after")
    def _check_one_condition(self) -> Self:
        if [self.time, self.until, self.file, self.run].count(None) != 3:
            raise ValueError("should have exactly one of `time`, `until`, `file` and `run`")
        if self.timeout and (self.time or self.until):
            raise ValueError("should have no `timeout`, which is for a `file` or a `run`")
        return self

    def stage_fields(self) -> dict[str, Any]:
        return {
            "seconds": self.time or self.timeout,
            "until": self.until.timestamp() if self.until else None,
            "file": self.file,
            "run": (self.run,) if self.run else (),
            "every": self.every,
        }


class EffectTable(StageTable):
    kind: Literal["effect"]
    run: ShellCommand
    probe: ShellCommand | None = None
    undo: ShellCommand | None = None

    def stage_fields(self) -> dict[str, Any]:
        return {"run": (self.run,), "probe": self.probe, "undo": self.undo}


class PartsTable(StageTable):
    kind: Literal["parts"]

    def stage_fields(self) -> dict[str, Any]:
        return {}


KINDS = {
    "agent": AgentTable,
    "check": CheckTable,
    "gate": GateTable,
    "wait": WaitTable,
    "effect": EffectTable,
    "parts": PartsTable,
}
AnyStage = Annotated[
    AgentTable | CheckTable | GateTable | WaitTable | EffectTable | PartsTable, Field(discriminator="kind")
]


class WorkflowTable(Table):
    stages: list[AnyStage] = Field(min_length=1, max_length=100)

    def freeze(self, name: str, checks: Sequence[str], folder: str) -> Workflow:
        """Make a job's own workflow from this table.

        A check stage with no commands of its own gets the job's, and is left out if there are none.
        """
        stages = [
            Stage(t.name, t.kind, on_fail=t.on_fail, next=t.next, max_rounds=t.max_rounds, **t.stage_fields())
            for t in self.stages
        ]
        workflow = Workflow(name, tuple(stages))
        if problem := workflow.problem():
            raise Refusal(f"The workflow {name}, stage `{problem[0]}`: {problem[1]}.")
        for stage in stages:
            if stage.kind == "check" and not stage.run:
                given = replace(workflow.stage(stage.name), run=tuple(checks), folder=folder)
                workflow = _map_stages(
                    workflow, lambda each, given=given: given if each.name == given.name else each
                )
                if not checks:
                    workflow = _without(workflow, given)
        if not workflow.stages:
            raise Refusal(f"The workflow {name} has only checks, and there are none. Give --check CMD.")
        return workflow


def built_in() -> Json:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    tables["planned"]["stages"] += tables["reviewed"]["stages"]
    return tables


def with_requirements(workflow: Workflow, protect: Sequence[str], mask: Callable[[str], str]) -> Workflow:
    """Add to each agent's prompt what it will be held to."""

    def extend_prompt(stage: Stage) -> Stage:
        if stage.kind != "agent":
            return stage
        lines = [stage.prompt]
        if stage.read_only:
            lines.append(READ_ONLY)
        else:
            checks = [
                command for each in workflow.path(stage) if each.kind == "check" for command in each.run
            ]
            lines += [f"Afterwards this must pass: {command}" for command in (*stage.invariants, *checks)]
            if protect:
                lines.append(f"Protected, so do not change: {', '.join(protect)}")
        return replace(stage, prompt=mask("\n".join(dict.fromkeys(lines))))

    return _map_stages(workflow, extend_prompt)


def _map_stages(workflow: Workflow, change: Callable[[Stage], Stage]) -> Workflow:
    return replace(workflow, stages=tuple(map(change, workflow.stages)))


def _without(workflow: Workflow, removed: Stage) -> Workflow:
    """Remove a stage, and send whatever led to it to the stage after it."""
    successor = workflow.after(removed)

    def reroute(stage: Stage) -> Stage:
        following, on_fail = stage.next, stage.on_fail
        if workflow.after(stage) == removed:
            following = successor.name if successor else END
        if on_fail == removed.name:
            on_fail = successor.name if successor else None
        return replace(stage, next=following, on_fail=on_fail)

    stages = [reroute(stage) for stage in workflow.stages if stage != removed]
    if removed == workflow.stages[0] and successor and successor != workflow.stages[1]:
        raise Refusal(
            f"The workflow {workflow.name}, stage `{removed.name}`: it has no checks. Give --check CMD."
        )
    return replace(workflow, stages=tuple(stages))
