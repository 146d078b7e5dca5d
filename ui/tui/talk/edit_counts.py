"""The lines that each edit added and removed. A count takes runs of git, so it comes after the paint."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from ....supervisor.client import talk
from ....supervisor.client.client import EXPECTED_ERRORS, Client
from ....supervisor.client.snapshot import Snapshot
from ....supervisor.client.talk import EditSize
from ....supervisor.protocol.types import Step
from ..background import Feed
from ..row_pane import RowPane

PAUSE = 0.05  # seconds before each count
BUSY_PAUSE = 0.3  # while the job runs, and needs the processor


class Edit(NamedTuple):
    job: int
    step: int
    files: int  # the latest step can still gain some

    @staticmethod
    def of(job: int, step: Step) -> "Edit":
        return Edit(job, step.step, len(step.files))


class EditCounts:
    def __init__(self, pane: RowPane, client: Client, in_view: Callable[[], Iterable[Edit]]) -> None:
        self.known: dict[Edit, EditSize] = {}
        self.job_runs = False
        self._pane, self._in_view = pane, in_view
        self.busy = False
        self._feed = Feed(pane, client, _read, self._counted)

    def count(self) -> None:
        """Those in view, one at a time."""
        if not self.busy:
            self.busy = True
            self._pane.set_timer(BUSY_PAUSE if self.job_runs else PAUSE, self._count_next)

    def _count_next(self) -> None:
        edit = next((each for each in self._in_view() if each not in self.known), None)
        self.busy = edit is not None
        if edit:
            self._feed.want(edit)

    def _counted(self, answer: tuple[Edit, EditSize]) -> None:
        edit, self.known[edit] = answer
        self._pane.repaint()
        self.busy = False
        self.count()


def _read(snapshot: Snapshot, edit: Edit) -> tuple[Edit, EditSize]:
    with suppress(*EXPECTED_ERRORS):  # its checkpoints are freed, or the job has gone
        return edit, talk.edit_size(snapshot, edit.job, edit.step)
    return edit, EditSize()
