"""The views that answer `search`, `blame`, `bisect`, `compare`, `stats` and `export`.

They follow the rules of views.py. docs/traces.md defines each figure.
"""

from dataclasses import dataclass, field
from typing import Literal

from .frozen import frozen
from .types import ExportFormat, Facet, Note, Status, Step, TextFormat
from .views import INLINE, LineCounts

# A `command` is a set-up, a check or an effect.
LineOrigin = Literal["agent", "person", "command", "base", "unknown"]
BisectVerdict = Literal["pass", "fail", "skip"]
SwapKind = Literal["none", "person", "fallback"]


@dataclass(frozen=True, order=True)
class JobStep:
    """One step of one job."""

    job: int
    step: int


@frozen(kw_only=True)
class SearchHit:
    """A step that holds all the words of a search."""

    job: int
    found: Step = field(metadata={"json": INLINE})
    job_title: str
    excerpt: str  # one line around a word that was asked for, or "" if the step's title shows them all


@frozen(kw_only=True)
class BlamedLine:
    """A line of a file, and who wrote it."""

    line: int  # counted from 1
    text: str
    step: int  # for a line of the base: 0, or the step that merged it in
    origin: LineOrigin
    agent: str | None
    model: str | None


@frozen()
class AgentMessage:
    step: int
    text: str


@frozen(kw_only=True)
class LineHistory:
    """A line of a file, with what its writer had said and decided by then."""

    job: int
    path: str
    blamed: BlamedLine = field(metadata={"json": INLINE})
    written_as: str  # the file's name at that step
    title: str  # of that step, as are `at` and `shared`
    at: float
    shared: bool
    last_message: AgentMessage | None = field(metadata={"json": "said"})
    decided: tuple[Note, ...]  # the last few decisions, assumptions, dead ends and feedback


@frozen(kw_only=True)
class BisectRun:
    """One run of the command, at one step."""

    step: int
    verdict: BisectVerdict
    exit: int | None  # None if it ran out of time
    output: str
    setup: bool  # it was the set-up that failed


@frozen(kw_only=True)
class BisectProgress:
    """A piece of a bisect's work has begun, or a run is done."""

    doing: Literal["checkout", "setup", "run", "done"]
    step: int
    steps: int  # how many there are to choose from
    runs: tuple[BisectRun, ...]  # so far


@frozen(kw_only=True)
class BisectFound:
    """A bisect that found the first step at which the command fails."""

    job: int
    outcome: Literal["found"] = "found"
    suspects: tuple[int, ...]  # that step, after any that were skipped just before it
    step: int
    title: str
    agent: str | None
    files: tuple[str, ...]
    retry_at: int  # the step before the suspects
    retry: str  # the command that goes back there
    drop: (
        str | None
    )  # the command that takes only that step out, unless the job has ended or the step is a merge
    summary: str
    output: str
    runs: tuple[BisectRun, ...]
    notices: tuple[str, ...]


@frozen(kw_only=True)
class BisectNotFound:
    """A bisect that found no such step. Its JSON has the keys that a script looks at first, left empty."""

    job: int
    outcome: Literal["passes", "never_passed", "untestable"]
    suspects: tuple[()] = ()
    step: None = None
    retry: None = None
    summary: str
    output: str
    runs: tuple[BisectRun, ...]
    notices: tuple[str, ...]


BisectResult = BisectFound | BisectNotFound


@frozen(kw_only=True)
class ComparedJob:
    """A job beside its forks."""

    id: int
    title: str
    status: Status
    reason: str | None
    agent: str
    model: str | None
    checks: Literal["passed", "failed", "none"]
    landed: str | None
    result: str | None
    added: int  # lines of the whole change, which `land` would bring
    removed: int
    forked_from: JobStep | None
    files: tuple[LineCounts, ...]
    since: int  # the step at which the jobs parted; the three figures below count from there
    steps: int
    cost_usd: float | None
    seconds: float  # of work


@frozen()
class Rate:
    """`count` out of `n`, with its Wilson 95% interval from `low` to `high`. With no `n`, the rest is None."""

    count: int
    n: int
    rate: float | None
    low: float | None
    high: float | None

    @property
    def interval(self) -> str:
        """The interval as text, such as "45-94%"."""
        if self.low is None or self.high is None:
            return ""
        return f"{self.low * 100:.0f}-{self.high:.0%}"

    @property
    def as_record(self) -> str:
        """A rate of success as text, such as "7 of 9 succeeded (45-94%)"."""
        return f"{self.count} of {self.n} succeeded ({self.interval})" if self.n else "no record yet"


@frozen(kw_only=True)
class TotalStats:
    """How all the chosen jobs ended."""

    jobs: int
    success: Rate
    excused: int
    unfinished: int
    cost_usd: float | None  # the sum over the `cost_n` jobs whose cost is known
    cost_n: int


@frozen(kw_only=True)
class GroupStats:
    """How the agents of one group did. Cost, seconds and interventions are means for a job."""

    facets: dict[Facet, str | None] = field(metadata={"json": INLINE})  # only those that were grouped by
    success: Rate
    excused: int
    unfinished: int
    first_pass: Rate
    cost_usd: float | None  # over the `cost_n` jobs whose cost is known
    cost_n: int
    seconds: float | None
    interventions: float | None


@frozen(kw_only=True)
class FailureStats:
    """How often one agent's work failed in one way."""

    agent: str | None
    stage: str
    kind: str
    origin: str
    count: int
    step: int  # the median
    examples: tuple[JobStep, ...]  # the latest first


@frozen()
class SwapStats:
    """How the jobs ended that had this kind of swap."""

    swap: SwapKind
    success: Rate


@frozen(kw_only=True)
class GateStats:
    """How often one gate changed the work."""

    workflow: str
    stage: str
    changed: Rate
    reverted: int  # jobs that it let through, and that were reverted


@frozen(kw_only=True)
class Statistics:
    total: TotalStats
    groups: tuple[GroupStats, ...]
    failures: tuple[FailureStats, ...]
    swaps: tuple[SwapStats, ...]
    gates: tuple[GateStats, ...]


@frozen(kw_only=True)
class ExportedText:
    """An export that was written to no file."""

    job: int
    format: TextFormat
    text: str


@frozen(kw_only=True)
class ExportedFile:
    """An export that was written to a file."""

    job: int
    format: ExportFormat
    path: str  # absolute
    text: str  # a line that says so
    notices: tuple[str, ...] = field(default=(), metadata={"json": None})
