"""Commands that bring a job to its end."""

import os
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import click

from ...supervisor.client.rivals import open_rivals
from ...supervisor.protocol.commands import Cancel, Gc, Land, QueueLandings, Remove, Revert, Sync
from ...supervisor.protocol.text import count, literal
from ...supervisor.protocol.types import Refusal, job_numbers
from ...supervisor.protocol.views import JobView
from ..present import wording
from . import options
from .outcome import print_outcome
from .output import print_jobs, print_json, print_notices
from .sending import send, send_and_show

onto = click.option("--onto", metavar="BRANCH", help="Default: the branch that the job started from.")


@click.command()
@click.argument(
    "jobs", type=int, nargs=-1, required=True, metavar="JOB...", shell_complete=options.complete_job
)
@click.option("--queue", is_flag=True, help="Return at once. Each job lands when it is finished.")
@click.option(
    "--pr/--local",
    default=None,
    help="As a pull request, or on your own branch. Default: the `land` setting, else local.",
)
@onto
@click.option(
    "-m",
    "--message",
    metavar="TEXT",
    help="The commit message. Default: the agent's, or one from the record.",
)
@click.option("--edit", "-e", is_flag=True, help="Open the commit message in your editor first.")
@click.option("--keep-commits", is_flag=True, help="Keep the agent's commits, in place of one for all.")
@click.option("--no-checks", is_flag=True, help="Land it whether or not its checks pass.")
@options.as_json
@options.yes
def land(
    jobs: tuple[int, ...],
    queue: bool,
    pr: bool | None,
    onto: str | None,
    message: str | None,
    edit: bool,
    keep_commits: bool,
    no_checks: bool,
    as_json: bool,
) -> None:
    """Bring a job's work to your branch or a pull request, as one commit.

    If the branch has moved, it is merged in the job's worktree and the checks run again. Your uncommitted
    work is not touched. A conflict, a failing check or a failing hook goes back to the agent.

    Several jobs land one after another, parents first. One that goes back to its agent keeps its place in the
    queue, and shows you what the agent changed before it lands, unless you give --yes.
    """
    landing = Land(
        job=jobs[0], pr=pr, onto=onto, message=message, checked=not no_checks, keep_commits=keep_commits
    )
    if len(jobs) > 1 and (edit or message is not None):
        raise click.UsageError("A commit message is for one job. Land that one by itself.")
    if len(jobs) == 1 and not queue:
        send_landing(landing, as_json, edit=edit)
        return
    if edit:
        message = _edited(message or options.client().show(landing.job).message or "")
    command = QueueLandings(
        jobs=jobs,
        wait=not queue,
        yes=options.said_yes(),
        pr=pr,
        onto=onto,
        message=message,
        checked=not no_checks,
        keep_commits=keep_commits,
    )
    _queue_landings(command, as_json)


def _queue_landings(command: QueueLandings, as_json: bool) -> None:
    client = options.client()
    sent = send(command, "Land them" if len(command.jobs) > 1 else "Land it")
    shown = [client.show(job) for job in sent.jobs]
    print_jobs(shown, as_json, if_none="")
    for job in shown:
        _offer_to_cancel_rivals(job, as_json)
    if command.wait and not all(job.landed or job.pr_url for job in shown):
        sys.exit(1)


def _offer_to_cancel_rivals(job: JobView, as_json: bool) -> None:
    """--yes is no answer to this: it is given for the landing's doubts."""
    rivals = open_rivals(options.client(), job.id) if job.landed else []
    if not rivals:
        return
    offer = f"The same work is still open in {job_numbers(rivals)}."
    if as_json or options.said_yes() or not options.on_terminal():
        print_notices([f"{offer} `outlast cancel {' '.join(map(str, rivals))}` gives that up."])
    elif click.confirm(f"{offer} Cancel that?", default=True, err=True):
        for rival in rivals:
            send(Cancel(job=rival))


