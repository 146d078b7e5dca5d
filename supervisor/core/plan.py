"""What is settled when a job is created."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ..protocol.types import SandboxName
from ..rules.rules import Rules, covers
from .checkpoint import Change, JobPaths
from .titles import title_of
from .workflow import Stage, Workflow

# How the name of a job's branch begins. Git cannot have the first beside a branch that is named `outlast`.
BRANCHES = ("outlast/", "outlast-jobs/")


@dataclass(frozen=True)
class Agent:
    """Only the choice. Its command and environment are read from the configuration at each attempt."""

    name: str
    model: str | None = None
    loads: tuple[str, ...] = ()  # the instruction files that it reads without being told


@dataclass(frozen=True)
class Limits:
    stall: float  # seconds of silence from the model
    tool: float  # seconds for one call or check
    hold: float = 0  # seconds that an attempt waits for a person, before it is stopped
    time: float | None = None  # the seconds that are left of the budget
    cost_usd: float | None = None  # and the dollars

    def for_commands(self) -> "Limits":
        """Without the limits that only agents have."""
        return Limits(self.stall, self.tool)

    def overspent(self, seconds: float, cost_usd: float) -> str | None:
        if self.cost_usd is not None and cost_usd >= self.cost_usd:
            return "It has spent all of limits.cost_usd"
        if self.time is not None and seconds >= self.time:
            return "It has worked for all of limits.time"
        return None


@dataclass(frozen=True)
class Source:
    """The task file or the issue that the spec came from."""

    path: str  # or the issue, as it was named
    digest: str
    tracked: str | None = None  # the issue's own URL


@dataclass(frozen=True)
class Plan:
    goal: str
    owner: str
    task_class: str | None
    workflow: Workflow
    agent: Agent
    fallback: tuple[Agent, ...]
    retries: int
    rules: Rules
    place: JobPaths
    onto: str | None  # the branch that it started from, and lands on unless told otherwise
    subfolder: str  # where the person stood, and the agent starts
    dirty: bool  # the checkout's uncommitted files are part of the start
    port: int
    project: bool  # it began under a .outlast.toml, which then holds even if the checkout loses it
    instructions: dict[str, str]  # the repository's instruction files, by name
    variables: tuple[str, ...]  # the names in the environment of `run`; the values are never stored
    cast: dict[str, Agent] = field(default_factory=dict[str, Agent])  # for the stages that name their own
    protect: tuple[str, ...] = ()  # globs of the files that no agent may change
    umask: int | None = None  # that of `run`; without one, the supervisor's holds
    unattended: bool = False
    after: int | None = None  # the job whose finished files it starts from
    also_after: tuple[int, ...] = ()  # the jobs whose work is merged into those
    part_of: int | None = None  # the split job that made it
    races: int | None = None  # the first job of its race
    follow_up_of: int | None = None  # the landed job that it goes on from
    adopted: str | None = None  # the id of the conversation that it was made from
    adopted_files: tuple[str, ...] = ()  # the uncommitted files that the conversation wrote, which land
    name: str | None = None  # the title that its owner gave it
    recent_subjects: tuple[str, ...] = ()  # of the repository's commits, to show their style
    source: Source | None = None
    sandbox: SandboxName | None = None  # the one that worked on this machine, if the job starts here
    ledger: str | None = None  # a fork's is that of its source

    @property
    def parents(self) -> tuple[int, ...]:
        """The jobs that it comes after."""
        return () if self.after is None else (self.after, *self.also_after)

    @property
    def protections(self) -> tuple[str, ...]:
        """As rules."""
        return tuple(f"Edit({glob})" for glob in self.protect)

    def protected(self, changes: Iterable[Change]) -> list[Change]:
        """Those that no agent may make."""
        return [change for change in changes if any(covers(glob, change.path) for glob in self.protect)]

    def role(self, stage: Stage | None) -> str:
        """Stages with one role have one agent: a swap in one of them holds for all."""
        return stage.name if stage and (stage.name in self.cast or stage.reviews) else ""

    @property
    def issue(self) -> str | None:
        return self.source.tracked if self.source else None

    @property
    def title(self) -> str:
        return self.name or title_of(self.goal, from_file=self.source is not None)


def branch_name(job: int, uid: str, title: str, *, prefix_taken: bool = False) -> str:
    """The uid keeps two state folders from choosing one name in the same repository."""
    words = re.findall(r"[a-z0-9]{1,20}", title.lower())[:4]
    prefix = BRANCHES[1] if prefix_taken else BRANCHES[0]
    return prefix + "-".join([str(job), *words, uid[:4]])
