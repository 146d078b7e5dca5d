"""The top row, which sums up the jobs, and the bottom row, which names the keys."""

from pathlib import Path

from textual.content import Content
from textual.widget import Widget

from ...supervisor.core.words import Json
from ..wording import line
from . import look
from .actions import ACTIONS
from .forms import Target
from .job_list import GROUPS, group

TALLIES = {"NEEDS YOU": "{} for you", "RUNNING": "{} running", "TO REVIEW": "{} to review"}


class TopBar(Widget):
    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = line(Path(folder).name)
        self._summary = Content()

    def show(self, jobs: list[Json], under_way: list[str]) -> None:
        groups = [group(job) for job in jobs]
        parts = [Content.styled(f"{label}…", "italic") for label in under_way]
        parts += [
            Content.styled(tally.format(groups.count(name)), GROUPS[name])
            for name, tally in TALLIES.items()
            if name in groups
        ]
        self._summary = Content.styled(" · ", look.MUTED).join(parts)
        self.refresh()

    def render(self) -> Content:
        name = Content.assemble(("outlast  ", look.KEY), (self._folder, look.MUTED))
        return look.spread(name, self._summary, self.size.width)


class KeyBar(Widget):
    ALLOW_SELECT = False

    def __init__(self, leave: str) -> None:
        super().__init__()
        self.auto_links = False
        self._leave = leave
        self._target: Target | None = None

    def show(self, target: Target | None) -> None:
        if target != self._target:
            self._target = target
            self.refresh()

    def render(self) -> Content:
        """Short of room, it drops what cannot be done now, and then the last of the rest."""
        last = _key("?", "help", "help") + _key("q", self._leave, "app.quit").rstrip()
        keys = [(_key("n", "new", "new"), True)]
        for verb, action in ACTIONS.items():
            enabled = not action.refusal(self._target)
            keys.append((_key(action.key, action.label(self._target), f"act('{verb}')", enabled), enabled))
        while keys and sum(key.cell_length for key, _ in keys) + last.cell_length >= self.size.width:
            keys.remove(min(reversed(keys), key=lambda key: key[1]))
        return look.spread(Content().join(key for key, _ in keys), last, self.size.width)


def _key(key: str, label: str, action: str, enabled: bool = True) -> Content:
    said = Content.assemble((key, look.KEY), f" {label}")
    shown = said if enabled else Content.styled(said.plain, "$foreground 30%")
    return look.clickable(shown, action if "." in action else f"screen.{action}") + "  "
