"""Short pieces of text that the command line and the screen share: marks, times, sizes and outcomes."""

import time

from ...supervisor.protocol.text import count, headline, literal
from ...supervisor.protocol.types import Note, Step
from ...supervisor.protocol.views import JobView
from .colour import colourless

# Each state has a glyph as well as a colour, so that colour is never the only sign.
STATUS_MARKS = {
    "queued": ("·", "white"),
    "planning": ("*", "cyan"),
    "executing": ("*", "cyan"),
    "verifying": ("*", "cyan"),
    "waiting": ("~", "yellow"),
    "waiting_on_input": ("?", "yellow"),
    "paused": ("=", "yellow"),
    "interrupted": ("!", "red"),
    "blocked": ("!", "red"),
    "completed": ("+", "green"),
    "reverted": ("<", "white"),
    "cancelled": ("x", "white"),
}
REQUEST_HEADINGS = {"permission": "It wants to run", "question": "The question", "gate": "Approve it if"}
CAUSES = {
    "rate_limit": "usage limit",
    "check_failed": "a check fails",
    "review_failed": "the reviewer asks for changes",
    "effect_failed": "an effect failed",
}
STEP_COLOURS = {"running": "cyan", "failed": "red", "denied": "red", "interrupted": "yellow"}


def line(text: str, width: int = 200) -> str:
    """Anybody's text, on one line and harmless."""
    return literal(headline(colourless(text), width))


def joined(separator: str, *parts: str | None) -> str:
    """Join the parts that are not empty."""
    return separator.join(part for part in parts if part)


def cost(usd: float | None) -> str:
    if usd is None:
        return "-"
    return "<$0.01" if 0 < usd < 0.01 else f"${usd:.2f}"


def size(number: int) -> str:
    return f"{number / 1e6:,.1f} MB"


def span(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{seconds:.1f}s" if seconds < 10 else f"{int(seconds)}s"


def age(since: float) -> str:
    return span(max(0, time.time() - since))


def freed(size_in_bytes: int, worktrees: int) -> str:
    """What `gc` has done."""
    return f"Freed {size(size_in_bytes)}, and removed {count(worktrees, 'worktree')}."


def verb(step: Step) -> str:
    return step.tool or step.kind


def names_its_files(step: Step) -> bool:
    """Whether its title says which files it changed."""
    return (step.tool == "edit" or step.kind == "files") and all(path in step.title for path in step.files)


def changed_files(step: Step) -> str:
    first, *others = step.files
    name = line(first if len(first) <= 30 else first.rpartition("/")[2], 30)
    return f"{name} and {len(others):,} more" if others else name


def outcome(step: Step) -> str:
    """What came of a step: its files, anything but success, and its time."""
    parts: list[str] = []
    if step.files:
        files = count(len(step.files), "file") if names_its_files(step) else changed_files(step)
        parts.append(f"{files} (shared)" if step.shared else files)
    if step.status != "ok" and step.kind != "control":
        parts.append(step.status)
    if step.seconds is not None:
        parts.append(span(step.seconds))
    if step.undone:
        parts.append("undone")
    return "  ".join(parts)


def plain_cause(reason: str) -> str:
    """A reason may begin with the name of a failure, as JSON has it."""
    cause, colon, rest = reason.partition(": ")
    return CAUSES.get(cause, cause) + colon + rest


def reason(job: JobView) -> str:
    """Why a job has stopped or waits, and until when."""
    landed = f"Landed on {job.onto} as {job.landed[:8]}." if job.landed else ""
    text = line(plain_cause(job.reason or landed), 600)
    if not job.wake_at:
        return text
    soon = job.wake_at < time.time() + 5 * 86400
    until = time.strftime("%a %H:%M:%S" if soon else "%Y-%m-%d %H:%M", time.localtime(job.wake_at))
    swap = f". `outlast swap {job.id} AGENT` goes on now." if job.at_limit else ""
    return f"{text} (until {until}){swap}"


def proposed_lesson(note: Note) -> str:
    return f"Once it lands, later jobs are told this lesson (step {note.step}): {line(note.text, 1_000)}"
