"""Acting on several marked jobs at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual.content import Content

from ....supervisor.client.client import Client, Sent
from ....supervisor.protocol import commands as c
from ....supervisor.protocol.text import count
from ....supervisor.protocol.types import JobAction, Refusal, job_numbers
from ....supervisor.protocol.views import JobView
from ...present import states
from ...present.wording import joined, line
from .. import actions, theme
from ..sender import CommandSender, Submission
from .fields import prose
from .frame import Confirm


class Together(NamedTuple):
    needs: JobAction
    done: str
    command: type[c.JobCommand] | None  # None for a landing, which is one command for all
    warning: str = ""  # with one, it is confirmed first


ACTIONS = {
    "kill": Together(
        "kill", "Killed", c.Kill, "All their processes end now. The files are saved as they stand."
    ),
    "pause": Together("pause", "Paused", c.Pause),
    "resume": Together("resume", "Resumed", c.Resume),
    "cancel": Together(
        "cancel", "Cancelled", c.Cancel, "What is running stops now. Traces and checkpoints stay."
    ),
    "delete": Together("remove", "Deleted", c.Remove, "Their worktrees, branches and traces go, for good."),
    "land": Together(
        "sync", "Queued", None, "Each lands when it is finished, parents first, and is checked again."
    ),
}


def refusal(name: str, marked: Sequence[JobView]) -> str | None:
    if any(ACTIONS[name].needs in job.can for job in marked):
        return None
    return f"No marked job is one to {name}. Esc clears the marks."


def hints(marked: Sequence[JobView]) -> list[Content]:
    keys = [theme.key(actions.ACTIONS[name].key, name) for name in ACTIONS if not refusal(name, marked)]
    return [Content.styled(f"{len(marked)} marked:", "bold"), *keys, theme.key("Esc", "unmark")]


def for_marked(
    sender: CommandSender, name: str, marked: Sequence[JobView], afterwards: Callable[[], None]
) -> Confirm | Submission:
    """`name` is one of ACTIONS. `afterwards` is called once the person has decided to go ahead."""
    action = ACTIONS[name]
    jobs = [job for job in marked if action.needs in job.can]
    ids, others = [job.id for job in jobs], [job.id for job in marked if job not in jobs]
    left = f"That leaves out {job_numbers(others)}." if others else ""
    label = f"{name} {count(len(jobs), 'job')}"

    def submission() -> Submission:
        afterwards()
        return Submission(label, lambda client: _send(client, action, ids, left))

    if not action.warning:
        return submission()
    listed = "\n".join(f"{job.id} {line(job.title, 50)} ({states.state(job).words})" for job in jobs)
    parts = [prose(joined(" ", action.warning, left)), prose(listed)]
    verb = "Give up" if name == "cancel" else ""
    return Confirm(sender, label.capitalize(), parts, lambda _: submission(), verb=verb)


def _send(client: Client, action: Together, jobs: Sequence[int], left: str) -> Sent:
    """One job's refusal does not stop the others. None is forced: that is asked of one job at a time."""
    if action.command is None:
        return client.send(c.QueueLandings(jobs=tuple(jobs)))
    done: list[int] = []
    notices: list[str] = []
    for job in jobs:
        try:
            notices += client.send(action.command(job=job)).notices
            done.append(job)
        except Refusal as error:
            notices.append(str(error))
    summary = joined(" ", f"{action.done} {job_numbers(done)}." if done else "", left)
    return Sent(done, [summary, *notices] if summary else notices)
