"""Who wrote each line of a file, and why."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType

from ....supervisor.client import insight
from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.text import literal, middle_cut
from ...present.insight import author, blame_gutter
from ...present.wording import joined, line
from .. import theme
from ..pager import Chooser
from ..pages.rows import Page, Row, clipped, hint, page, sections
from ..row_pane import bound
from ..sender import CommandSender
from ..target import SelectedJob
from .fields import preview
from .finder import Finder, holds
from .frame import Dialog

MOST_FILES = 200
MOST_MESSAGE = 4_000  # bytes


class LineChoice(NamedTuple):
    number: int
    step: int  # that wrote it


class WhichFile(Finder):
    def __init__(self, sender: CommandSender, target: SelectedJob) -> None:
        super().__init__(sender, f"Blame a file of {target.name}", "One of the changed files, or any path")
        self._target = target

    def find(self, typed: str) -> Page:
        return page(_files, self._target.id, self._target.step, typed.strip())

    async def chose(self, value: object) -> None:
        await self.sender.open(Blame(self.sender, self._target, str(value)))


class Blame(Dialog):
    HINT = "↑ ↓ move · n next change · Enter goes to the step · Esc closes"
    BINDINGS: ClassVar[list[BindingType]] = [bound("enter", "visit"), bound("n", "next"), bound("q", "close")]

    def __init__(self, sender: CommandSender, target: SelectedJob, path: str) -> None:
        super().__init__(sender, f"Blame {line(path, 60)} in {target.name}", "large")
        self._file = (target.id, path, target.step)
        self._lines = Chooser(sender.client, page(_lines, *self._file), moved=self._explain).add_class("body")
        self._why = preview(sender.client, "").add_class("short")
        self._opened = False

    def body(self) -> ComposeResult:
        yield from (self._lines, self._why)

    def action_visit(self) -> None:
        if isinstance(chosen := self._lines.value, LineChoice):
            self.action_close()
            self.sender.navigator.turn_to(self._file[0], chosen.step)

    def action_next(self) -> None:
        """To the next run of lines that the job wrote, and round from the end."""
        lines = [row.value for row in self._lines.rows if isinstance(row.value, LineChoice)]
        runs = [
            each
            for above, each in zip([LineChoice(0, 0), *lines], lines, strict=False)
            if each.step not in (0, above.step)
        ]
        if runs and isinstance(chosen := self._lines.value, LineChoice):
            self._lines.choose(next((each for each in runs if each > chosen), runs[0]))

    def _explain(self) -> None:
        if not isinstance(chosen := self._lines.value, LineChoice):
            return
        self._why.show(page(_why, *self._file, chosen.number))
        if not self._opened:
            self._opened = True
            if not chosen.step:
                self.action_next()


def _files(snapshot: Snapshot, job: int, at: int, typed: str) -> Iterator[Row]:
    paths = [
        change.path
        for change in snapshot.work(job, at)
        if change.kind != "deleted" and holds(typed, change.path)
    ]
    yield from (clipped(line(path), value=path) for path in paths[:MOST_FILES])
    if typed and typed not in paths:
        yield clipped(line(typed), ("  as typed, from the top of the repository", theme.MUTED), value=typed)
    elif not paths:
        yield hint("The job has changed no file. Type a path.")


def _lines(snapshot: Snapshot, job: int, path: str, at: int) -> Iterator[Row]:
    lines = insight.blame_file(snapshot, job, path, at)
    for each in lines:
        gutter = (f"{blame_gutter(each, 10)} ", theme.FAINT if each.origin == "base" else "$secondary")
        text = literal(each.text.rstrip("\r")[:400]).expandtabs(4)
        yield clipped(gutter, (f"{each.line:5}  ", theme.MUTED), text, value=LineChoice(each.line, each.step))
    if not lines:
        yield hint("The file is empty.")


def _why(snapshot: Snapshot, job: int, path: str, at: int, number: int) -> Iterator[Row]:
    history = insight.blame_line(snapshot, job, path, number, at)
    blamed, message = history.blamed, history.last_message
    if blamed.origin == "base":
        yield hint(f"Line {number} came with the base, not from this job.")
        return
    who = joined(" ", author(blamed), blamed.model)
    yield Row(line(f"Line {number} was written at step {blamed.step}, by {who}: {history.title}"), "bold")
    yield from sections(
        {
            "It had just said": [Row(middle_cut(message.text, MOST_MESSAGE))] if message else [],
            "On record": [Row(line(f"{note.kind}: {note.text}", 600)) for note in history.decided],
        }
    )
