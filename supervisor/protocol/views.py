"""What clients read: jobs, steps, requests and the rest, as plain frozen dataclasses.

`to_json` turns a view into the public JSON. Its keys are the view's fields, in their order, unless a field's
`metadata={"json": ...}` gives another key, None to leave it out, or INLINE to put the keys of the field's value in
its place. `"as"` names a function that gives the value's JSON. This module must stay cheap to import.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from typing import Any, Literal, cast

from .frozen import frozen
from .queues import QueueView
from .types import MOVING, JobAction, LeftOut, Note, Origin, Overlap, SandboxName, Status, Step, request_name

INLINE = "*"
PRIVATE = {"json": None}


@frozen()
class StageView:
    name: str
    kind: str


@frozen()
class Activity:
    """What a working job is at."""

    title: str
    tool: str | None
    since: float | None  # when the call began. None if no call runs, and this is only its latest step


@frozen(kw_only=True)
class JobView:
    """A job, as `outlast ls` lists it."""

    id: int
    title: str
    owner: str
    task_class: str | None = field(metadata={"json": "class"})
    step: int
    repo: str
    worktree: str
    branch: str
    base: str
    created_at: float
    updated_at: float
    status: Status
    reason: str | None
    wake_at: float | None
    cost_usd: float | None
    input_tokens: int
    output_tokens: int
    workflow: str
    stages: tuple[StageView, ...]
    working: bool  # an attempt is open
    conversation: str | None
    stage: str
    agent: str
    model: str | None
    result: str | None
    checks: Literal["passed", "failed", "none"]
    onto: str | None
    landed: str | None  # the commit
    pr_url: str | None
    issue: str | None  # its URL
    queue: str | None  # the tracker queue that made it
    worker: str = field(metadata={"json": "on"})
    sandbox: SandboxName | None  # None until it is known, as on another machine
    # The size of its change. None if that has yet to be measured, or its files can no longer be read.
    added: int | None  # lines
    removed: int | None
    files: int | None = field(metadata=PRIVATE)
    # How it stands to other jobs. store/relations.py explains these.
    after: tuple[int, ...]
    parts: tuple[int, ...]
    part_of: int | None
    stale: tuple[int, ...]
    overlaps: tuple[Overlap, ...]
    queue_place: int | None
    # What tells one kind of `waiting`, `completed` or `blocked` from another.
    waits_for: tuple[int, ...] = field(metadata=PRIVATE)  # jobs
    in_line: bool = field(metadata=PRIVATE)  # it is finished, and waits for its turn to land
    at_limit: bool = field(metadata=PRIVATE)  # it sleeps until its agent's usage limit resets
    bounced: bool = field(metadata=PRIVATE)  # its last landing came to nothing
    read_only: bool = field(metadata=PRIVATE)  # it only answers a question
    fix: str | None = field(metadata=PRIVATE)  # the command that gets a blocked job going
    guesses: int = field(
        metadata=PRIVATE
    )  # its agents' assumptions, and questions that nobody could be asked
    refusals: int = field(metadata=PRIVATE)  # calls and writes that it was denied
    request: "RequestView | None" = field(metadata=PRIVATE)  # the oldest that waits
    doing: Activity | None = field(metadata=PRIVATE)  # while an attempt is open
    can: frozenset[JobAction] = field(metadata=PRIVATE)  # what can be done to it now

    @property
    def active(self) -> bool:
        """Whether it moves by itself, or has an agent that is held at a request and so still runs."""
        return self.status in MOVING or (self.status == "waiting_on_input" and self.working)


@frozen()
class TodoItem:
    text: str
    status: str


@frozen(kw_only=True)
class AttemptView:
    number: int
    agent: str | None
    model: str | None
    stage: str
    outcome: str
    failure: str | None
    origin: Origin | None
    first_step: int
    last_step: int | None


@frozen(kw_only=True)
class RequestView:
    """Something that a job has asked of a person."""

    id: int = field(metadata={"as": request_name})
    job: int
    title: str  # the job's
    owner: str
    kind: str  # permission, question or gate
    about: str  # call, question, gate, no_result, effect or task
    stage: str
    text: str
    why: str
    options: tuple[str, ...]
    step: int
    at: float
    state: str
    author: str | None  # of the answer
    answer: str | None
    scope: str | None
    answered_step: int | None


@frozen(kw_only=True)
class RequestDetail(RequestView):
    """A request, with all that a person needs to decide it."""

    done: tuple[str, ...]  # what the job has done so far
    diff: str  # on which it is, or was, decided
    next: str | None  # the commands that settle it, while it waits
    record: str | None = None  # for a gate: how this agent has done on such tasks


@frozen(kw_only=True)
class EffectView:
    """A command that acts outside the worktree."""

    key: str
    command: str
    state: str
    job: int
    step: int


@frozen()
class FileGap:
    """A path that checkpoints do not cover."""

    path: str
    reason: str


@frozen()
class StepGap:
    """A call that was not held at the barrier."""

    step: int
    reason: str


@frozen(kw_only=True)
class JobDetail(JobView):
    """A job with its record, as `outlast show` prints it."""

    goal: str
    message: str | None  # of the commit that would land it; None if it only answers a question
    spec: dict[str, str]  # the goal's text, by heading
    head: str | None
    port: int  # its OUTLAST_PORT
    todo: tuple[TodoItem, ...]
    attempts: tuple[AttemptView, ...]
    notes: tuple[Note, ...]
    requests: tuple[RequestView, ...]
    effects: tuple[EffectView, ...]
    gaps: tuple[FileGap | StepGap, ...]
    left_out: tuple[LeftOut, ...]


@frozen(kw_only=True)
class StepDetail(Step):
    """A step with its whole texts."""

    text: str  # for a call, its input
    output: str
    diff: str


@frozen()
class FileChange:
    """How one file differs between two steps."""

    path: str
    kind: Literal["added", "deleted", "changed"]


@frozen()
class LineCounts:
    """The lines that a change adds to one file and removes from it. Both are None if it is not text."""

    path: str
    added: int | None
    removed: int | None


@frozen()
class DiffView:
    """A change to a job's files, as git writes it. Secrets are masked."""

    job: int
    start: int
    end: int
    text: str
    files: int = field(metadata=PRIVATE)  # how many differ
    left_out: tuple[LeftOut, ...] = ()  # of the whole change; the text begins with them too


