"""All that can be done. The keys, the last row, the palette and the help all come from this table.

Each dialog is named in a lambda, so that its module is loaded only when its key is pressed.
"""

from collections.abc import Callable
from typing import Literal

from textual.screen import Screen

from ...supervisor.protocol.frozen import frozen
from ...supervisor.protocol.types import JobAction
from . import dialogs
from .sender import CommandSender, Submission
from .target import SelectedJob

Made = Screen[None] | Submission  # a dialog to open, or a command to send at once
ALSO = {":": "ctrl+p", "F": "ctrl+f"}
NAMES = {  # Textual's, for the keys that are no letters
    ":": "colon", "/": "slash", "?": "question_mark", "+": "plus", "-": "minus", "=": "equals_sign",
    "Tab": "tab", "Space": "space",
}  # fmt: skip


@frozen()
class Anywhere:
    """What an action does if it needs no job."""

    load: Callable[[], Callable[[CommandSender], Made]]


@frozen()
class Action:
    key: str  # none if it is only in the palette
    name: str
    help: str
    does: (
        str | Anywhere | Callable[[], Callable[[CommandSender, SelectedJob], Made]]
    )  # a string is the main screen's
    needs: JobAction | Literal["any job"] | None = None  # what the selected job must allow
    step_word: str = ""  # if it acts on the selected step

    @property
    def keys(self) -> list[str]:
        return [key for key in (NAMES.get(self.key, self.key), ALSO.get(self.key)) if key]

    def label(self, target: SelectedJob | None) -> str:
        if self.step_word and target and target.at is not None:
            return f"{self.name} {self.step_word} {target.at}"
        return self.name

    def refusal(self, target: SelectedJob | None) -> str | None:
        """Why it cannot be done now. None if it can."""
        if not target:
            return "No job is selected. Press n to start one." if self.needs or callable(self.does) else None
        if self.needs is None or self.needs == "any job":
            return None
        needs = "restart" if self.needs == "resume" and target.at is not None else self.needs
        if needs not in target.job.can:
            return _why_not(needs, target)
        return (
            "Pick a step first, with ↑ in Talk or Trace."
            if self.name in ("rewind", "drop") and target.picked is None
            else None
        )

    def make(self, sender: CommandSender, target: SelectedJob | None) -> Made:
        if isinstance(self.does, Anywhere):
            return self.does.load()(sender)
        assert target and callable(self.does)
        return self.does()(sender, target)


def _why_not(action: JobAction, target: SelectedJob) -> str:
    """Put into words, and keys, why a job does not allow an action."""
    job = target.job
    if action in ("kill", "pause"):
        return f"Job {job.id} is {job.status}, so nothing runs."
    if action == "revert" and job.status == "reverted":
        return f"Job {job.id} is reverted already. Press f to take its work up again."
    if action == "revert":
        return f"Job {job.id} has not landed. w undoes work in a job."
    if action == "land" and job.active:
        return f"Job {job.id} is {job.status}. Let it finish, or press p."
    if job.landed:
        return f"Job {job.id} has landed. Press m to start a follow-up."
    if target.request:
        return f"Job {job.id} waits for your answer. Press m to reply."
    if job.status == "completed":
        return f"Job {job.id} is completed. Press m to ask for more, or w to rewind it."
    if job.status == "cancelled":
        return f"Job {job.id} is cancelled. Press r to take it up again."
    return f"Job {job.id} is already {job.status}."


