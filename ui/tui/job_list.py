"""Every repository's jobs, grouped by who must act."""

from collections.abc import Callable
from typing import NamedTuple

from textual.content import Content

from ...supervisor.client.seen import Seen
from ...supervisor.protocol.views import Board, JobView
from ..present import groups, states
from ..present.groups import Group, Placed, group
from ..present.wording import joined, line
from . import job_rows, theme
from .job_rows import JobRow
from .row_pane import RowPane

GROUPS: dict[Group, str] = {
    "NEEDS YOU": "$warning",
    "RUNNING": "$primary",
    "TO REVIEW": "$success",
    "PAUSED": theme.MUTED,
    "DONE": theme.MUTED,
}
ONE_LINE = 72  # columns; with fewer, a job takes two lines


class Slot(NamedTuple):
    """A row: one line of a job, or a heading, or neither."""

    job: int | None = None
    line: int = 0
    heading: tuple[str, str, str] | None = None  # its words, their colour, and what follows them


class JobList(RowPane):
    def __init__(self, moved: Callable[[], None], seen: Seen) -> None:
        super().__init__()
        self.filter = ""
        self.cursor = 0  # a job's id, so that it stays with the job when rows move
        self._moved, self._seen = moved, seen
        self._board: Board | None = None
        self._listed: dict[int, Placed] = {}  # in their order
        self._slots: list[Slot] = []
        self._places: dict[int, int] = {}
        self._marks: set[int] = set()
        self._lines = 2
        self._many_repositories = False

    @property
    def job(self) -> JobView | None:
        placed = self._listed.get(self.cursor)
        return placed.job if placed else None

    @property
    def marked(self) -> list[JobView]:
        """Only those in the list, so that no key acts on a job that the filter hides."""
        return [self._listed[job].job for job in sorted(self._marks) if job in self._listed]

    def on_mount(self) -> None:
        self.set_interval(1, self._tick)

    def show(self, board: Board) -> None:
        last, self._board = self._board, board
        if last is None or last.jobs != board.jobs:
            self._arrange()
        self.repaint()  # for the ages

    def set_filter(self, text: str) -> None:
        self.filter = text
        self._arrange()
        self._moved()

    def select(self, job: int) -> None:
        """It may be so new that it is not listed yet."""
        self.cursor = job
        self._reveal_cursor()
        self._moved()

    def toggle_mark(self) -> None:
        if self.job:
            self._marks ^= {self.cursor}
            self.action_move(1)

    def clear_marks(self) -> None:
        self._marks.clear()
        self.repaint()

    def mark_read(self, job: JobView) -> None:
        if self._is_unread(job):
            self._seen.keep(job.id, job.step)
            self.repaint()

    def next_needing_me(self) -> int | None:
        """Round the jobs that need a person and then those to review, whatever the filter hides."""
        arranged = groups.arrange(self._board.jobs.values() if self._board else [])
        calling = [
            each.job.id
            for name in ("NEEDS YOU", "TO REVIEW")
            for each in arranged.get(name, [])
            if group(each.job) == name
        ]
        if self.has_focus and self.cursor in calling:  # it is selected, but has not been opened
            return self.cursor
        following = calling.index(self.cursor) + 1 if self.cursor in calling else 0
        return calling[following % len(calling)] if calling else None

    def action_move(self, by: int) -> None:
        if order := list(self._listed):
            index = order.index(self.cursor) + by if self.job else 0
            self.select(order[max(0, min(index, len(order) - 1))])

    def action_page(self, by: int) -> None:
        self.action_move(by * max(self.size.height // self._lines - 1, 1))

    def clicked(self, index: int) -> None:
        if job := self._slot(index).job:
            self.select(job)

    def on_resize(self) -> None:
        if (lines := 1 if self.room >= ONE_LINE else 2) != self._lines:
            self._lines = lines
            self._arrange()
        self._reveal_cursor()

    def has_cursor(self, index: int) -> bool:
        return self._slot(index).job == self.cursor

    def identity(self, index: int) -> object:
        slot = self._slot(index)
        if not slot.job:
            return slot if self._slots else (index == 0, self.filter, bool(self._board))
        return slot, self._lines, self._job_row(slot.job)

    def row(self, index: int) -> Content:
        slot = self._slot(index)
        if slot.heading:
            words, colour, rest = slot.heading
            return Content.assemble((words, f"bold {colour}"), (f" {rest}", theme.MUTED))
        if slot.job and self._lines == 1:
            return job_rows.one_line(self._job_row(slot.job), self.room)
        if slot.job:
            return job_rows.two_lines(self._job_row(slot.job), self.room)[slot.line]
        if index or self._slots or not self._board:
            return Content()
        if self.filter:
            return Content.assemble("No job matches. ", theme.key("Esc", "shows all."))
        return Content.assemble("No jobs yet. ", theme.key("n", "starts one."))

    def _tick(self) -> None:
        """A running call's time goes on though nothing is written."""
        if self.display and any(each.job.doing for each in self._listed.values()):
            self.repaint()

    def _slot(self, index: int) -> Slot:
        return self._slots[index] if index < len(self._slots) else Slot()

    def _job_row(self, job: int) -> JobRow:
        placed = self._listed[job]
        unread, marked = self._is_unread(placed.job), job in self._marks
        return job_rows.job_row(placed, repository=self._many_repositories, unread=unread, marked=marked)

    def _is_unread(self, job: JobView) -> bool:
        news = self._board.news.get(job.id, 0) if self._board else 0
        return news > self._seen.step(job.id) and group(job) != "DONE"

    def _arrange(self) -> None:
        jobs = self._board.jobs if self._board else {}
        was, order, words = self._places.get(self.cursor), list(self._listed), self.filter.casefold().split()
        found = (job for job in jobs.values() if not words or all(word in _searched(job) for word in words))
        self._slots, self._places, self._listed = [], {}, {}
        for name, members in groups.arrange(found).items():
            self._add(name, members)
        if words and self._slots:
            self._slots.append(
                Slot(heading=(f"Only with {line(self.filter, 20)}.", theme.MUTED, "Esc shows all."))
            )
        if self.cursor not in self._listed and (self.cursor in (0, *order) or self.cursor in jobs):
            index = order.index(self.cursor) if self.cursor in order and not words else 0
            self.cursor = list(self._listed)[min(index, len(self._listed) - 1)] if self._listed else 0
        self._many_repositories = len({job.repo for job in jobs.values()}) > 1
        self.set_length(len(self._slots))
        if self._places.get(self.cursor) != was:
            self.call_after_refresh(self._reveal_cursor)

    def _add(self, name: Group, members: list[Placed]) -> None:
        if self._slots:
            self._slots.append(Slot())  # a blank row between two groups
        self._slots.append(Slot(heading=(name, GROUPS[name], groups.count(name, members))))
        for placed in members:
            self._places[placed.job.id], self._listed[placed.job.id] = len(self._slots), placed
            self._slots += [Slot(placed.job.id, part) for part in range(self._lines)]

    def _reveal_cursor(self) -> None:
        if place := self._places.get(self.cursor):
            self.reveal(place - 1, self._lines + 1)  # with its heading, if it is the first of a group


def _searched(job: JobView) -> str:
    repository, state = job.repo.rpartition("/")[2], states.state(job).words
    words = (
        repository,
        str(job.id),
        job.title,
        job.status,
        state,
        job.stage,
        job.agent,
        job.owner,
        job.task_class,
    )
    return joined(" ", *words).casefold()
