"""The text that the command line and the screen share for `stats`, `compare`, `blame` and `bisect`."""

from ...supervisor.protocol.insight import (
    BisectVerdict,
    BlamedLine,
    FailureStats,
    GroupStats,
    Statistics,
    TotalStats,
)
from . import wording

VERDICTS: dict[BisectVerdict, str] = {"pass": "passes", "fail": "fails", "skip": "is skipped"}
ORIGINS = {"base": "the base", "person": "a person", "command": "a command", "unknown": "someone unknown"}


def not_counted(stats: TotalStats | GroupStats) -> list[str]:
    """What a success rate leaves out, such as "2 excused"."""
    counts = {"excused": stats.excused, "unfinished": stats.unfinished}
    return [f"{number} {why}" for why, number in counts.items() if number]


def known_cost(total: TotalStats) -> str:
    """Such as "$4.20 for the 3 with a known cost"."""
    return f"{wording.cost(total.cost_usd)} for the {total.cost_n} with a known cost"


def failure_shares(stats: Statistics) -> list[tuple[FailureStats, float]]:
    """Each failure, with the length of its bar as a share of the longest."""
    most = max((failure.count for failure in stats.failures), default=1)
    return [(failure, failure.count / most) for failure in stats.failures]


def latest_example(failure: FailureStats) -> str:
    latest = failure.examples[0]
    return f"job {latest.job}, step {latest.step}"


def blame_gutter(blamed: BlamedLine, width: int) -> str:
    """The step and the writer of a line, in columns. `width` is the writer's."""
    return f"{blamed.step or '':>5} {writer(blamed, width):{width}}"


def author(blamed: BlamedLine) -> str:
    """Who wrote a line, as a sentence names them."""
    return blamed.agent or ORIGINS[blamed.origin]


def writer(blamed: BlamedLine, width: int) -> str:
    """The agent that wrote a line, or else its origin."""
    return wording.line(blamed.agent or blamed.origin, width)
