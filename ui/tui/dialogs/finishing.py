"""Bringing a job to its end."""

from ....supervisor.client import edits
from ....supervisor.client.client import Client, Sent
from ....supervisor.protocol.commands import Cancel, Gc, Land, QueueLandings, Remove, Revert, Sync
from ....supervisor.protocol.types import Json
from ...present import wording
from ...present.wording import line
from ..sender import CommandSender, Submission
from ..target import SelectedJob
from .fields import FormValues, about, choice, prose, text, word
from .frame import Confirm, Form

WAYS = {"configured": None, "local": False, "pull request": True}


def record_edits(target: SelectedJob) -> Submission:
    return Submission(f"look at job {target.id}", lambda client: edits.record_edits(client, target.id))


def land(sender: CommandSender, target: SelectedJob, message: str = "") -> Form:
    """Every option of a landing. The Review view lands without this, unless it is asked for."""

    def make(values: FormValues) -> Submission:
        options: Json = {
            "onto": values.one("onto"),
            "message": values.one("message"),
            "checked": values.yes("checked"),
            "keep_commits": values.needed("commits") != "one",
            "pr": WAYS[values.needed("way")],
        }
        if values.needed("when") == "now":
            return Submission.of(Land(job=target.id, **options))
        queued = QueueLandings(jobs=(target.id,), **options)
        return Submission(f"queue job {target.id}", lambda client: client.send(queued))

    explanation = "One commit of yours. If the branch has moved, it is merged first and the checks run again."
    parts = [
        *about(target, explanation),
        word("onto", "Onto", line(target.job.onto or "A branch")),
        text("message", "Message", "The agent's", message),
        choice("checked", "Needs checks", "yes", "no"),
        choice("commits", "Commits", "one", "the agent's"),
        choice("way", "As", *WAYS),
        choice("when", "When", "now", "in the landing queue"),
    ]
    return Form(sender, f"Land job {target.id}", parts, make)


def sync(sender: CommandSender, target: SelectedJob) -> Form:
    explanation = "Merges the branch into the job's worktree, as a step. Conflicts go to the agent."
    if target.job.pr_url:
        explanation += " So do the pull request's new comments and failed checks."
    parts = [*about(target, explanation), word("onto", "Branch", line(target.job.onto or "A branch"))]
    return Form(
        sender,
        f"Sync job {target.id}",
        parts,
        lambda values: Submission.of(Sync(job=target.id, onto=values.one("onto"))),
    )


def revert(sender: CommandSender, target: SelectedJob) -> Form:
    onto, commit = target.job.onto, target.job.landed
    assert onto and commit
    explanation = f"A new commit on {line(onto)} undoes {commit[:8]}."
    return Confirm(
        sender,
        f"Revert job {target.id}",
        about(target, explanation),
        lambda _: Submission.of(Revert(job=target.id)),
    )


def cancel(sender: CommandSender, target: SelectedJob) -> Form:
    stops = "What is running stops now. " if target.moving else ""
    parts = about(target, f"{stops}Its trace and checkpoints stay.")
    return Confirm(
        sender,
        f"Cancel job {target.id}",
        parts,
        lambda _: Submission.of(Cancel(job=target.id)),
        verb="Give up",
    )


def delete(sender: CommandSender, target: SelectedJob) -> Form:
    parts = about(target, "Its worktree, branch and trace are deleted. This cannot be undone.")
    remove = Submission.of(Remove(job=target.id), follow=False, label=f"delete job {target.id}")
    return Confirm(sender, f"Delete job {target.id}", parts, lambda _: remove)


def free_space(sender: CommandSender) -> Form:
    def send(client: Client) -> Sent:
        sent = client.send(Gc())
        return sent.with_notice(wording.freed(sent.freed, len(sent.jobs)))

    explanation = "Removes the worktrees that nobody will want again. Traces and unlanded work stay."
    return Confirm(sender, "Free space", [prose(explanation)], lambda _: Submission("free space", send))
