"""A job's transcript. Only the steps around the view are read and laid out, so its length costs nothing."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from textual.content import Content

from ....supervisor.client.client import Client
from ....supervisor.client.snapshot import Snapshot
from ....supervisor.client.talk import EditSize
from ....supervisor.protocol.live import Live
from ..background import Feed
from ..pages import output
from ..pages.rows import Row
from ..row_pane import FAR, RowPane
from ..target import SelectedJob
from . import blocks, window
from .blocks import Block, Line
from .edit_counts import Edit, EditCounts
from .ending import ending
from .window import Wanted, Window

LEAST_REACH = 48  # steps that are read on each side of the view's first
LIVE_LINES = 6  # of a running call's output, while it is folded
SCROLL = 3  # lines that an arrow moves, inside a block that is not all in view


@dataclass
class Place:
    """Where a person is in one job."""

    picked: int | None = None
    top: tuple[int, int] | None = (
        None  # a step, and how many of its lines are above the view. None follows the end
    )
    expanded: set[int] = field(default_factory=set[int])


class Transcript(RowPane):
    DEFAULT_CSS = "Transcript { height: 1fr; overflow: hidden hidden; background: $background; }"
    ALLOW_SELECT = True

    def __init__(self, client: Client, moved: Callable[[], None]) -> None:
        super().__init__()
        self.place = Place()
        self.lines: list[Line] = []
        self.blocks: dict[int, Block] = {}
        self._moved, self._user = moved, client.env.get("USER", "")
        self._target: SelectedJob | None = None
        self._places: dict[int, Place] = {}
        self._order: list[int] = []  # the steps in `lines`
        self._starts: list[int] = []  # the first line of each, and then the line after the last
        self._around: int | None = None
        self._window: Window | None = None
        self._then: Callable[[], None] | None = None  # once what is wanted has been read
        self._live = Live()
        self._typing = False
        self._ending: list[Line] = []
        self._feed = Feed(self, client, self._read, self._show_window)
        self.edit_counts = EditCounts(self, client, self._edits_in_view)

    @property
    def job(self) -> int | None:
        return self._target.id if self._target else None

    @property
    def cursor(self) -> Block | None:
        """A picked step that the transcript leaves out is stood for by the one before it."""
        if self.place.picked is None or not self._order:
            return None
        return self.blocks[self._order[self._index(self.place.picked)]]

    @property
    def at_end(self) -> bool:
        """Whether the end is in view, with any request that waits."""
        return self.place.top is None and self._window is not None and not self._window.more_after

    def on_mount(self) -> None:
        self.set_interval(1, self._tick)

    def on_resize(self) -> None:
        self._write_ending()
        self.read_again()

    # From the store

    def show(self, target: SelectedJob | None) -> None:
        target = target and SelectedJob(target.job, request=target.request)
        before, self._target = self._target, target
        if (before and before.id) != self.job:
            self.place = self._places.setdefault(self.job or 0, Place())
            self._around = self.place.top and self.place.top[0]
            self.blocks, self._window, self._then, self._live = {}, None, None, Live()
            self.read_again()
        if target != before:
            self.edit_counts.job_runs = bool(target and target.moving)
            self._write_ending()

    def read_again(self) -> None:
        if wanted := self._wanted():
            self._feed.want(wanted)

    def stream(self, live: Live) -> None:
        if live != self._live:
            self._live = live
            self._lay_out()

    def set_typing(self, typing: bool) -> None:
        if typing != self._typing:
            self._typing = typing
            self._write_ending()

    def _wanted(self) -> Wanted | None:
        if not (self.job and self.size.width):
            return None
        reach = max(LEAST_REACH, 2 * self.size.height)
        return Wanted(self.job, self._around, reach, self.room, frozenset(self.place.expanded))

    def _read(self, snapshot: Snapshot, wanted: Wanted) -> Window | None:
        return window.read(snapshot, wanted, self._window, self._user)

    def _show_window(self, read: Window | None) -> None:
        if read and read.wanted.job == self.job:
            self._window, self.blocks = read, read.blocks
            self._lay_out()
        if self._then and self._window and self._window.wanted == self._wanted():
            then, self._then = self._then, None
            then()
        elif not read:
            return
        self._moved()

    def _write_ending(self) -> None:
        written = (
            ending(self._target, self.room, typing=self._typing) if self._target and self.size.width else []
        )
        if [each.plain for each in written] != [each.content.plain for each in self._ending[1:]]:
            self._ending = [Line(each) for each in [Content(), *written]] if written else []
        self._lay_out()

    def _lay_out(self) -> None:
        """Put the blocks end to end, and keep the same line at the top."""
        request = self._target.request if self._target else None
        self._order = [step for step in self.blocks if not request or step != request.step]
        self.lines, self._starts = [], []
        after_person = False
        for block in map(self.blocks.__getitem__, self._order):
            self._starts.append(len(self.lines))
            if after_person and block.lines[0] is not blocks.GAP:  # or the calls would look like theirs
                self.lines.append(blocks.GAP)
            self.lines += [*block.lines, *self._printed(block)]
            after_person = block.by_person
        self._starts.append(len(self.lines))
        if self._target and self._window and not self._window.more_after:
            if self._live.message:
                writing = blocks.writing(self._target.job.agent, self._live.message, self.room)
                self.lines += map(Line, [Content(), *writing])
            self.lines += self._ending
        self.set_length(len(self.lines))
        top = self.place.top
        self._scroll(self._starts[self._index(top[0])] + top[1] if top and self._order else FAR)
        self.edit_counts.count()

    def _printed(self, block: Block) -> list[Line]:
        text = self._live.outputs.get(block.step.step) if block.step.status == "running" else None
        if not text:
            return []
        if block.expanded:
            rows = [Row(each) for each in output.lines(text)]
        else:
            last = "\n".join(text.rstrip("\n").split("\n")[-LIVE_LINES:])
            rows = [Row(each, fit="clip") for each in output.lines(last)]
        return [Line(each, block.step.step) for each in blocks.under_bar(rows, self.room)]

    def _edits_in_view(self) -> list[Edit]:
        top = self.scroll_offset.y
        steps = [each.head.step for each in reversed(self.lines[top : top + self.size.height]) if each.head]
        return [Edit.of(self.job or 0, step) for step in steps if step.files and step.status != "running"]

    def _tick(self) -> None:
        """For the clocks of running calls."""
        if self.screen.is_active:
            self.repaint()

    # Moving

    def pick(self, step: int | None, then: Callable[[], None] | None = None) -> None:
        """Go to any step, or follow the end. `then` is called once it is in view."""

        def arrived() -> None:
            if step is not None and self._order:
                index, height = self._index(step), self.size.height
                if far or not 0 <= self._starts[index] - self.scroll_offset.y < height:
                    self._scroll(self._starts[index] - height // 3)  # with the words that led to it
                self._reveal(index, "top", margin=height // 3)
            if then:
                then()

        far = step is not None and not (self._order and self._order[0] <= step <= self._order[-1])
        self.place.picked = step
        if step is None:
            self.place.top = self._around = None
            self._scroll(FAR)
        elif far:
            self.place.top, self._around = (step, 0), step
        self._once_read(arrived)
        self._moved()

    def toggle(self) -> None:
        block = self.cursor
        if block and block.folds:
            self._remember_top(following=False)
            self.place.expanded ^= {block.step.step}
            self._once_read(lambda: self._reveal(self._index(block.step.step), "top"))

    def action_move(self, by: int) -> None:
        if abs(by) == FAR:
            self.pick(0 if by < 0 else None)
        elif self._order and self.place.picked is not None:
            self._step(self._index(self.place.picked), by)
        elif by < 0 and self._starts[-1:] and self._starts[-1] <= self.scroll_offset.y:  # a long ending
            self._scroll_by(-SCROLL)
        elif by < 0 and self._order:
            bottom = self.scroll_offset.y + self.size.height - 1
            self._pick_block(min(bisect_right(self._starts, bottom) - 1, len(self._order) - 1), "bottom")
        else:
            self._scroll_by(SCROLL)

    def action_page(self, by: int) -> None:
        before = self.scroll_offset.y
        self._scroll_by(by * max(self.size.height - 2, 1))
        top, stuck = self.scroll_offset.y, self.scroll_offset.y == before
        if stuck and by > 0 and self._window and not self._window.more_after:
            self.pick(None)
        elif self._order:
            middle = top if stuck and by < 0 else top + self.size.height // 2
            self.place.picked = self._order[min(bisect_right(self._starts, middle), len(self._order)) - 1]
            self._remember_top(following=False)
            self.repaint()
            self._moved()

    def on_mouse_scroll_up(self) -> None:
        self._scroll_by(-SCROLL)

    def on_mouse_scroll_down(self) -> None:
        self._scroll_by(SCROLL)

    def clicked(self, index: int) -> None:
        if index < len(self.lines) and self.lines[index].step is not None and not self.text_selection:
            self.place.picked = self.lines[index].step
            self._remember_top(following=False)
            if self.lines[index].head:
                self.toggle()
            self.repaint()
            self._moved()

    def show_line(self, index: int) -> None:
        """Put the cursor on a line's step, with that line in view."""
        self.place.picked = self.lines[index].step
        top, height = self.scroll_offset.y, self.size.height
        if not top <= index < top + height:
            self._scroll(index - height // 2)
        self._remember_top(following=False)
        self.repaint()
        self._moved()

    def _step(self, index: int, by: int) -> None:
        top, height = self.scroll_offset.y, self.size.height
        first, end = self._starts[index] + 1, self._starts[index + 1]
        in_view = first <= top + height and end > top
        if in_view and (first < top if by < 0 else end > top + height):
            self._scroll_by(by * SCROLL)
        elif 0 <= index + by < len(self._order):
            self._pick_block(index + by, "top" if by > 0 else "bottom")
        elif by > 0 and self._window and not self._window.more_after:
            self.pick(None)

    def _pick_block(self, index: int, side: Literal["top", "bottom"]) -> None:
        self.place.picked = self._order[index]
        self._reveal(index, side)
        self._moved()

    def _reveal(self, index: int, side: Literal["top", "bottom"], margin: int = 0) -> None:
        """As much of a block as fits. Of a taller one, that `side`; a top may keep a `margin` of lines above it."""
        top, height = self.scroll_offset.y, self.size.height
        first, end = self._starts[index], self._starts[index + 1]
        self._scroll(
            min(max(top, end - height), first - margin)
            if side == "top"
            else max(min(top, first), end - height)
        )
        self._remember_top(following=False)
        self.repaint()

    def _scroll_by(self, lines: int) -> None:
        self._scroll(self.scroll_offset.y + lines)
        self._remember_top(following=self.place.picked is None)
        self._moved()

    def _scroll(self, top: int) -> None:
        self.scroll_to(
            y=max(min(top, len(self.lines) - self.size.height), 0), animate=False, force=True, immediate=True
        )

    def _remember_top(self, *, following: bool) -> None:
        """After the view has moved. Near either end of what has been read, it reads on."""
        read, top = self._window, self.scroll_offset.y
        if not (read and self._order):
            return
        index = min(bisect_right(self._starts, top), len(self._order)) - 1
        if following and not read.more_after and top >= len(self.lines) - self.size.height:
            self.place.top = around = None
        else:
            self.place.top = (self._order[index], top - self._starts[index])
            margin = read.wanted.reach // 2
            near_start = read.more_before and index < margin
            near_end = read.more_after and len(self._order) - index < margin + self.size.height // 2
            around = self._order[index] if near_start or near_end or self._around is None else self._around
        if around != self._around:
            self._around = around
            self.call_after_refresh(self.read_again)
        self.edit_counts.count()

    def _once_read(self, then: Callable[[], None]) -> None:
        self._then = None
        if self._window and self._window.wanted == self._wanted():
            then()
            self.repaint()
        else:
            self._then = then
            self.read_again()

    def _index(self, step: int) -> int:
        """Of the last block that is not after a step."""
        return max(bisect_left(self._order, step + 1) - 1, 0)

    # Drawing

    def has_cursor(self, index: int) -> bool:
        cursor = self.cursor
        return cursor is not None and index < len(self.lines) and self.lines[index].step == cursor.step.step

    def identity(self, index: int) -> object:
        line = self.lines[index] if index < len(self.lines) else None
        return (line, blocks.clock(line.head.step), self._counts(line.head)) if line and line.head else line

    def row(self, index: int) -> Content:
        line = self.lines[index] if index < len(self.lines) else blocks.GAP
        return blocks.head(line, self._counts(line.head), self.room) if line.head else line.content

    def _counts(self, block: Block) -> EditSize | None:
        return self.edit_counts.known.get(Edit.of(self.job or 0, block.step))
