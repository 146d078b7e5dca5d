"""A step's own text, and the brief as it stood at it."""

from collections.abc import Iterator

from ....supervisor.client.snapshot import Snapshot
from ..theme import HEADING
from .output import rows as coloured_rows
from .rows import Row, bounded, hint, sections

CALLS = ("tool", "check", "effect")


def output(snapshot: Snapshot, job: int, at: int, printed: str = "") -> Iterator[Row]:
    """`printed` is the end of what a running call has printed so far."""
    step = snapshot.step(job, at)
    text, answer = snapshot.step_texts(job, at)
    answer = answer or printed
    if step.kind not in CALLS and not answer:
        return coloured_rows(text or step.title, "y")
    nothing = hint("None so far." if step.status == "running" else "None.")
    given = coloured_rows(text or step.title, "Y")
    return sections({"Input": given, "Output": coloured_rows(answer, "y") if answer else [nothing]})


def brief(snapshot: Snapshot, job: int, at: int, loads: tuple[str, ...] | None = None) -> Iterator[Row]:
    """`loads` are the instruction files that the agent reads by itself, if it is not the job's agent."""
    for row in bounded(snapshot.brief(job, at, loads), f"brief {job} --at {at}"):
        yield row._replace(style=HEADING) if str(row.text).startswith("#") else row
