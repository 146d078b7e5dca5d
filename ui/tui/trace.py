"""A job's steps. Row N is step N, and only the pages around the view are read."""

import time
from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.message import Message

from ...supervisor.core.words import Json, Step
from ...supervisor.service.client import Client
from ...supervisor.store import jobs
from ...supervisor.store.reader import Reader
from .. import wording
from ..wording import line
from . import look
from .background import Feed
from .lines import Lines

PAGE = 64  # steps
ROOM_FOR_AGENT = 90  # columns
KIND_STYLES = {"control": "$secondary", "note": "$warning", "thought": look.MUTED, "brief": look.MUTED}


class Window(NamedTuple):
    job: int
    first: int
    last: int


class Trace(Lines):
    BORDER_TITLE = "Steps"

    class Moved(Message):
        """The cursor moved, or the step under it may have changed."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.latest = -1
        self.steps: dict[int, Step] = {}
        self._job: int | None = None
        self._pinned: int | None = None  # None while the cursor follows the latest step
        self._window: Window | None = None
        self._feed = Feed(self, client, _read, self._show_steps)

    @property
    def following(self) -> bool:
        return self._pinned is None

    @property
    def cursor(self) -> int:
        return self.latest if self._pinned is None else self._pinned

    def show(self, job: Json | None) -> None:
        if (job and job["id"]) != self._job:
            self._job, self.latest = (job["id"], job["step"]) if job else (None, -1)
            self.steps = {}
            self.set_length(self.latest + 1)
            self.follow()
        self._load(again=True)

    def follow(self) -> None:
        self._pin(None)

    def action_move(self, by: int) -> None:
        wanted = self.cursor + by
        self._pin(None if wanted > self.latest else max(wanted, 0))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (step := self.scroll_offset.y + offset.y) <= self.latest:
            self._pin(step)

    def on_resize(self) -> None:
        self.reveal(self.cursor)
        self._load()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self.following and new_value < min(old_value, self.max_scroll_y):  # the wheel or the scrollbar
            self._pin(self.latest, reveal=False)
        self._load()

    def has_cursor(self, index: int) -> bool:
        return index == self.cursor

    def row(self, index: int, width: int) -> Content:
        if index > self.latest:
            return Content()
        mark = "▌" if index == self.cursor else " "
        start = Content.assemble(
            (mark, "$primary"), (f"{index:{max(len(str(self.latest)), 3)}}  ", look.MUTED)
        )
        step = self.steps.get(index)
        return start + _row(step, width - start.cell_length - 1) if step else start

    def _pin(self, step: int | None, *, reveal: bool = True) -> None:
        self._pinned = step if self._job else None
        state = "following" if self.following else "End follows"
        self.border_subtitle = f"Enter opens the step · {state}" if self._job else None
        if reveal:
            self.reveal(self.cursor)
        self.post_message(self.Moved())

    def _load(self, *, again: bool = False) -> None:
        if self._job is None:
            return
        top = self.latest - self.size.height if self.following else self.scroll_offset.y
        first, last = top // PAGE - 1, (top + self.size.height) // PAGE + 2
        window = Window(self._job, max(first * PAGE, 0), last * PAGE)
        if again or window != self._window:
            self._window = window
            self._feed.want(window)

    def _show_steps(self, answer: tuple[int, int, list[Step]]) -> None:
        job, latest, steps = answer
        if job != self._job:
            return
        self.latest, self.steps = latest, {step.step: step for step in steps}
        self.set_length(latest + 1)
        if self.following:
            self.reveal(latest)
        self._load()
        self.post_message(self.Moved())


def _read(reader: Reader, window: Window) -> tuple[int, int, list[Step]]:
    return window.job, reader.latest(window.job), jobs.trace(reader, *window)


def _row(step: Step, width: int) -> Content:
    outcome = wording.outcome(step)
    if step.status == "running":
        outcome += f"  {int(max(time.time() - step.at, 0))}s"
    colour = look.COLOURS[wording.STEP_COLOURS.get(step.status, "green" if step.files else "white")]
    failed = step.kind == "control" and step.status == "failed"
    agent = Content(line(step.agent or "")).truncate(10, ellipsis=True, pad=True) + "  "
    left = Content.assemble(
        agent.stylize(look.MUTED) if width >= ROOM_FOR_AGENT else "",
        (f"{line(wording.verb(step), 8):8} ", "$primary" if step.kind in ("tool", "check") else look.MUTED),
        (line(step.title), "$error" if failed else KIND_STYLES.get(step.kind, "")),
    )
    row = look.spread(left, Content.styled(outcome, colour), width)
    return Content.styled(row.plain, "$foreground 35%") if step.undone else row