def send_landing(landing: Land, as_json: bool, *, edit: bool = False) -> None:
    """Show the commit message, land the job, and print it."""
    client, job, message = options.client(), landing.job, landing.message
    before = client.show(job)
    inside = Path.cwd().is_relative_to(before.worktree)
    if edit:
        message = _edited(message or before.message or "")
    if options.on_terminal() and not as_json:
        if "land" in before.can and (text := message or before.message):
            click.echo(textwrap.indent(literal(text), "    ") + "\n")
        with client.snapshot() as snapshot:
            print_notices(map(wording.proposed_lesson, snapshot.proposed_lessons(job)))
        print_notices(
            [f"Landing. `outlast trace {job} --follow` shows the checks and hooks; `kill` stops them."]
        )
    send(replace(landing, message=message), "Land it")
    shown = client.show(job)
    if inside and not os.path.isdir(shown.worktree):
        print_notices([f"The worktree that you are in is gone. The work is in {shown.repo}."])
    print_outcome("Landed" if shown.landed else "Published", shown, as_json)
    _offer_to_cancel_rivals(shown, as_json)


def _edited(message: str) -> str:
    """As with git, an empty message calls the landing off. Every line counts, also one that begins with `#`."""
    edited = click.edit(f"{message}\n", extension=".gitcommit", require_save=False)
    if not edited or not edited.strip():
        raise Refusal("The commit message is empty, so nothing has landed.")
    return edited.removeprefix("\ufeff")


@click.command()
@options.job
@onto
@options.as_json
@options.yes
def sync(job: int, onto: str | None, as_json: bool) -> None:
    """Merge the moved base into a job's worktree, and take in its reviews.

    A stale job takes the later work of the jobs that it builds on.
    A pull request's new comments and failed checks become feedback. If the job's issue was edited, you are asked.
    """
    send_and_show(Sync(job=job, onto=onto), as_json)


@click.command()
@options.job
@options.as_json
@options.yes
def revert(job: int, as_json: bool) -> None:
    """Undo a landing, with a new commit."""
    send_and_show(Revert(job=job), as_json)


@click.command()
@click.argument(
    "jobs", type=int, nargs=-1, required=True, metavar="JOB...", shell_complete=options.complete_job
)
@options.as_json
@options.yes
def cancel(jobs: tuple[int, ...], as_json: bool) -> None:
    """Give jobs up. Their traces and checkpoints stay."""
    if len(jobs) == 1:
        send_and_show(Cancel(job=jobs[0]), as_json)
        return
    client = options.client()
    with client.snapshot() as snapshot:
        for job in jobs:
            snapshot.require_job(job)
    print_jobs(
        [client.show(send(Cancel(job=job)).jobs[0]) for job in dict.fromkeys(jobs)], as_json, if_none=""
    )


@click.command()
@options.job
@options.as_json
@options.yes
def rm(job: int, as_json: bool) -> None:
    """Delete a job, with its worktree, branch and trace."""
    send(Remove(job=job), "Delete it")
    if as_json:
        print_json({"id": job, "removed": True})
    else:
        click.echo(f"Job {job} is deleted. `outlast gc` frees its space in the database.")


@click.command()
@click.option(
    "--older-than",
    metavar="AGE",
    help="Also free the checkpoints of jobs that landed AGE ago, such as 30d. It asks first.",
)
@options.as_json
@options.yes
def gc(older_than: str | None, as_json: bool) -> None:
    """Free space. Traces and unlanded work stay."""
    client = options.client()
    sent = send(Gc(older_than=older_than), "Free them")
    with client.snapshot() as snapshot:
        kept = [job.id for job in snapshot.jobs(results=False) if os.path.isdir(job.worktree)]
    stored = client.database_size()
    if as_json:
        print_json({"freed_bytes": sent.freed, "cleared": sent.jobs, "kept": kept, "database_bytes": stored})
        return
    click.echo(wording.freed(sent.freed, len(sent.jobs)))
    click.echo(f"Left: {count(len(kept), 'worktree')}, and a database of {wording.size(stored)}.")
