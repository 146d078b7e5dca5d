"""One step's change, that between two steps, or a job's whole."""

import re
from collections.abc import Iterator
from itertools import takewhile

from textual.content import Content

from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.text import count
from ....supervisor.protocol.views import DiffView
from ...present import wording
from ..theme import HEADING, MUTED
from .rows import CUT, MOST, Row, bounded, hint
from .step import output

STYLES = {"+": "$success on $success 10%", "-": "$error on $error 10%", " ": "", "\\": MUTED}
HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
HEADER = re.compile(r"^diff --git .*?(?=^@@|^diff --git |\Z)", re.MULTILINE | re.DOTALL)
FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
REDUNDANT = (
    "index ",
    "--- ",
    "+++ ",
    "similarity index ",
    "rename from ",
    "rename to ",
)  # of a file's heading


def of_step(snapshot: Snapshot, job: int, at: int, following: bool) -> Iterator[Row]:
    """Most steps change nothing. While the trace runs on the last change stays in view; else the step's text."""
    changed = snapshot.last_change(job, at)
    if not following and changed != at:
        changed = None
    if changed != at:
        running = snapshot.step(job, at).status == "running"
        text = f"Step {at} has changed no file so far." if running else f"Step {at} changed no file."
        yield hint(f"{text} The last change was step {changed}:" if changed else text)
    if changed:
        yield from files(snapshot.step_diff(job, changed).text, f"diff {job} {changed}")
    else:
        yield from (Row(), *output(snapshot, job, at))


def between(snapshot: Snapshot, job: int, start: int, end: int) -> Iterator[Row]:
    diff = snapshot.diff(job, start, end)
    return _summed(diff, f"From step {start} to step {end}", f"diff {job} {start} {end}")


def whole(snapshot: Snapshot, job: int) -> Iterator[Row]:
    yield from (hint(wording.proposed_lesson(note)) for note in snapshot.proposed_lessons(job))
    yield from _summed(snapshot.whole_diff(job), "The whole change", f"diff {job}")


def files(text: str, command: str) -> Iterator[Row]:
    """Every file is named. If they are too long together, the longest are folded. `command` prints them all."""
    parts = [part for part in FILE_START.split(text) if part]
    if len(parts) == 1:
        yield from bounded(text, command, patch)
        return
    room, shown = MOST, set[int]()
    for index in sorted(range(len(parts)), key=lambda index: len(parts[index])):
        room -= len(parts[index].encode())
        if room >= 0:
            shown.add(index)
    for index, part in enumerate(parts):
        if index in shown or not part.startswith("diff --git "):
            yield from bounded(part, command, patch)
        else:
            yield from bounded(part.partition("\n@@")[0], command, patch)
            yield hint("Folded: +{:,} -{:,}. d opens Review, which shows it.".format(*_counts(part)))


def patch(lines: list[str]) -> Iterator[Row]:
    old = new = 0
    part = "heading"  # or "hunk", or "cut" while a cut has left the line numbers unknown
    for index, text in enumerate(lines):
        sign = text[:1]
        if text.startswith("diff --git "):
            part = "heading"
            yield Row(_file_name(lines[index : index + 6]), HEADING)
        elif hunk := HUNK.match(text):
            part, old, new = "hunk", int(hunk[1]), int(hunk[2])
            yield Row(text, MUTED, " " * 10)
        elif part == "heading" and text.startswith("# "):
            yield Row(text.removeprefix("# "), "$warning")
        elif part == "heading" and not CUT.fullmatch(text):
            if not text.startswith(REDUNDANT):
                yield hint(text)
        elif part == "hunk" and sign in STYLES:
            numbers = f"{old if sign in ' -' else '':>4} {new if sign in ' +' else '':>4} "
            if sign in " -":
                old += 1
            if sign in " +":
                new += 1
            yield Row(text, STYLES[sign], numbers)
        else:
            part = "cut"
            yield Row(text, STYLES.get(sign, ""))


def _summed(diff: DiffView, what: str, command: str) -> Iterator[Row]:
    if not diff.files:
        yield hint(f"{what}: no file differs.")
        if diff.left_out:
            yield from bounded(diff.text, command, patch)
        return
    added, removed = _counts(diff.text)
    number = diff.files - diff.text.count("\nrename to ")
    size = [(f"+{added:,} ", "$success"), (f"-{removed:,}", "$error")]
    yield Row(Content.assemble((f"{what}: {count(number, 'file')}, ", MUTED), *size))
    yield from files(diff.text, command)


def _counts(text: str) -> tuple[int, int]:
    hunks = HEADER.sub("", text)
    return hunks.count("\n+"), hunks.count("\n-")


def _file_name(heading: list[str]) -> str:
    """Of `diff --git a/NAME b/NAME` and the lines below it. A quoted name stays as git wrote it."""
    pair = heading[0].removeprefix("diff --git ")
    name = pair[2 : len(pair) // 2]
    if pair == f"a/{name} b/{name}":
        return name
    own = takewhile(lambda text: not text.startswith("diff --git "), heading[1:])
    return (
        " → ".join(text.split(" ", 2)[2] for text in own if text.startswith(("rename from ", "rename to ")))
        or pair
    )
