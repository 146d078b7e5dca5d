"""Every action and every job, by name."""

from collections.abc import Awaitable, Callable, Iterator
from itertools import islice

from ....supervisor.client.snapshot import Snapshot
from ...present.wording import line
from .. import theme
from ..actions import ACTIONS
from ..pages.rows import Page, Row, clipped, hint, page
from ..sender import CommandSender
from ..target import SelectedJob
from .finder import Finder, holds

MOST_JOBS = 50


class Palette(Finder):
    def __init__(
        self, sender: CommandSender, target: SelectedJob | None, act: Callable[[str], Awaitable[None]]
    ) -> None:
        super().__init__(sender, "Commands", "An action, or a job to go to")
        self._target, self._act = target, act

    def find(self, typed: str) -> Page:
        return page(self._rows, typed.strip().casefold())

    async def chose(self, value: object) -> None:
        if isinstance(value, int):
            self.sender.navigator.turn_to(value)
        else:
            await self._act(str(value))

    def _rows(self, _: Snapshot, typed: str) -> list[Row]:
        number = typed.removeprefix("job").strip()
        jobs, actions = list(self._jobs(typed, number)), list(self._actions(typed))
        return (
            [*jobs, *actions]
            if number.isdigit() and jobs
            else [*actions, *jobs] or [hint("Nothing has that name.")]
        )

    def _actions(self, typed: str) -> Iterator[Row]:
        found = [
            each
            for each in ACTIONS.values()
            if holds(typed, each.name, each.help) and each.name != "commands"
        ]
        for action in sorted(
            found, key=lambda each: (not each.name.startswith(typed), typed not in each.name)
        ):
            why = action.refusal(self._target)
            name = (f"{action.label(self._target):17}", theme.FAINT if why else "bold")
            about = (why, theme.FAINT) if why else (action.help, theme.MUTED)
            yield clipped((f"{action.key:2} ", theme.KEY), name, about, value=action.name)

    def _jobs(self, typed: str, number: str) -> Iterator[Row]:
        """The job with exactly that number comes first, and then the newest."""
        jobs = sorted(self.sender.board.jobs.values(), key=lambda job: (str(job.id) != number, -job.id))
        for job in islice((job for job in jobs if holds(typed, f"job {job.id}", job.title)), MOST_JOBS):
            name = (f"   {'job ' + str(job.id):17}", "bold")
            yield clipped(name, theme.state(job), "  ", line(job.title), value=job.id)
