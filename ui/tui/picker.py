"""The configured agents, and which of them are installed."""

from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from ...supervisor import config
from ...supervisor.core.words import Refusal
from ...supervisor.service.client import Client
from ...supervisor.store.reader import Reader
from ..wording import line
from .background import Feed


class AgentPicker(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "cursor_down"),
        Binding("k", "cursor_up"),
        Binding("enter", "screen.submit"),
    ]

    def __init__(
        self, client: Client, folder: str, *, current: str | None = None, other: bool = False
    ) -> None:
        """It starts on the job's `current` agent, or with `other` on the next one; else on the default."""
        super().__init__(markup=False, compact=True)
        self._client, self._folder, self._current, self._other = client, folder, current, other
        self._names: list[str] = []

    @property
    def chosen(self) -> str:
        if self.highlighted is None:
            raise Refusal("No agent is chosen. `outlast doctor` says how to install one.")
        return self._names[self.highlighted]

    def on_mount(self) -> None:
        Feed(self, self._client, self._read, self._show).want(Path(self._folder))

    def _read(self, _: Reader, folder: Path) -> list[tuple[str, str | None]]:
        """Each agent, best first, and why it cannot be used."""
        top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
        settings = config.load(self._client.home, str(top))
        first = self._current or (settings.agent and settings.named(settings.agent))
        agents = [
            (
                name,
                None if config.locate(profile, self._client.env) else profile.install or profile.command[0],
            )
            for name, profile in settings.agents.items()
        ]
        return sorted(agents, key=lambda agent: (agent[1] is not None, (agent[0] == first) == self._other))

    def _show(self, agents: list[tuple[str, str | None]]) -> None:
        self._names = [name for name, _ in agents]
        width = max(len(line(name, 24)) for name in self._names)
        for name, missing in agents:
            state = "installed, has the job now" if name == self._current else "installed"
            said = (f"not installed: {line(missing)}", "") if missing else (state, "$success")
            self.add_option(
                Option(Content.assemble(f" {line(name, 24):{width}}  ", said), disabled=bool(missing))
            )
        self.action_first()
