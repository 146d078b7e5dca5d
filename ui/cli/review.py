"""Commands for reading a job's change, and saying what is wrong with it."""

import os
import sys
from dataclasses import replace

import click

from ...supervisor.client import review as reviewing
from ...supervisor.protocol.commands import AskForReview, Review, Tell
from ...supervisor.protocol.text import headline
from ...supervisor.protocol.types import TASK_LIMIT, Refusal
from ..present import wording
from . import options
from .output import coloured_diff, page, print_json, print_notices
from .read import WithPaths
from .sending import send_and_show


@click.command()
@options.job
@click.option(
    "--agent", metavar="NAME", shell_complete=options.complete_agent, help="Have a fresh agent review it."
)
@options.model
@options.as_json
@options.yes
def review(job: int, agent: str | None, model: str | None, as_json: bool) -> None:
    """Review a job's change on the screen, or ask an agent to.

    The agent can change no file. What it finds goes back to the job's own agent as comments on lines.
    """
    if agent is not None:
        send_and_show(AskForReview(job=job, agent=agent, model=model), as_json)
        return
    if model is not None or as_json:
        raise click.UsageError("--model and --json go with --agent.")
    client = options.client()
    with client.snapshot() as snapshot:
        snapshot.require_job(job)
    if not options.on_terminal():
        raise Refusal(f"The screen needs a terminal. `outlast diff {job}` prints the change.")
    from ..tui.opening import open_screen

    open_screen(client, os.getcwd(), job=job, view="review")


@click.command(cls=WithPaths)
@options.job
@click.argument("steps", type=int, nargs=-1, metavar="[STEP [STEP]] [-- PATH...]")
@click.option("--new", is_flag=True, help="Only what has changed since your last review.")
@click.option("--against", type=int, metavar="JOB", help="How it differs from this other job's work.")
@click.option("--stat", is_flag=True, help="Only count the changed lines.")
@options.as_json
def diff(
    job: int,
    steps: tuple[int, ...],
    paths: list[str],
    new: bool,
    against: int | None,
    stat: bool,
    as_json: bool,
) -> None:
    """The whole change, one step's, or that between two steps."""
    from ...supervisor.client import edits

    if len(steps) > 2:
        raise click.UsageError("Give at most two steps.")
    if [bool(steps), new, against is not None].count(True) > 1:
        raise click.UsageError("Give only one of steps, --new and --against.")
    client = options.client()
    if not steps:
        edits.record_edits(client, job)
    if against is not None:
        edits.record_edits(client, against)
    with client.snapshot() as snapshot:
        snapshot.require_checkpoints(job)
        if new:
            found = reviewing.diff_since_review(snapshot, job, stat=stat, paths=paths)
        elif against is not None:
            found = reviewing.diff_against(snapshot, job, against, stat=stat, paths=paths)
        elif not steps:
            found = snapshot.whole_diff(job, stat=stat, paths=paths)
        elif len(steps) == 1:
            found = snapshot.step_diff(job, steps[0], stat=stat, paths=paths)
        else:
            found = snapshot.diff(job, steps[0], steps[1], stat=stat, paths=paths)
        notes = [] if steps or against is not None else snapshot.proposed_lessons(job)
    if as_json:
        print_json(found)
    elif found.text:
        page(coloured_diff(found.text))
    print_notices(map(wording.proposed_lesson, notes))


@click.command()
@options.job
@click.argument("text", required=False)
@click.option("--line", metavar="PATH:N[-M]", help="A comment on these lines. The agent gets their code too.")
@options.as_json
@options.yes
def tell(job: int, text: str | None, line: str | None, as_json: bool) -> None:
    """Give feedback: steer a running job, or reopen a finished one.

    A paused job keeps it for when it resumes. A landed one gets a follow-up job. TEXT may be `-`, for stdin.
    Without it, your editor opens.
    """
    client = options.client()
    if line is None:
        with client.snapshot() as snapshot:
            snapshot.require_job(job)
        send_and_show(Tell(job=job, text=_given(text)), as_json)
        return
    from ...supervisor.client import edits

    edits.record_edits(client, job)
    with client.snapshot() as snapshot:  # a wrong place is refused before anything is typed
        comment = reviewing.comment_on(snapshot, job, line, os.getcwd(), "")
        at = reviewing.step_under_review(snapshot, job)
    send_and_show(Review(job=job, at=at, comments=(replace(comment, text=_given(text)),)), as_json)
    print_notices([f"On {comment.place}: {headline(comment.code, 80)}"])


def _given(text: str | None) -> str:
    """The text that was typed, piped in or written in the editor."""
    if text is not None and text != "-":
        return text
    if text:
        written = sys.stdin.buffer.read(2 * TASK_LIMIT).decode(errors="surrogateescape")
    elif options.on_terminal():
        written = click.edit("", extension=".md") or ""
    else:
        raise click.UsageError("Give the text, or `-` to read it from stdin.")
    return written.removeprefix("\ufeff").replace("\r\n", "\n").strip()
