"""A landing, from the command to its last phase, and the revert that undoes one.

`Job.phase` says which of these is due:

    wait           for its turn on the branch, and for the jobs that it comes after (landing_queue.py)
    merge          the branch is merged into the job's files (sync.py). That gives the tree that is to land
    check          the final checks run, unless they have passed on that tree
    commit         the user's `git commit` puts that tree on the branch's tip
    fast-forward   the branch and its checkouts move to the commit. From here on it is seen through
    publish        in place of that, for a pull request
    clean up       the worktree goes

If the tree changes or the branch moves meanwhile, it begins again at the merge.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..protocol import commands as c
from ..protocol.text import headline, middle_cut
from ..protocol.types import Refusal
from . import doubts
from . import events as e
from .change import JobChange
from .job import Job
from .landing_checks import require_ready
from .state import Landing, Operation, PriorHold, PullTarget, Request
from .steps import OUTLAST, ask, back_to, back_to_writer, control, note, notice, withdraw, withdraw_all

MOST_TRIES = 3  # how often a landing may begin again
HOW_TO_RESOLVE = "Leave no markers. A file that has none must be edited, deleted, or kept with `git add`."


class InLine(NamedTuple):
    """Where a landing stands among the others."""

    place: float
    after: Sequence[int] = ()  # the jobs that it comes after, and that are on their way to land


def target(job: Job, onto: str | None) -> str:
    """The branch to sync with or land on."""
    if branch := onto or job.onto:
        return branch
    raise Refusal(f"Job {job.id} did not start from a branch. Name one with --onto BRANCH.")


def land(
    job: Job, command: c.Land, message: str, tree: str, line: InLine, pr: PullTarget | None = None
) -> list[e.Event]:
    """`tree` is the digest of the change whose doubts are answered."""
    require_ready(job)
    assert job.hold
    prior = job.landing.rest if job.landing else PriorHold(job.hold, job.reason)
    landing = Landing(
        target(job, command.onto),
        message,
        prior,
        command.checked,
        pr=pr,
        tree=tree,
        keep_commits=command.keep_commits,
        place=job.queued.place if job.queued else line.place,
        after=tuple(line.after),
    )
    return [e.LandingUpdated(landing=landing), e.Released()]


def turn_has_come(job: Job) -> list[e.Event]:
    assert job.landing
    return _begin(replace(job.landing, place=None))


def revert(job: Job, *, undoable: bool = False) -> list[e.Event]:
    """The effects that have an `undo` go once the commit is taken back, or at once if there is none."""
    if job.landed_with:
        raise Refusal(f"Job {job.id} landed as a part of job {job.landed_with}. Revert that one.")
    stopped_unlanded = job.hold and not job.landed and not job.attempt
    if undoable and (job.hold == "reverted" or stopped_unlanded):
        reverted = e.Held(
            status="reverted", reason=job.reason if job.landed else "Reverted: it never landed."
        )
        return [*withdraw_all(job), reverted, e.OperationSet(operation=Operation("undo"))]
    if not job.landed or not job.onto:
        raise Refusal(f"Job {job.id} has not landed. `outlast rewind {job.id} STEP` undoes work in a job.")
    if job.hold == "reverted":
        raise Refusal(f"Job {job.id} is reverted already. `outlast fork {job.id}` takes its work up again.")
    return _begin(Landing(job.onto, None, PriorHold("completed", None)))


def leave_queue(job: Job) -> list[e.Event]:
    if not job.queued:
        return []
    return [*withdraw(job, "landing"), control("queue", "left the landing queue"), e.QueueUpdated(entry=None)]


def under_way(job: Job) -> bool:
    """Whether the person who asked for a sync, a landing or a revert must wait on."""
    return job.operation_due is not None or (job.landing is not None and not job.hold)


def outcome(job: Job, command: c.Sync | c.Land | c.Revert, first_step: int) -> list[str]:
    """The notices for that person. Refuses if what they asked for at `first_step` has come to nothing."""
    if job.landed and not isinstance(command, c.Revert):
        return [job.refusal] if job.refusal else []  # the worktree could not be cleared away
    if job.refusal:
        raise Refusal(job.refusal)
    has_published = job.pull and job.pull.step > first_step and not job.landing
    if isinstance(command, c.Land) and not has_published:
        raise Refusal(f"Job {job.id} did not land, and is {job.status}. {job.reason or ''}")
    return []


# The phases, in their order.


def stop_for_new_doubts(job: Job, found: Sequence[doubts.Doubt]) -> list[e.Event]:
    """Before the merge, if the files are no longer those that the person was asked about."""
    if doubts.are_told(job, found):
        return []
    return refuse(job, f"its files changed while it was landing. {doubts.describe(found)} Land it again")


def tree_merged(job: Job, before: str, merged: JobChange) -> list[e.Event]:
    """After a clean merge. `before` is the digest that the change had: an approval of that holds for this."""
    if job.queued and job.landing and merged.is_empty:  # the queue says so, and asks nobody
        return [e.LandingUpdated(landing=None), *back_to(job.landing.rest)]
    events: list[e.Event] = []
    if job.progress.approved_tree == before != merged.digest:
        events.append(e.StageChanged(progress=replace(job.progress, approved_tree=merged.digest)))
    if job.landing:
        events.append(e.LandingUpdated(landing=replace(job.landing, tree=merged.digest, base=merged.base)))
    return events


def committed(job: Job, commit: str) -> list[e.Event]:
    landing = job.landing
    assert landing
    if landing.pr:
        landing = replace(landing, pr=replace(landing.pr, commit=commit, step=job.step))
    else:
        landing = replace(landing, commit=commit)
    return [e.OperationSet(operation=None), e.LandingUpdated(landing=landing)]


def fast_forwarded(job: Job, *, arrived: bool) -> list[e.Event]:
    landing = job.landing
    assert landing and landing.commit
    if not arrived:
        return begin_again(job, f"{landing.onto} has moved")
    if landing.message is not None:
        return landed(landing.onto, landing.commit, landing.base)
    where = f"on {landing.onto} as {landing.commit[:8]}"
    return [
        control("revert", f"reverted {where}"),
        e.LandingUpdated(landing=None),
        e.Held(status="reverted", reason=f"Reverted {where}."),
        e.OperationSet(operation=Operation("undo")),
    ]


def spared(paths: Sequence[str]) -> list[str]:
    """The notice of files that the user saved in the checkout while it was being fast-forwarded."""
    if not paths:
        return []
    return [
        f"You saved {headline(', '.join(paths))} during the landing, so that is as you saved it, "
        "without the job's change. `git diff` shows the difference."
    ]


def staged_kept(job: Job, paths: Sequence[str]) -> list[str]:
    folder = f"{job.plan.place.folder}/aside/staged/"
    return [f"What you had staged is kept in {folder}: {headline(', '.join(paths))}"] if paths else []


def published(job: Job) -> list[e.Event]:
    """The job has not landed until the pull request is merged, so it keeps its worktree."""
    assert job.landing
    return [
        e.LandingUpdated(landing=None),
        e.TargetBranchSet(onto=job.landing.onto),
        *([e.QueueUpdated(entry=None)] if job.queued else []),
        *back_to(job.landing.rest),
    ]


def landed(onto: str, commit: str, base: str | None = None) -> list[e.Event]:
    return [
        control("land", f"landed on {onto} as {commit[:8]}"),
        e.LandingUpdated(landing=None),
        e.TargetBranchSet(onto=onto),
        e.Landed(commit=commit, base=base),
        e.Held(status="completed"),
        e.OperationSet(operation=Operation("clear")),
    ]


# When a phase does not pass.


def what_changed(before: JobChange, now: JobChange, during: str) -> str | None:
    """None if they are the same tree."""
    if before.digest == now.digest:
        return None
    paths = sorted({change.path for change in {*before.files} ^ {*now.files}})
    return f"{headline(', '.join(paths)) or 'The files'} changed during {during}"


def begin_again(job: Job, why: str) -> list[e.Event]:
    landing = job.landing
    assert landing
    if landing.tries >= MOST_TRIES:
        return refuse(job, f"{why}, on each of {MOST_TRIES + 1} tries. Try again when that has stopped")
    return _begin(replace(landing, commit=None, issue_read=False, tries=landing.tries + 1))


def hand_back(job: Job, task: str, why: str, prior: PriorHold | None = None) -> list[e.Event]:
    """Give an agent what stands in the way. The person lands again once they have seen its answer."""
    events = note("feedback", middle_cut(task, 8_000), OUTLAST, person=True)
    events += back_to_writer(job, job.step + 1)
    if prior and prior.status == "paused":
        return events + back_to(prior)
    return events + sent_back(job, why)


def sent_back(job: Job, why: str) -> list[e.Event]:
    if not job.landing:
        return []
    again = f"It has gone back to {job.agent.name}: `outlast wait {job.id}`, then land it again."
    if job.queued:
        again = f"It has gone back to {job.agent.name}, and keeps its place in the landing queue."
    return [e.OperationRefused(why=f"Job {job.id} did not land: {why}. {again}")]


def refuse(job: Job, why: str) -> list[e.Event]:
    """Give up an operation that is no agent's to fix, and leave the job as it stood."""
    begun = job.landing or job.operation
    why = f"Job {job.id}: {why.rstrip('.')}."
    events = [
        notice(why, why, ok=False),
        e.OperationRefused(why=why),
        *back_to(begun.rest if begun else None),
    ]
    if job.queued and (job.landing or job.due_to_land):  # nobody waits for the answer
        events += ask(
            Request("landing", why, "It keeps its place in the landing queue. Approve to try again.")
        )
    return events


def _begin(landing: Landing) -> list[e.Event]:
    kind = "revert" if landing.message is None else "sync"
    operation = Operation(kind, onto=landing.onto, tip=landing.pr.tip if landing.pr else None)
    return [e.LandingUpdated(landing=landing), e.OperationSet(operation=operation)]
