"""A job's steps, or those that a filter lets through. Only the pages around the view are read."""

import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual.content import Content

from ...supervisor.client.client import Client
from ...supervisor.client.snapshot import Snapshot
from ...supervisor.protocol.text import count
from ...supervisor.protocol.types import Step
from ...supervisor.protocol.views import JobView
from ..present.wording import joined, line
from . import step_row, theme
from .background import Feed
from .row_pane import RowPane

PAGE = 32  # steps


class StepFilter(NamedTuple):
    text: str = ""
    changed: bool = False  # only the steps that changed files

    @property
    def active(self) -> bool:
        return bool(self.text) or self.changed


class FilteredSteps(NamedTuple):
    job: int
    step_filter: StepFilter
    steps: list[int]
    settled: int  # the steps before this one need not be searched again


class StepWindow(NamedTuple):
    job: int
    steps: Sequence[int]


class LoadedSteps(NamedTuple):
    job: int
    version: object
    latest: int
    steps: dict[int, Step]
    starts: set[int]  # of attempts


class Trace(RowPane):
    ALLOW_SELECT = True

    def __init__(self, client: Client, moved: Callable[[], None]) -> None:
        super().__init__()
        self.latest = -1
        self.steps: dict[int, Step] = {}
        self.picked: int | None = None  # None while the cursor follows the latest step
        self.mark: int | None = None
        self.step_filter = StepFilter()
        self._moved = moved
        self._job: int | None = None
        self._order: Sequence[int] = ()  # the step of each row
        self._places: dict[int | None, tuple[int | None, int | None]] = {}  # each job's cursor and mark
        self._starts: set[int] = set()
        self._streamed = ""
        self._window: StepWindow | None = None
        self._version: object = None  # of what `steps` holds
        self._filtered: FilteredSteps | None = None
        self._feed = Feed(self, client, self._read, self._show_steps)
        self._filter_feed = Feed(self, client, self._read_filtered, self._show_filtered)

    @property
    def following(self) -> bool:
        return self.picked is None

    @property
    def cursor(self) -> int:
        return self.latest if self.picked is None else self.picked

    def on_mount(self) -> None:
        self.set_interval(1, self._tick)
        self._relabel()

    def show(self, job: JobView | None) -> None:
        """Also called whenever the store may have changed."""
        if (job.id if job else None) != self._job:
            self._places[self._job] = (self.picked, self.mark)
            self._job, self.latest = (job.id, job.step) if job else (None, -1)
            self.picked, self.mark = self._places.get(self._job, (None, None))
            self.steps, self.step_filter, self._streamed = {}, StepFilter(), ""
            self.sought = ""
            self._window = self._version = None
            self._set_order(range(self.latest + 1))
            self._reveal_cursor()
        elif self._job and self.step_filter.active:
            self._filter_feed.want((self._job, self.step_filter))

    def read_again(self) -> None:
        """Beside the board and not after it, so that a new step waits for one read."""
        self._window = None
        self._load()

    def stream(self, text: str) -> None:
        """The message that the model is writing gets a row under the last step."""
        streamed = " ".join(text[-1000:].split())
        if streamed != self._streamed:
            self._streamed = streamed
            self._set_order(self._order)

    def pick(self, step: int | None, *, reveal: bool = True) -> None:
        self.picked = step if self._job else None
        self._relabel()
        if reveal:
            self._reveal_cursor()
        self._moved()

    def set_mark(self, step: int | None) -> None:
        self.mark = step
        self.pick(self.picked)

    def set_filter(self, step_filter: StepFilter) -> None:
        self.step_filter = step_filter
        self.seek(step_filter.text)
        if self._job and step_filter.active:
            self._filter_feed.want((self._job, step_filter))
        else:
            self._set_order(range(self.latest + 1))
            self._reveal_cursor()

    def action_move(self, by: int) -> None:
        index = bisect_left(self._order, self.cursor)
        between = index == len(self._order) or self._order[index] != self.cursor
        index += by - 1 if between and by > 0 else by  # the index is already that of the next row
        self.pick(self._order[max(index, 0)] if self._order and index < len(self._order) else None)

    def clicked(self, index: int) -> None:
        if index < len(self._order):
            self.pick(self._order[index])

    def on_resize(self) -> None:
        self._reveal_cursor()
        self._load()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self.following and new_value < min(old_value, self.max_scroll_y):  # the wheel or the scrollbar
            self.pick(self.latest, reveal=False)
        self._load()

    def has_cursor(self, index: int) -> bool:
        return index < len(self._order) and self._order[index] == self.cursor

    def identity(self, index: int) -> object:
        if index > len(self._order):
            return None
        if index == len(self._order):
            return self._streamed, self.step_filter.active, bool(self._order), self._digits
        number = self._order[index]
        step, facts = self.steps.get(number), None
        if step:
            clock = int(time.time() - step.at) if step.status == "running" else None
            facts = (self._job, step.status, len(step.files), step.shared, step.undone, clock)
        return number, facts, number == self.mark, self._digits

    def row(self, index: int) -> Content:
        if index >= len(self._order):
            return self._last_row() if index == len(self._order) else Content()
        number = self._order[index]
        start = Content.assemble(
            (f"{number:{self._digits}}", theme.MUTED),
            ("◆ " if number == self.mark else "  ", "bold $warning"),
        )
        step = self.steps.get(number)
        if not step:
            return start
        room = self.room - start.cell_length
        return start + step_row.row(step, room, depth=self._depth(step), starts=number in self._starts)

    @property
    def _digits(self) -> int:
        return max(len(str(self.latest)), 3)

    def _depth(self, step: Step | None) -> int:
        return 0 if not step or step.under is None else 1 + self._depth(self.steps.get(step.under))

    def _last_row(self) -> Content:
        if self.step_filter.active:
            return (
                Content() if self._order else Content.styled("No step matches. Esc shows all.", theme.MUTED)
            )
        if not self._streamed:
            return Content()
        return Content(" " * (self._digits + 2)) + step_row.streaming(
            self._streamed, self.room - self._digits - 2
        )

    def _tick(self) -> None:
        """For the clocks of running calls."""
        if self.screen.is_active:
            self.repaint()

    def _relabel(self) -> None:
        words = f"with {line(self.step_filter.text, 30)}" if self.step_filter.text else ""
        which = joined(" ", words, "that changed files" if self.step_filter.changed else "")
        title = f"{count(len(self._order), 'step')} {which}" if which else "Steps"
        hints: list[str] = []
        if self.mark is not None:
            hints.append(f"marked {self.mark}")
        if which or hints:
            hints.append("Esc clears")
        hints.append("following" if self.following else "End follows")
        self.label(Content.assemble((f" {title}", "bold"), (f" · {' · '.join(hints)} ", theme.MUTED)), None)

    def _reveal_cursor(self) -> None:
        self.reveal(self.virtual_size.height - 1 if self.following else bisect_left(self._order, self.cursor))

    def _set_order(self, order: Sequence[int]) -> None:
        self._order = order
        streaming = self._streamed and not self.step_filter.active
        self.set_length(len(order) + 1 if streaming else len(order))
        self._relabel()
        if self.following:
            self._reveal_cursor()
        self._load()

    def _load(self) -> None:
        if self._job is None:
            return
        top = len(self._order) - self.size.height if self.following else self.scroll_offset.y
        first, last = max(top // PAGE - 1, 0) * PAGE, ((top + self.size.height) // PAGE + 2) * PAGE
        window = StepWindow(
            self._job, self._order[first:last] if self.step_filter.active else range(first, last)
        )
        if window != self._window:
            self._window = window
            self._feed.want(window)

    def _read(self, snapshot: Snapshot, window: StepWindow) -> LoadedSteps | None:
        """None if there is no news: most writes are other jobs'. It is the board that tells of a removal."""
        job, wanted = window
        stored = snapshot.job_version(job)
        version = (window, stored, snapshot.supervised)
        if stored is None or version == self._version:
            return None
        spans = (
            [(wanted[0], wanted[-1])] if isinstance(wanted, range) and wanted else [(n, n) for n in wanted]
        )
        steps = {step.step: step for span in spans for step in snapshot.steps(job, *span)}
        starts = snapshot.attempt_starts(job, min(steps, default=0), max(steps, default=0))
        return LoadedSteps(job, version, snapshot.latest_step(job), steps, starts)

    def _show_steps(self, loaded: LoadedSteps | None) -> None:
        if not loaded or loaded.job != self._job:
            return
        self._version = loaded.version
        if (loaded.latest, loaded.steps) == (self.latest, self.steps):
            return
        self.latest, self.steps, self._starts = loaded.latest, loaded.steps, loaded.starts
        self._set_order(self._order if self.step_filter.active else range(self.latest + 1))
        self._moved()

    def _read_filtered(self, snapshot: Snapshot, wanted: tuple[int, StepFilter]) -> FilteredSteps:
        """As a job runs on, only its new steps are searched."""
        job, step_filter = wanted
        last = (
            self._filtered
            if self._filtered and self._filtered[:2] == wanted
            else FilteredSteps(job, step_filter, [], 0)
        )
        words = step_filter.text.casefold().split()
        new = snapshot.matching_steps(job, words, first=last.settled, changed=step_filter.changed)
        kept = last.steps[: bisect_left(last.steps, last.settled)]
        return FilteredSteps(job, step_filter, kept + new, snapshot.first_open_step(job))

    def _show_filtered(self, filtered: FilteredSteps) -> None:
        if filtered[:2] != (self._job, self.step_filter):
            return
        fresh = (
            not self._filtered
            or self._filtered[:2] != filtered[:2]
            or self._order is not self._filtered.steps
        )
        self._filtered = filtered
        self._set_order(filtered.steps)
        if fresh and filtered.steps and self.step_filter.text:  # select the nearest hit that is not later
            self.pick(filtered.steps[max(bisect_left(filtered.steps, self.cursor + 1) - 1, 0)])
        elif fresh:
            self._reveal_cursor()
