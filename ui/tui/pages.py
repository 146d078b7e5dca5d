"""What each tab says about a step. A new tab is one more entry in PAGES. All this runs in a thread."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from textual.content import Content

from ...supervisor.core import brief
from ...supervisor.core.text import literal, middle_cut
from ...supervisor.core.words import Refusal
from ...supervisor.store import diffs, facts, jobs
from ...supervisor.store.reader import Reader
from ..wording import line
from .look import MUTED

MOST = 100_000  # bytes of one text
LOOK_BACK = 100  # steps, for the last change
HEADING = "bold $primary"
DIFF_STYLES = {"+": "$success on $success 10%", "-": "$error on $error 10%", " ": "", "\\": MUTED}
TODO_MARKS = {"completed": ("[x] ", MUTED), "in_progress": ("[>] ", "bold")}
HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
CUT = re.compile(r"\[[\d,]+ bytes cut\]")
REDUNDANT = ("index ", "--- ", "+++ ")  # of a file's heading


class Row(NamedTuple):
    text: str = ""
    style: str = ""
    gutter: str = ""


class View(NamedTuple):
    job: int
    step: int
    tab: str
    width: int


def read(reader: Reader, view: View) -> tuple[View, list[Row]]:
    try:
        rows = list(PAGES[view.tab](reader, view.job, view.step))
    except Refusal as refusal:
        rows = [Row(line(str(refusal), 600), "$error")]
    return view, [part for row in rows for part in _wrap(row, view.width)]


def _diff(reader: Reader, job: int, at: int) -> Iterator[Row]:
    """Most steps change nothing, so the last change stays in view while the trace runs on."""
    recent = reader.find(job, reader.lineage(job, at), most=LOOK_BACK)
    changed = next((step.step for step in reversed(recent) if step.files), None)
    if changed != at:
        running = jobs.trace(reader, job, at, at)[0].status == "running"
        said = f"Step {at} has changed no file so far." if running else f"Step {at} changed no file."
        then = f"The last change was step {changed}:" if changed else "Press 2 for its text and output."
        yield Row(f"{said} {then}", MUTED)
    if changed:
        text = diffs.diff(reader, job, changed - 1, changed)
        yield from _bounded(text, f"diff {job} {changed}", _patch)


def _output(reader: Reader, job: int, at: int) -> Iterator[Row]:
    step, (text, output) = jobs.trace(reader, job, at, at)[0], reader.texts(job, at)
    whole = f"trace {job} {at}"
    if step.kind not in ("tool", "check"):
        yield from _bounded(text or step.title, whole)
        return
    yield Row("Input", HEADING)
    yield from _bounded(text or step.title, whole)
    yield from (Row(), Row("Output", HEADING))
    if output:
        yield from _bounded(output, whole)
    else:
        yield Row("It comes when the call ends." if step.status == "running" else "None.", MUTED)


def _record(reader: Reader, job: int, at: int) -> Iterator[Row]:
    todo, notes = reader.standing(job, at)["progress"]["todo"], reader.notes(job, at)
    if not todo and not notes:
        yield Row(f"No notes or to-do list at step {at}. Press m to tell the agent something.", MUTED)
    if todo:
        yield Row("To do", HEADING)
        for text, status in todo:
            mark, style = TODO_MARKS.get(status, ("[ ] ", ""))
            yield Row(line(text), style, mark)
        yield Row()
    if notes:
        yield Row("Notes", HEADING)
        said = [
            f"{n.kind} ({n.author}, step {n.step}{', about undone work' if n.undone else ''})\n{n.text}"
            for n in notes
        ]
        heads = {literal(text.partition("\n")[0]) for text in said}
        for row in _bounded("\n".join(said), f"show {job} --at {at}"):
            yield row._replace(style="$warning") if row.text in heads else row._replace(gutter="  ")


def _brief(reader: Reader, job: int, at: int) -> Iterator[Row]:
    for row in _bounded(brief.brief(facts.gather(reader, job, at)), f"brief {job} --at {at}"):
        yield row._replace(style=HEADING) if row.text.startswith("#") else row


PAGES: dict[str, Callable[[Reader, int, int], Iterator[Row]]] = {
    "Diff": _diff,
    "Output": _output,
    "Record": _record,
    "Brief": _brief,
}


def _plain(lines: list[str]) -> Iterator[Row]:
    return map(Row, lines)


def _bounded(text: str, whole: str, style: Callable[[list[str]], Iterator[Row]] = _plain) -> Iterator[Row]:
    """`whole` is the command that prints all of it."""
    kept = middle_cut(text, MOST)
    mend = f"`outlast {whole}` prints the whole."
    if kept != text:
        yield Row(f"The middle is cut. {mend}", "bold $warning")
    for row in style(literal(kept).replace("\r\n", "\n").removesuffix("\n").split("\n")):
        yield Row(f"{row.text} {mend}", "bold $warning") if kept != text and CUT.fullmatch(row.text) else row


def _patch(lines: list[str]) -> Iterator[Row]:
    old = new = 0
    part = "heading"  # or "hunk", or "cut" while a cut has left the line numbers unknown
    for text in lines:
        sign = text[:1]
        if text.startswith("diff --git "):
            part = "heading"
            yield Row(_file_name(text.removeprefix("diff --git ")), HEADING)
        elif hunk := HUNK.match(text):
            part, old, new = "hunk", int(hunk[1]), int(hunk[2])
            yield Row(text, MUTED, " " * 10)
        elif part == "heading" and not CUT.fullmatch(text):
            yield from [] if text.startswith(REDUNDANT) else [Row(text, MUTED)]
        elif part == "hunk" and sign in DIFF_STYLES:
            numbers = f"{old if sign in ' -' else '':>4} {new if sign in ' +' else '':>4} "
            old, new = old + (sign in " -"), new + (sign in " +")
            yield Row(text, DIFF_STYLES[sign], numbers)
        else:
            part = "cut"
            yield Row(text, DIFF_STYLES.get(sign, ""))


def _file_name(pair: str) -> str:
    """Of `a/NAME b/NAME`. A rename or a quoted name stays as git wrote it."""
    name = pair[2 : len(pair) // 2]
    return name if pair == f"a/{name} b/{name}" else pair


def _wrap(row: Row, width: int) -> list[Row]:
    content, room = Content(row.text.expandtabs(4)), max(width - len(row.gutter), 10)
    first, *rest = [content] if content.cell_length <= room else content.wrap(room)
    indent = " " * len(row.gutter)
    return [row._replace(text=first.plain), *(Row(part.plain, row.style, indent) for part in rest)]
