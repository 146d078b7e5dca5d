"""A job's plan: stages, and the routes between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Stage:
    name: str
    kind: Literal["agent", "check"]
    prompt: str = ""  # what an agent must do here
    run: tuple[str, ...] = ()  # a check's shell commands
    folder: str = ""  # where they run, inside the worktree
    read_only: bool = False
    on_fail: str | None = None  # without a route, a failure blocks the job
    max_rounds: int = 3  # how often it may fail before the job blocks


@dataclass(frozen=True)
class Workflow:
    name: str
    stages: tuple[Stage, ...]

    @property
    def read_only(self) -> bool:
        return all(stage.read_only for stage in self.stages)

    @property
    def final_checks(self) -> Stage | None:
        """The first stage after the last agent's: what must pass again when the files change."""
        return self.after(self.agent_stage(self.stages[-1]))

    def stage(self, name: str) -> Stage:
        return next(stage for stage in self.stages if stage.name == name)

    def after(self, stage: Stage) -> Stage | None:
        return next(iter(self.stages[self.stages.index(stage) + 1 :]), None)

    def agent_stage(self, stage: Stage) -> Stage:
        """Where feedback and a swap take effect: this stage, or the nearest before it that has an agent."""
        return [each for each in self.stages[: self.stages.index(stage) + 1] if each.kind == "agent"][-1]


def simple(checks: Sequence[str], folder: str, mask: Callable[[str], str]) -> Workflow:
    must_pass = "".join(f"\nAfterwards this must pass: {mask(check)}" for check in checks)
    implement = Stage(
        "implement", "agent", f"Change the files in this worktree to reach the goal.{must_pass}"
    )
    verify = Stage("verify", "check", run=tuple(checks), folder=folder, on_fail=implement.name)
    return Workflow("simple", (implement, verify) if checks else (implement,))


def question() -> Workflow:
    prompt = (
        "Answer the question above. Change no file. Give your whole answer as the summary of your report."
    )
    return Workflow("question", (Stage("answer", "agent", prompt, read_only=True),))