@dataclass(frozen=True)
class Board:
    """Every job, and all that waits for a person."""

    jobs: dict[int, JobView] = field(default_factory=dict[int, JobView])
    requests: list[RequestView] = field(default_factory=list[RequestView])
    supervised: bool = False
    spent: float | None = None  # dollars since a given time, removed jobs included
    versions: dict[int, object] = field(default_factory=dict[int, object], compare=False)
    daily_usd: float | None = None  # the limit, while a supervisor runs
    queues: list[QueueView] = field(default_factory=list[QueueView])
    news: dict[int, int] = field(default_factory=dict[int, int])  # each job's last step that is worth a look


@frozen()
class ProcessView:
    """One of a job's processes, and what it uses."""

    job: int
    pid: int
    parent: int
    depth: int
    command: str
    cpu_percent: float
    memory_mb: float
    on: str = "local"  # the worker on whose machine it runs, where alone its pid means anything


@frozen()
class DoctorFinding:
    """Whether one part of the installation works."""

    name: str
    state: Literal["ok", "missing", "broken"]  # what is missing can be done without
    detail: str
    supports: dict[str, str] = field(default_factory=dict[str, str])  # of an agent, as tested


@frozen(kw_only=True)
class AgentChoice:
    """A configured agent, and whether it can work now."""

    name: str
    model: str | None
    installed: bool
    limited_until: float | None  # when its usage limit ends
    loads: tuple[str, ...]  # the instruction files that it reads by itself


@frozen(kw_only=True)
class AgentChoices:
    """The agents for a job in one repository."""

    agents: tuple[AgentChoice, ...]
    usual: str | None  # the job's own, or else the configured default
    has_workers: bool  # a remote worker may have an agent that is not installed here


def to_json(value: object) -> Any:
    """The public JSON of a view, or of lists and dicts that hold views."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (list, tuple)):
        return [to_json(item) for item in cast(list[object], value)]
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in cast(dict[str, object], value).items()}
    public: dict[str, Any] = {}
    for name, key, convert in _json_keys(type(value)):
        if key == INLINE:
            public.update(to_json(getattr(value, name)))
        else:
            public[key] = convert(getattr(value, name))
    return public


@cache
def _json_keys(view: type) -> list[tuple[str, str, Callable[[Any], Any]]]:
    """Each public field's name, its key, and what gives its JSON."""
    if not is_dataclass(view):
        raise TypeError(f"{view} is not a view.")
    keys = [(each, each.metadata.get("json", each.name)) for each in fields(view)]
    return [(each.name, key, each.metadata.get("as", to_json)) for each, key in keys if key is not None]
