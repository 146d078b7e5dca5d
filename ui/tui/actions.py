"""What can be done to a job. The keys, the key bar and the help all come from this table."""

from collections.abc import Callable
from dataclasses import dataclass

from ...supervisor.service.client import Client
from . import forms
from .dialog import Dialog, Send
from .forms import Target


@dataclass(frozen=True)
class Action:
    key: str
    verb: str
    help: str
    dialog: Callable[[Send, Client, Target], Dialog] | None = None  # without one, the verb is sent at once
    why_not: Callable[[Target], str | None] = lambda _: None
    step_word: str = ""  # if it acts on the selected step

    def label(self, target: Target | None) -> str:
        aimed = self.step_word and target and target.at is not None
        return f"{self.verb} {self.step_word} {target.at}" if aimed and target else self.verb

    def refusal(self, target: Target | None) -> str | None:
        return self.why_not(target) if target else f"There is no job to {self.verb}. Press n to start one."


def _nothing_runs(target: Target) -> str | None:
    return None if target.moving else f"Job {target.id} is {target.job['status']}, so nothing runs."


def _not_stopped(target: Target) -> str | None:
    status = target.job["status"]
    if target.job["landed"]:
        return f"Job {target.id} has landed. Press m to start a follow-up."
    if status == "completed":
        return f"Job {target.id} is completed. Press m to ask for more, or w to rewind it."
    return f"Job {target.id} is already {status}." if target.moving and status != "waiting" else None


def _no_step(target: Target) -> str | None:
    return "Pick an earlier step in Steps first." if target.at is None else None


ACTIONS = {
    action.verb: action
    for action in (
        Action("x", "kill", "End the agent now", forms.Kill, _nothing_runs),
        Action("s", "swap", "Go on with another agent, from the selected step", forms.Swap, step_word="at"),
        Action("r", "resume", "Continue a job that has stopped", why_not=_not_stopped),
        Action("w", "rewind", "Put the files back to the selected step", forms.Rewind, _no_step, "to"),
        Action("m", "tell", "Give feedback; it reopens a completed job", forms.Tell),
        Action("p", "pause", "Let the running call finish, then stop", why_not=_nothing_runs),
        Action("f", "fork", "Start a new job from the selected step", forms.Fork, step_word="at"),
    )
}
