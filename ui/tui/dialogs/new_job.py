"""A new job from a goal and an agent. Every other choice is one key away, in `starting.py`."""

from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from ....supervisor.client import drafts, new_job
from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.types import TASK_LIMIT, Refusal, require_size
from ...present.wording import line
from .. import theme
from ..background import Feed
from ..prompt import Prompt, PromptBox
from ..sender import CommandSender, Submission
from .fields import Field, prose
from .frame import Dialog
from .picker import AgentPicker, PickerOptions


class NewJob(Dialog):
    AUTO_FOCUS = "PromptBox"
    HINT = "Enter starts · Tab agent, Space races several · Ctrl+O more choices"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "submit"), Binding("ctrl+o", "more")]

    def __init__(self, sender: CommandSender) -> None:
        super().__init__(sender, f"New job in {line(Path(sender.folder).name)}")
        self._prompt = Prompt(sender)
        self._picker = AgentPicker(sender.client, PickerOptions(sender.folder), many=True)
        self._checks = prose("", "checks")
        self._feed = Feed(self, sender.client, self._read_checks, self._show_checks)

    def body(self) -> ComposeResult:
        yield from (
            self._prompt,
            Field("agent", "Agent", self._picker),
            Field("checks", "Checks", self._checks),
        )

    def on_mount(self) -> None:
        self._prompt.say("What should the agent do? @ names a file, and Ctrl+G opens your editor.")
        self._prompt.box.keep_as(drafts.NEW_JOB, None, self.sender.folder)
        self._feed.want(self.sender.folder)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "next_field" or not self._prompt.suggesting

    def action_close(self) -> None:
        if not self._prompt.close_suggestions():
            super().action_close()

    def on_prompt_box_submitted(self) -> None:
        self.action_submit()

    def on_prompt_box_accepted(self, _: PromptBox.Accepted) -> None:
        self.action_close()

    def action_submit(self) -> None:
        try:
            goal = require_size(TASK_LIMIT, "goal", self._prompt.box.text).strip()
            agent, *rivals = self._picker.chosen
            options = new_job.JobOptions(goal=goal, agent=agent, rivals=tuple(rivals))
        except Refusal as refusal:
            self.notify(str(refusal), severity="warning")
            return
        folder = Path(self.sender.folder)
        self._prompt.box.send(
            Submission("start a job", lambda client: new_job.start(client, folder, options), follow=True)
        )

    async def action_more(self) -> None:
        from .starting import NewJobForm

        form = NewJobForm(self.sender, self._prompt.box.text, self._picker)
        super().action_close()
        await self.sender.open(form)

    def _read_checks(self, _: Snapshot, folder: str) -> list[str]:
        from ....supervisor.client.choices import configured_checks  # the settings are slow to load

        return configured_checks(self.sender.client, folder)

    def _show_checks(self, checks: list[str]) -> None:
        none = Content.styled("None is configured. Ctrl+O adds one.", theme.MUTED)
        self._checks.update(Content("\n".join(map(line, checks))) if checks else none)
