"""The configured agents, and which of them can work now."""

import time
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

from textual.binding import Binding, BindingType
from textual.content import Content

from ....supervisor.client import insight
from ....supervisor.client.client import Client
from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.types import Refusal
from ....supervisor.protocol.views import AgentChoice, JobView
from ...present.wording import line
from .. import theme
from ..background import Feed
from ..pager import Chooser
from ..pages.rows import Page, Row, clipped, page
from ..row_pane import bound


class PickerOptions(NamedTuple):
    folder: str
    current: str | None = None  # the job's agent
    other: bool = False  # offer another first
    task_class: str | None = None

    @staticmethod
    def of(job: JobView, *, other: bool = False) -> "PickerOptions":
        return PickerOptions(job.repo, job.agent, other, job.task_class)


class AgentPicker(Chooser):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "explain"), bound("space", "tick")]

    def __init__(
        self,
        client: Client,
        options: PickerOptions,
        *,
        many: bool = False,
        moved: Callable[[], None] = lambda: None,
        like: "AgentPicker | None" = None,
    ) -> None:
        """With `many`, Space ticks several. It begins with the choice of the one that it is `like`."""
        super().__init__(client, page(_agents, client, options), moved=moved)
        self._many, self.value = many, like and like.value
        self._ticked: list[str] = like._ticked if like else []
        self._options = options
        self._records: dict[str, str] = {}
        self._records_feed = Feed(self, client, _records, self._show_records)

    def present(self, page: Page, rows: list[Row]) -> None:
        """The records come later, since they read every job."""
        super().present(page, rows)
        if self._options.current:
            names = tuple(row.value.name for row in rows if isinstance(row.value, AgentChoice))
            self._records_feed.want((self._options.task_class, names))

    def _show_records(self, records: dict[str, str]) -> None:
        self._records = records
        self.refresh()

    @property
    def agent(self) -> AgentChoice | None:
        return self.value if isinstance(self.value, AgentChoice) else None

    @property
    def chosen(self) -> list[str]:
        if self.shown is None:
            raise Refusal("The agents are still being read. Send it again.")
        if not self.agent:
            raise Refusal("No agent is chosen. `outlast doctor` says how to install one.")
        return self._ticked or [self.agent.name]

    def action_explain(self) -> None:
        """Enter starts no agent: it may be the end of a word that was typed outside a box."""
        self.notify("Ctrl+S sends this, and Esc cancels it.")

    def action_tick(self) -> None:
        agent = self.agent
        if self._many and agent:
            others = [name for name in self._ticked if name != agent.name]
            self._ticked = others if agent.name in self._ticked else [*others, agent.name]
            self.refresh()

    def identity(self, index: int) -> object:
        return super().identity(index), tuple(self._ticked), bool(self._records)

    def row(self, index: int) -> Content:
        agent = self.rows[index].value if index < len(self.rows) else None
        if not isinstance(agent, AgentChoice):
            return Content("    " if self._many else "") + super().row(index)
        tick = ""
        if self._many and self._ticked:
            tick = "[x] " if agent.name in self._ticked else "[ ] "
        elif self._many:
            tick = "[•] " if agent == self.agent else "[ ] "
        record = f" · {self._records[agent.name]}" if agent.name in self._records else ""
        return Content.assemble(tick, super().row(index), (record, theme.MUTED))


def _records(snapshot: Snapshot, wanted: tuple[str | None, tuple[str, ...]]) -> dict[str, str]:
    """Without the agent's name, which the row has already."""
    task_class, agents = wanted
    label = f"{task_class}: " if task_class else ""
    return {name: line(label + insight.success_rate(snapshot, task_class, name).as_record) for name in agents}


def _agents(snapshot: Snapshot, client: Client, options: PickerOptions) -> Iterator[Row]:
    """The likeliest choice comes first."""
    from ....supervisor.client.choices import agent_choices  # the settings are slow to load

    choices = agent_choices(client, snapshot, options.folder, options.current)
    installed = [agent for agent in choices.agents if agent.installed]
    missing = [agent for agent in choices.agents if not agent.installed]
    listed = choices.agents if choices.has_workers else installed
    width = min(max((len(agent.name) for agent in listed), default=0), 20) + 1

    def rank(agent: AgentChoice) -> tuple[bool, bool]:
        usual = agent.name == choices.usual
        return agent.limited_until is not None, usual if options.other else not usual

    for agent in sorted(installed, key=rank):
        yield clipped(theme.cell(agent.name, width), _facts(agent, options.current), value=agent)
    if choices.has_workers:  # one of them may have it
        for agent in missing:
            yield clipped(theme.cell(agent.name, width), ("not installed here", theme.FAINT), value=agent)
    elif missing:
        names = ", ".join(agent.name for agent in missing)
        yield clipped((line(f"not installed: {names}"), theme.FAINT))
    if not installed:
        yield clipped(("`outlast doctor` says how to install one.", "$warning"))


def _facts(agent: AgentChoice, current: str | None) -> Content:
    if agent.limited_until:
        until = time.strftime("%a %H:%M", time.localtime(agent.limited_until))
        state = Content.styled(f"at its limit until {until}", "$error")
    else:
        state = Content.styled("current" if agent.name == current else "installed", "$success")
    return theme.DOT.join([state, Content(line(agent.model))]) if agent.model else state
