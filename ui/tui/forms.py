"""The questions that the screen asks before it sends a command."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static, TextArea

from ...supervisor.core.checkpoint import Change
from ...supervisor.core.text import count
from ...supervisor.core.words import MOVING, TASK_LIMIT, Json, within
from ...supervisor.service import checkout
from ...supervisor.service.client import Client
from ...supervisor.store.reader import Reader
from ..wording import line
from .background import Command, Feed, command
from .dialog import Dialog, Send, label, prose
from .picker import AgentPicker

MOST_FILES = 200


@dataclass(frozen=True)
class Target:
    """What was selected when the key was pressed."""

    job: Json
    at: int | None  # None is "as it is now", which asks for no rewind

    @property
    def id(self) -> int:
        return self.job["id"]

    @property
    def name(self) -> str:
        return f"job {self.id}" + ("" if self.at is None else f" at step {self.at}")

    @property
    def moving(self) -> bool:
        return self.job["status"] in MOVING

    @property
    def title(self) -> Static:
        return prose(line(self.job["title"], 66), id="title")


class Form(Dialog):
    AUTO_FOCUS = "AgentPicker, TextArea"

    def typed(self, id: str) -> str | None:
        field = self.query_one(f"#{id}")
        text = field.text if isinstance(field, TextArea) else self.query_one(f"#{id}", Input).value.strip()
        return text if text.strip() else None

    @property
    def agent(self) -> str:
        return self.query_one(AgentPicker).chosen


class NewJob(Form):
    def __init__(self, send: Send, client: Client, folder: str) -> None:
        super().__init__(send, f"New job in {line(Path(folder).name)}", "Start")
        self._client, self._folder = client, folder

    def fields(self) -> ComposeResult:
        yield label("Goal")
        yield TextArea(id="goal", classes="tall", compact=True, placeholder="What should the agent do?")
        yield label("Agent")
        yield AgentPicker(self._client, self._folder)
        yield label("Check (optional)")
        yield Input(id="check", compact=True, placeholder="A command that must pass, such as pytest -q")

    def command(self) -> Command:
        goal, check = within(TASK_LIMIT, "goal", self.typed("goal") or ""), self.typed("check")
        folder, agent, checks = Path(self._folder), self.agent, [check] if check else []
        return Command(
            "start a job", lambda client: checkout.run(client, folder, goal, agent=agent, checks=checks)
        )


class Swap(Form):
    def __init__(self, send: Send, client: Client, target: Target) -> None:
        super().__init__(send, f"Swap {target.name}", "Swap")
        self._client, self._target = client, target

    def fields(self) -> ComposeResult:
        job, at = self._target.job, self._target.at
        stops = "What is running stops now. " if self._target.moving else ""
        files = (
            "The files stay as they are."
            if at is None
            else f"Files and notes go back to step {at}; later steps are undone, and stay in the trace."
        )
        yield self._target.title
        yield prose(f"{stops}{files} The new agent starts from the brief.")
        yield label("Agent")
        yield AgentPicker(self._client, job["repo"], current=job["agent"], other=True)
        yield label("Model (optional)")
        yield Input(id="model", compact=True, placeholder="The agent's default")
        yield label("Feedback (optional)")
        yield TextArea(id="message", compact=True)

    def command(self) -> Command:
        said = {"model": self.typed("model"), "message": self.typed("message")}
        return command("swap", self._target.id, at=self._target.at, agent=self.agent, **said)


class Fork(Form):
    def __init__(self, send: Send, client: Client, target: Target) -> None:
        super().__init__(send, f"Fork {target.name}", "Fork")
        self._client, self._target = client, target

    def fields(self) -> ComposeResult:
        job, at = self._target.job, self._target.at
        start = "the latest step" if at is None else f"step {at}"
        yield self._target.title
        yield prose(f"A new job starts from the files and notes at {start}. This one goes on as it was.")
        yield label("Agent")
        yield AgentPicker(self._client, job["repo"], current=job["agent"])
        yield label("Feedback (optional)")
        yield TextArea(id="message", compact=True)

    def command(self) -> Command:
        said = self.typed("message")
        return command("fork", self._target.id, at=self._target.at, agents=[self.agent], message=said)


class Tell(Form):
    def __init__(self, send: Send, client: Client, target: Target) -> None:
        super().__init__(send, f"Tell job {target.id}", "Tell")
        self._target = target

    def fields(self) -> ComposeResult:
        yield self._target.title
        if self._target.moving:
            yield prose("The agent hears this as it works.")
        elif self._target.job["status"] in ("completed", "blocked"):
            yield prose("This reopens the job.")
        else:
            yield prose("The agent hears this when you resume the job.")
        yield label("Feedback")
        yield TextArea(id="message", classes="tall", compact=True)

    def command(self) -> Command:
        return command(
            "tell", self._target.id, text=within(TASK_LIMIT, "message", self.typed("message") or "")
        )


class Confirm(Dialog):
    AUTO_FOCUS = "#cancel"
    HINT = "y confirms · Esc cancels"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "submit"),
        Binding("n", "cancel"),
        Binding("left", "app.focus_previous"),
        Binding("right", "app.focus_next"),
        Binding("up,k", "scroll(-1)"),
        Binding("down,j", "scroll(1)"),
    ]

    def action_scroll(self, by: int) -> None:
        self.query_one("#fields").scroll_relative(y=by, animate=False)


class Kill(Confirm):
    def __init__(self, send: Send, client: Client, target: Target) -> None:
        super().__init__(send, f"Kill job {target.id}", "Kill")
        self._target = target

    def fields(self) -> ComposeResult:
        yield self._target.title
        yield prose(
            "All its processes end now, even in the middle of a call. "
            "The files are saved as they stand, and the job is left paused."
        )

    def command(self) -> Command:
        return command("kill", self._target.id)


class Rewind(Confirm):
    def __init__(self, send: Send, client: Client, target: Target) -> None:
        super().__init__(send, f"Rewind job {target.id} to step {target.at}", "Rewind")
        self._client, self._target = client, target

    def fields(self) -> ComposeResult:
        stops = "What is running stops now, and what it changes until then goes back too. "
        yield self._target.title
        yield prose(
            f"{stops if self._target.moving else ''}Files and notes go back to step {self._target.at}, "
            "and the job is left paused. Later steps stay in the trace, so you can return to them."
        )
        yield prose("", id="files")

    def on_mount(self) -> None:
        Feed(self, self._client, _files_to_change, self.query_one("#files", Static).update).want(self._target)

    def command(self) -> Command:
        return command("rewind", self._target.id, at=self._target.at)


def _files_to_change(reader: Reader, target: Target) -> str:
    changes = reader.changes(target.id, reader.latest(target.id), reader.resolve(target.id, target.at))
    rows = [f"  {_fate(change):9} {line(change.path)}" for change in changes[:MOST_FILES]]
    if len(changes) > MOST_FILES:
        rows.append(f"  and {len(changes) - MOST_FILES:,} more")
    return "\n".join([f"{count(len(changes), 'file')} will change{':' if rows else '.'}", *rows])


def _fate(change: Change) -> str:
    return "deleted" if change.after is None else "restored" if change.before is None else "changed"
