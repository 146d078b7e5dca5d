"""The jobs, grouped by who must act."""

import time

from textual import events
from textual.content import Content
from textual.message import Message

from ...supervisor.core.words import MOVING, Json
from .. import wording
from ..wording import line
from . import look
from .lines import Lines

GROUPS = {"NEEDS YOU": "$warning", "RUNNING": "$primary", "TO REVIEW": "$success", "DONE": look.MUTED}


def group(job: Json) -> str:
    if job["status"] in MOVING:
        return "RUNNING"
    if job["landed"] or job["status"] == "cancelled":
        return "DONE"
    return "TO REVIEW" if job["status"] == "completed" else "NEEDS YOU"


class JobList(Lines):
    BORDER_TITLE = "Jobs"
    BORDER_SUBTITLE = "Enter opens the job"

    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.jobs: dict[int, Json] = {}  # in the order shown
        self._cursor = 0  # a job's id, so that it stays with the job when rows move
        self._rows: list[tuple[int | None, Content]] = []

    @property
    def job(self) -> Json | None:
        return self.jobs.get(self._cursor)

    def show(self, jobs: list[Json]) -> None:
        was, before = self._place(), self.jobs
        self.jobs, self._rows = {}, []
        for name, colour in GROUPS.items():
            if members := [job for job in reversed(jobs) if group(job) == name]:
                self._rows.append((None, Content.styled(f" {name}", f"bold {colour}")))
                self._rows += [(job["id"], row) for job in members for row in _rows(job)]
                self._rows.append((None, Content()))
                self.jobs |= {job["id"]: job for job in members}
        if not jobs:
            self._rows = [(None, Content.assemble(" No jobs yet. ", ("n", look.KEY), " starts one."))]
        self.set_length(len(self._rows))
        if not self._cursor or (self._cursor in before and not self.job):  # none yet, or it was deleted
            self._cursor = next(iter(self.jobs), 0)
        if self._place() != was:
            self.call_after_refresh(self._reveal_cursor)

    def select(self, job: int) -> None:
        """It may be so new that it is not listed yet."""
        self._cursor = job
        self._reveal_cursor()
        self.post_message(self.Moved())

    def action_move(self, by: int) -> None:
        if order := list(self.jobs):
            index = order.index(self._cursor) + by if self.job else 0
            self.select(order[max(0, min(index, len(order) - 1))])

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (job := self._at(self.scroll_offset.y + offset.y)[0]):
            self.select(job)

    def has_cursor(self, index: int) -> bool:
        return self._at(index)[0] == self._cursor

    def row(self, index: int, width: int) -> Content:
        job, content = self._at(index)
        content = content.truncate(max(width - 2, 1), ellipsis=True)
        return (
            Content.assemble(("▌" if job == self._cursor else " ", "$primary"), content) if job else content
        )

    def _at(self, index: int) -> tuple[int | None, Content]:
        return self._rows[index] if index < len(self._rows) else (None, Content())

    def _place(self) -> int | None:
        return next((index for index, (job, _) in enumerate(self._rows) if job == self._cursor), None)

    def _reveal_cursor(self) -> None:
        if place := self._place():
            self.reveal(place - 1, 3)  # with its heading, if it is the first of a group


def _rows(job: Json) -> list[Content]:
    age = time.time() - job["updated_at"]
    facts = [line(job["agent"]), wording.span(age) if age >= 60 and job["status"] not in MOVING else ""]
    return [
        Content.assemble((f"{job['id']} ", "bold"), line(job["title"])),
        Content.assemble("  ", look.status(job["status"]), ("  " + "  ".join(facts).rstrip(), look.MUTED)),
    ]
