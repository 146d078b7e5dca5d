"""What is settled when a job is created."""

import re
from dataclasses import dataclass

from .checkpoint import Place
from .rules import Rules
from .text import headline
from .workflow import Workflow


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
    place: Place
    onto: str | None  # the branch that it started from, and lands on unless told otherwise
    subfolder: str  # where the person stood, and the agent starts
    dirty: bool  # the checkout's uncommitted files are part of the start
    port: int
    project: bool  # it began under a .outlast.toml, which then holds even if the checkout loses it
    instructions: dict[str, str]  # the repository's instruction files, by name
    variables: tuple[str, ...]  # the names in the environment of `run`; the values are never stored

    @property
    def title(self) -> str:
        return title_of(self.goal)


def title_of(goal: str) -> str:
    return headline(goal.lstrip("# \t\n").partition("\n")[0] or goal, 80)


def branch_name(job: int, uid: str, goal: str) -> str:
    """The uid keeps two state folders from choosing one name in the same repository."""
    words = re.findall(r"[a-z0-9]{1,20}", title_of(goal).lower())[:4]
    return "outlast/" + "-".join([str(job), *words, uid[:4]])
