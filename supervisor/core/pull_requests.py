"""What becomes of a job when its pull request is commented on, closed or merged."""

from collections.abc import Sequence

from ..protocol.text import count
from ..protocol.types import Refusal
from . import commands, landing, strangers
from . import events as e
from .decided import Decided
from .job import Job
from .landing_checks import require_work
from .steps import withdraw_all

AUTHOR = "the pull request"


def require_open(job: Job, state: str, *, merged: bool) -> None:
    assert job.pull
    if state != "open":
        fix = f"`outlast sync {job.id}` takes note of that" if merged else "Reopen it"
        raise Refusal(f"{job.pull.url} is {state}. {fix}.")


def not_pulled(job: Job) -> Refusal:
    """What follows a merged pull request builds on the person's own branch, which must have it."""
    assert job.landed
    return Refusal(
        f"Job {job.id} was merged as {job.landed[:8]}, which your {job.onto} lacks. `git pull` first."
    )


def merged(job: Job, onto: str, commit: str, *, changed_since_push: bool) -> Decided:
    assert job.pull
    if changed_since_push or not job.hold or job.attempt:
        raise Refusal(
            f"{job.pull.url} is merged, and job {job.id} has gone on since. "
            f"`outlast fork {job.id}` makes a job of that work, for a pull request of its own."
        )
    require_work(job)
    told = f"{job.pull.url} is merged, so job {job.id} has landed. `git pull` brings it to your {onto}."
    return Decided([*withdraw_all(job), *landing.landed(onto, commit)], [told])


def take_remarks(job: Job, new: Sequence[strangers.MaskedRemark]) -> Decided:
    """New comments and failed checks become feedback. The owner is asked about those of strangers."""
    if not new:
        return Decided(notices=["The pull request has no new comment or failed check."])
    asked = strangers.ask_owner(job, [each for each in new if each.stranger])
    trusted = [each for each in new if not each.stranger]
    if not trusted:
        return asked
    taken = strangers.first_note_worth(trusted)
    feedback = commands.give_feedback(job, "\n\n".join(each.text for each in taken), AUTHOR)
    told = f"Took {count(len(taken), 'remark')} from the pull request as feedback."
    if len(taken) < len(trusted):
        told += f" The next sync takes {len(trusted) - len(taken)} more."
    events = [*feedback, e.CommentsTaken(ids=tuple(each.id for each in taken)), *asked.events]
    return Decided(events, [told, *asked.notices])
