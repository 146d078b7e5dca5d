"""Commands that change a job. Each returns once the change is on disk and done."""

import sys
from pathlib import Path

import click

from ...supervisor.protocol.commands import (
    Amend,
    EditParts,
    Fork,
    Kill,
    Pause,
    Resume,
    ResumeAll,
    Retract,
    Rewind,
    Swap,
)
from ...supervisor.protocol.text import literal
from ...supervisor.protocol.types import Refusal
from . import options
from .options import chosen_step
from .outcome import print_outcome
from .output import print_notices
from .sending import send_and_list, send_and_show


@click.command()
@options.job
@options.as_json
@options.yes
def kill(job: int, as_json: bool) -> None:
    """End the agent and all its processes now. The job is left paused."""
    send_and_show(Kill(job=job), as_json)


@click.command()
@options.job
@options.as_json
@options.yes
def pause(job: int, as_json: bool) -> None:
    """Let the running call finish, then stop."""
    send_and_show(Pause(job=job), as_json)


@click.command()
@click.argument("job", type=int, required=False, shell_complete=options.complete_job)
@click.option("--all", "every", is_flag=True, help="Every job that is interrupted.")
@options.at
@options.before
@click.option("--fresh", is_flag=True, help="Brief a fresh agent, and leave the old conversation.")
@options.on
@options.message
@options.as_json
@options.yes
def resume(
    job: int | None,
    every: bool,
    at: int | None,
    before: int | None,
    fresh: bool,
    on: str | None,
    message: str | None,
    as_json: bool,
) -> None:
    """Continue a job, in the agent's own conversation where it can."""
    if job is not None and not every:
        step = chosen_step(job, at, before)
        send_and_show(Resume(job=job, at=step, fresh=fresh, on=on, message=message), as_json)
    elif every and not fresh and all(value is None for value in (job, at, before, on, message)):
        send_and_list(ResumeAll(), as_json, if_none="No job is interrupted.")
    else:
        raise click.UsageError("Give a job, or --all by itself.")


@click.command()
@options.job
@click.argument("agent", shell_complete=options.complete_agent)
@options.model
@options.on
@options.at
@options.before
@options.message
@options.as_json
@options.yes
def swap(
    job: int,
    agent: str,
    model: str | None,
    on: str | None,
    at: int | None,
    before: int | None,
    message: str | None,
    as_json: bool,
) -> None:
    """Continue on another agent, from now or from an earlier step."""
    step = chosen_step(job, at, before)
    send_and_show(Swap(job=job, agent=agent, model=model, on=on, at=step, message=message), as_json)


@click.command()
@options.job
@click.argument("step", type=int, required=False)
@options.at
@options.before
@click.option("--undo", is_flag=True, help="Take the last rewind back.")
@options.message
@options.as_json
@options.yes
def rewind(
    job: int,
    step: int | None,
    at: int | None,
    before: int | None,
    undo: bool,
    message: str | None,
    as_json: bool,
) -> None:
    """Put the files, HEAD and notes back to a step. Nothing is lost."""
    if [step is not None, at is not None, before is not None, undo].count(True) != 1:
        raise click.UsageError("Give one of a step, --before STEP and --undo.")
    to = _before_last_rewind(job) if undo else chosen_step(job, at if step is None else step, before)
    assert to is not None
    send_and_show(Rewind(job=job, at=to, message=message), as_json)


@click.command()
@options.job
@options.at
@options.before
@click.option("--agent", "agents", multiple=True, metavar="NAME", help="One fork for each. Repeatable.")
@options.message
@options.as_json
@options.yes
def fork(
    job: int, at: int | None, before: int | None, agents: tuple[str, ...], message: str | None, as_json: bool
) -> None:
    """Start new jobs from a step of this one, which goes on as it was."""
    send_and_list(Fork(job=job, at=chosen_step(job, at, before), agents=agents, message=message), as_json)


@click.command()
@options.job
@click.option("--file", type=click.Path(path_type=Path), help="The whole new task, as Markdown or text.")
@click.option("--owner", metavar="NAME", help="Who is asked and told from now on.")
@click.option("--check", "checks", multiple=True, metavar="CMD", help="Replaces its checks. Repeatable.")
@click.option("--fallback", multiple=True, metavar="NAME", help="Replaces its fallbacks. Repeatable.")
@click.option(
    "--parts", is_flag=True, help="Edit the parts that a split job has proposed, in place of its spec."
)
@options.as_json
@options.yes
def amend(
    job: int,
    file: Path | None,
    owner: str | None,
    checks: tuple[str, ...],
    fallback: tuple[str, ...],
    parts: bool,
    as_json: bool,
) -> None:
    """Change a job's spec, owner, checks, fallbacks or parts.

    With no option, opens the spec in your editor. The agent is told what changed.
    """
    from ...supervisor.protocol.task_file import read_task

    if parts:
        if owner is not None or checks or fallback:
            raise click.UsageError("Give --parts by itself, or with --file.")
        send_and_show(EditParts(job=job, text=read_task(file) if file else _edited_parts(job)), as_json)
        return
    goal = read_task(file) if file else None
    if not (file or checks or fallback) and owner is None:
        if not options.on_terminal():
            raise click.UsageError("Give --file, --owner, --check or --fallback.")
        goal = click.edit(options.client().show(job).goal, extension=".md")
        if goal is None:
            raise Refusal("The spec was not saved, so nothing has changed.")
    send_and_show(Amend(job=job, goal=goal, owner=owner, checks=checks, fallback=fallback), as_json)


@click.command()
@options.job
@click.argument("step", type=int)
@options.as_json
@options.yes
def retract(job: int, step: int, as_json: bool) -> None:
    """Take the note made at a step off the record."""
    send_and_show(Retract(job=job, step=step), as_json)


@click.command()
@options.job
@click.option("--shell", is_flag=True, help="A shell, not the agent's own interface.")
@options.as_json
@options.yes
def takeover(job: int, shell: bool, as_json: bool) -> None:
    """Pause a job, and work in its worktree yourself.

    Opens the agent's own interface on its conversation. When you leave, your edits become one step, and
    `outlast resume` lets the job go on.
    """
    from ...supervisor.client import takeover

    if not shell and not sys.stdin.isatty():
        raise Refusal("The agent's own interface needs a terminal. With --shell, commands can be piped in.")
    client = options.client()
    with client.snapshot() as snapshot:
        snapshot.require_job(job)
    print_notices([f"Taking over job {job}, once any running call has ended. Exit to hand it back."])
    takeover.run_in_terminal(
        takeover.begin(client, job, shell=shell), sys.stderr.fileno() if as_json else None
    )
    print_notices(takeover.end(client, job).notices)
    print_outcome("Handed back", client.show(job), as_json)


def _edited_parts(job: int) -> str:
    """A plan that is not valid opens again as it was typed, so that nothing is lost."""
    from ...supervisor.client import many_jobs

    text = many_jobs.plan_text(options.client(), job)
    if not options.on_terminal():
        raise click.UsageError("Give --file, with a line `# Part KEY: TITLE` above each part's task.")
    while edited := click.edit(text, extension=".md"):
        try:
            many_jobs.check_plan(text := edited)
            return text
        except Refusal as refusal:
            click.confirm(f"{literal(str(refusal))} Edit it again?", default=True, abort=True, err=True)
    raise Refusal("The plan was not saved, so nothing has changed.")


def _before_last_rewind(job: int) -> int:
    with options.client().snapshot() as snapshot:
        step = snapshot.before_last_rewind(job)
    if step is None:
        raise Refusal(f"Job {job} has never been rewound. `outlast rewind {job} STEP` goes to a step.")
    return step