SECTIONS = {
    "Stepping in": [
        Action("x", "kill", "End the agent now", lambda: dialogs.steering.kill, needs="kill"),
        Action(
            "p",
            "pause",
            "Let the running call finish, then stop",
            lambda: dialogs.steering.pause,
            needs="pause",
        ),
        Action(
            "r",
            "resume",
            "Go on, from the selected step if one is picked",
            lambda: dialogs.steering.resume,
            needs="resume",
            step_word="at",
        ),
        Action(
            "R", "resume all", "Continue every interrupted job", Anywhere(lambda: dialogs.steering.resume_all)
        ),
        Action(
            "",
            "resume fresh",
            "Leave the agent's conversation, and brief it anew",
            lambda: dialogs.steering.restart,
            needs="restart",
        ),
        Action(
            "s",
            "swap",
            "Go on with another agent or model",
            lambda: dialogs.steering.swap,
            needs="swap",
            step_word="at",
        ),
        Action(
            "w",
            "rewind",
            "Put files and notes back to the selected step",
            lambda: dialogs.steering.RewindForm,
            needs="rewind",
            step_word="to",
        ),
        Action(
            "X",
            "drop",
            "Take the selected step's change out, and keep the later ones",
            lambda: dialogs.dropping.step,
            needs="drop",
            step_word="step",
        ),
        Action(
            "u", "undo rewind", "Take the last rewind back", lambda: dialogs.steering.undo, needs="rewind"
        ),
        Action(
            "f",
            "fork",
            "Start new jobs from the selected step",
            lambda: dialogs.steering.fork,
            needs="fork",
            step_word="at",
        ),
        Action(
            "t",
            "take over",
            "Work in the agent's own interface, or a shell",
            lambda: dialogs.steering.take_over,
            needs="take_over",
        ),
        Action(
            "e",
            "editor",
            "Open the worktree in $VISUAL or $EDITOR",
            lambda: dialogs.steering.editor,
            needs="take_over",
        ),
    ],
    "Saying": [
        Action("n", "new", "Start a job", Anywhere(lambda: dialogs.new_job.NewJob)),
        Action(
            "",
            "adopt",
            "Make a job of a conversation begun outside Outlast",
            Anywhere(lambda: dialogs.adopting.AdoptForm),
        ),
        Action("", "import", "Take in a job from a bundle", Anywhere(lambda: dialogs.starting.import_)),
        Action("m", "tell", "Reply in Talk; it reopens a completed job", "tell", needs="tell"),
        Action("y", "approve", "Decide the job's request, once Talk shows it", "approve", needs="any job"),
        Action(
            "i",
            "inbox",
            "Approve, reject or answer what waits for you",
            Anywhere(lambda: dialogs.inbox.Inbox),
        ),
        Action(
            "a", "amend", "Change the spec or the owner", lambda: dialogs.amending.AmendForm, needs="amend"
        ),
        Action(
            "",
            "edit parts",
            "Change a split job's plan; at its gate, also e",
            lambda: dialogs.parts.EditPartsForm,
            needs="amend",
        ),
        Action(
            "+", "add note", "Add a decision, an assumption or a dead end", lambda: dialogs.amending.add_note
        ),
        Action("-", "retract note", "Take a note out of the record", lambda: dialogs.amending.RetractFinder),
    ],
    "Looking": [
        Action("v", "next view", "Talk, Review, Trace; also ← and →", "next_view(1)", needs="any job"),
        Action("d", "review", "Read the job's whole change, and comment on it", "review", needs="any job"),
        Action("", "trace", "Every step, with its diff, record and brief", "view('trace')", needs="any job"),
        Action("/", "filter", "Filter the jobs; in a view, find in what it shows", "filter"),
        Action("Tab", "next for you", "Go to the next job that needs you, or is to review", "next_for_me"),
        Action(
            "Space",
            "mark",
            "In the list: mark jobs, for x p r L C and D to act on all",
            "mark",
            needs="any job",
        ),
        Action("z", "zoom", "Give the pane the whole screen", "zoom"),
    ],
    "Questions to the traces": [
        Action(
            "F",
            "search",
            "Find words in any job's steps and notes; also Ctrl+F",
            Anywhere(lambda: dialogs.search.Search),
        ),
        Action("b", "blame", "Which step and agent wrote a line, and why", lambda: dialogs.blame.WhichFile),
        Action(
            "B", "bisect", "Find the step at which a command began to fail", lambda: dialogs.bisect.Bisect
        ),
        Action("=", "compare", "The job and its forks, side by side", lambda: dialogs.figures.Compare),
        Action(
            "S",
            "stats",
            "How each agent has done, by class and model",
            Anywhere(lambda: dialogs.figures.Stats),
        ),
        Action(
            "o", "label", "Correct the origin of the job's latest failure", lambda: dialogs.amending.label
        ),
        Action("E", "export", "Write a report, or the trace, to a file", lambda: dialogs.export.export),
    ],
    "Finishing": [
        Action(
            "L",
            "land",
            "Bring the work to your branch, as one commit",
            "land",
            needs="land",
        ),
        Action(
            "",
            "queue to land",
            "Land it when it is finished and its turn has come",
            lambda: dialogs.parts.queue,
            needs="sync",
        ),
        Action(
            "U", "sync", "Merge the moved base into the job", lambda: dialogs.finishing.sync, needs="sync"
        ),
        Action(
            "V",
            "revert",
            "Undo a landing, with a new commit",
            lambda: dialogs.finishing.revert,
            needs="revert",
        ),
        Action(
            "C",
            "cancel",
            "Give the job up; its trace stays",
            lambda: dialogs.finishing.cancel,
            needs="cancel",
        ),
        Action(
            "D",
            "delete",
            "Remove (rm) the job, its worktree and its trace",
            lambda: dialogs.finishing.delete,
            needs="remove",
        ),
        Action(
            "",
            "free space",
            "Remove (gc) worktrees that nobody will want again",
            Anywhere(lambda: dialogs.finishing.free_space),
        ),
    ],
    "The screen": [
        Action(":", "commands", "Find any action or job by name; also Ctrl+P", "commands"),
        Action("T", "theme", "Switch between dark and light", "app.toggle_dark"),
        Action("?", "help", "List the keys", "help"),
    ],
}
ACTIONS = {action.name: action for actions in SECTIONS.values() for action in actions}
