"""Making a job with all of its choices, and importing one."""

import shlex
from pathlib import Path

from textual.widgets import Input

from ....supervisor.client import backlog, bundles, drafts, new_job
from ....supervisor.client.client import Client, Sent
from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.types import Refusal
from ...present.wording import line
from ..background import Feed
from ..sender import CommandSender, Submission
from .fields import Choice, Field, FormValues, choice, prose, text, word
from .frame import Form
from .picker import AgentPicker, PickerOptions

SPEC_HINTS = {
    "why": "What it is for",
    "outcome": "What is true when it is done",
    "constraints": "What it must keep to",
    "decision_rules": "How to choose when in doubt",
    "halt_when": "When to stop and ask you",
    "invariants": "What must never break",
}
WORDS = {  # the fields of `outlast run` that take one word
    "model": ("Model", "The agent's default"),
    "reviewer": ("Reviewer", "An agent, for a workflow with a review"),
    "task_class": ("Class", "A label for this sort of task, for the statistics"),
    "owner": ("Owner", "You"),
    "on": ("Worker", "This machine"),
    "issue": ("From issue", "Its URL or key, in place of the goal and the spec"),
    "each": ("For each of", "A Markdown list or a folder of task files, in place of the goal"),
}
CONFLICTS: dict[new_job.Conflict, str] = {  # in the form's own words
    "issue_and_goal": "An issue is the whole spec. Leave out the issue, or the goal and the rest.",
    "read_only_checks": "A read-only job runs no checks. Leave out one of the two.",
    "read_only_workflow": "A read-only job has no reviewer. Leave out one of the two.",
    "race_and_model": "A model is one agent's. Tick one agent, or leave out the model.",
    "after_and_start": "After job says where the job starts. Leave out the base and the uncommitted files.",
}


class NewJobForm(Form):
    def __init__(self, sender: CommandSender, goal: str, chosen: AgentPicker) -> None:
        self._check = word("check", "Check", "A command that must pass, such as pytest -q")
        self._workflows = Choice({"": "default"})
        parts = [
            text("goal", "Goal", "What should the agent do?", goal, tall=True),
            Field(
                "agent",
                "Agent",
                AgentPicker(sender.client, PickerOptions(sender.folder), many=True, like=chosen),
            ),
            self._check,
            Field("workflow", "Workflow", self._workflows),
            prose("The rest of the spec, all optional", "part"),
            *(text(name, name.replace("_", " ").capitalize(), hint) for name, hint in SPEC_HINTS.items()),
            prose("How it runs", "part"),
            *(word(name, *about) for name, about in WORDS.items()),
            word("fallback", "Fallback", "Agents that take over if it fails"),
            word("protect", "Protect", "Globs of the files that it must not change"),
            word("base", "Base", "HEAD"),
            word("after", "After job", "Starts from that job's finished files"),
            word("folder", "Folder", "The one where you opened the screen"),
            choice("dirty", "Uncommitted", "leave out", "copy in"),
            choice("read_only", "Read only", "no", "yes"),
            choice("unattended", "Unattended", "as configured", "yes"),
        ]
        super().__init__(
            sender,
            f"New job in {line(Path(sender.folder).name)}",
            parts,
            self._run,
            verb="Start",
            classes="tall",
        )

    def on_mount(self) -> None:
        self._feed = Feed(self, self.sender.client, self._read_settings, self._show_settings)
        self._feed.want(self.sender.folder)

    def action_close(self) -> None:
        """The goal is the same draft as in the short form."""
        goal = self._fields[0]
        if goal.typed and not self._sending:
            mask = drafts.mask_for(self.sender.client, self.sender.folder)
            drafts.save(self.sender.client, drafts.NEW_JOB, mask(goal.typed))
        super().action_close()
        self.sender.drafts.get(self.heading, {}).pop(goal.key, None)

    def _read_settings(self, _: Snapshot, folder: str) -> tuple[list[str], list[str]]:
        from ....supervisor.client import choices  # the settings are slow to load

        client = self.sender.client
        return choices.workflow_names(client, folder), choices.configured_checks(client, folder)

    def _show_settings(self, settings: tuple[list[str], list[str]]) -> None:
        workflows, checks = settings
        self._workflows.offer({name: name for name in workflows})
        if checks:
            self._check.query_one(Input).placeholder = line(f"As configured: {', '.join(checks)}")

    def _run(self, values: FormValues) -> Submission:
        try:
            options = _options(values)
        except new_job.ConflictingOptions as error:
            raise Refusal(CONFLICTS[error.conflict]) from None
        if values["each"] and (options.goal or options.sections or options.issue):
            raise Refusal("Each task is a whole spec. Leave out For each of, or the goal and the rest.")
        folder = Path(self.sender.folder, Path(values.one("folder") or "").expanduser())

        def send(client: Client) -> Sent:
            if not folder.is_dir():
                raise Refusal(f"{folder} is not a folder. Name a checkout under Folder.")
            if each := values.one("each"):
                return backlog.start(client, folder, options, backlog.read(folder / Path(each).expanduser()))
            sent = new_job.start(client, folder, options)
            drafts.save(client, drafts.NEW_JOB, "")
            return sent

        return Submission("start a job", send, follow=True)


def import_(sender: CommandSender) -> Form:
    def make(values: FormValues) -> Submission:
        folder = Path(sender.folder)
        file = folder / Path(values.needed("file")).expanduser()
        return Submission(
            "import a job", lambda client: bundles.import_file(client, folder, file), follow=True
        )

    explanation = (
        "It arrives paused. When you set it going, you see the commands that it would run, and are asked."
    )
    return Form(sender, "Import a job", [prose(explanation), word("file", "File", "A bundle")], make)


def _options(values: FormValues) -> new_job.JobOptions:
    read_only = values.yes("read_only")
    goal = (values.one("goal") or "") if values["issue"] or values["each"] else values.needed("goal")
    return new_job.JobOptions(
        goal=goal.strip(),
        sections={name: values[name][0] for name in SPEC_HINTS if values[name]},
        issue=values.one("issue"),
        base=values.one("base") or "HEAD",
        dirty=values.one("dirty") == "copy in",
        after=_jobs(values.one("after")),
        read_only=read_only,
        agent=values.one("agent"),
        rivals=tuple(values["agent"][1:]),
        model=values.one("model"),
        fallback=_words(values, "fallback"),
        on=values.one("on"),
        checks=tuple(values["check"]),
        workflow=None if read_only else values.one("workflow"),  # the form always has one chosen
        reviewer=values.one("reviewer"),
        protect=_words(values, "protect"),
        unattended=values.yes("unattended"),
        task_class=values.one("task_class"),
        owner=values.one("owner"),
    )


def _words(values: FormValues, name: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(values.one(name) or ""))
    except ValueError:
        raise Refusal(f"{name.title()} has an open quote. Give words with spaces between them.") from None


def _jobs(typed: str | None) -> tuple[int, ...]:
    words = (typed or "").replace(",", " ").split()
    if not all(word.isascii() and word.isdigit() and len(word) < 16 for word in words):
        raise Refusal("After job takes the numbers of jobs, such as 3 or 3, 4.")
    return tuple(map(int, words))
