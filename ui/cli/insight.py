"""The commands that ask questions of the traces. All but `drop` and `label` work with the supervisor down."""

import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, get_args

import click

from ...supervisor.protocol.text import literal
from ...supervisor.protocol.types import FACETS, MOST_HITS, ExportFormat, Facet, Origin, Refusal
from ..present.wording import line
from . import options
from .options import FREE_TEXT, chosen_step
from .output import print_json, print_notices
from .read import WithPaths

View = TypeVar("View")

with_agent = click.option(
    "--agent", metavar="NAME", shell_complete=options.complete_agent, help="Only this agent's."
)


@click.command(context_settings=FREE_TEXT | {"help_option_names": ["--help"]})
@click.argument("text", nargs=-1)
@click.option("--job", type=int, metavar="JOB", shell_complete=options.complete_job, help="Only in this job.")
@with_agent
@click.option(
    "--kind", metavar="KIND", help="Of step (message, check...), tool (shell...) or note (decision...)."
)
@click.option("--file", metavar="PATH", help="Only steps that changed this file, or one in this folder.")
@click.option("--limit", type=click.IntRange(1, 100_000), default=MOST_HITS, show_default=True, metavar="N")
@options.as_json
def search(
    text: tuple[str, ...],
    job: int | None,
    agent: str | None,
    kind: str | None,
    file: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """Find the steps and notes, in any job, that hold all these words.

    Words match whole, in any letter case; `expir*` matches a word's start. The newest come first.
    """
    from ...supervisor.client import insight
    from .findings import print_hits

    with options.client().snapshot() as snapshot:
        hits = insight.search(
            snapshot,
            " ".join(text),
            job=job,
            agent=agent,
            kind=kind,
            file=file,
            folder=os.getcwd(),
            most=limit + 1,
        )
    _print(hits[:limit], as_json, print_hits)
    if len(hits) > limit and not as_json:
        print_notices([f"These are the newest {limit:,}. Add words or a filter, or raise --limit."])


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="[JOB] PATH[:LINE]")
@options.at
@options.before
@options.as_json
def blame(words: tuple[str, ...], at: int | None, before: int | None, as_json: bool) -> None:
    """Which step and agent wrote a line, and why.

    In your checkout, PATH:LINE alone finds the landed job that wrote it.
    """
    from ...supervisor.client import insight
    from ...supervisor.client.worktrees import job_at
    from .findings import print_blamed_file, print_line_history

    *named, place = words
    if len(named) > 1 or (not named[0].isdecimal() if named else place.isdecimal()):
        raise click.UsageError("Give PATH:LINE, or a job's number and PATH[:LINE].")
    job = int(named[0]) if named else job_at(options.client(), Path.cwd())
    if job is None:
        if (at, before) != (None, None):
            raise click.UsageError("--at and --before need a job.")
        _blame_landed_line(place, as_json)
        return
    step = _step_to_read(job, at, before)
    with options.client().snapshot() as snapshot:
        path, number = insight.locate(snapshot, job, place, os.getcwd(), step)
        if number is not None:
            _print(insight.blame_line(snapshot, job, path, number, step), as_json, print_line_history)
            return
        lines = insight.blame_file(snapshot, job, path, step)
    _print(
        lines, as_json, print_blamed_file
    )  # a pager may stay open for long, so the snapshot is closed first


@click.command()
@options.job
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option("--good", type=int, default=0, metavar="STEP", help="Try no step before this one.")
@options.at
@options.before
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="A longer run fails. Default: limits.tool.",
)
@options.as_json
def bisect(
    job: int,
    command: tuple[str, ...],
    good: int,
    at: int | None,
    before: int | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Find the step at which a command began to fail.

    It runs in a scratch checkout, with the job's `copy` files and `setup`, while the job goes on. A COMMAND
    of one word is shell text. Exit code 125 skips a step. Exits with 1 if there is no such step.
    """
    from ...supervisor.client import insight
    from .findings import print_bisect_progress, print_bisect_result

    step = _step_to_read(job, at, before)
    for number in (signal.SIGTERM, signal.SIGHUP):  # like Ctrl-C, these leave time to clean up
        signal.signal(number, signal.default_int_handler)
    result = insight.bisect(
        options.client(),
        job,
        command,
        folder=os.getcwd(),
        good=good,
        at=step,
        timeout=timeout,
        progress=print_bisect_progress,
    )
    print_notices(result.notices)
    _print(result, as_json, print_bisect_result)
    if result.outcome != "found":
        raise Refusal(result.summary)


@click.command(cls=WithPaths)
@options.job
@click.option("--step", type=int, metavar="STEP", help="What this step changed.")
@options.as_json
@options.yes
def drop(job: int, step: int | None, paths: list[str], as_json: bool) -> None:
    """Take one step's or one file's change out, and keep the rest.

    Give --step STEP, or -- PATH..., or both for that step's change to those files. The drop is a step, so it
    can be rewound. The checks run again, and the agent is told. If later steps conflict, nothing changes, and
    --yes sends the task to the agent.
    """
    from ...supervisor.client.dropping import changed_paths
    from ...supervisor.protocol.commands import Drop
    from .sending import send

    if step is None and not paths:
        raise click.UsageError("Give --step STEP, or -- PATH.")
    client = options.client()
    with client.snapshot() as snapshot:
        from_top = changed_paths(snapshot, job, paths, os.getcwd())
    send(Drop(job=job, step=step, paths=from_top), "Send it to the agent")
    if as_json:
        print_json(client.show(job))


@click.command()
@click.argument(
    "ids", type=int, nargs=-1, required=True, metavar="JOB...", shell_complete=options.complete_job
)
@options.as_json
def compare(ids: tuple[int, ...], as_json: bool) -> None:
    """Jobs side by side. One JOB stands for itself and its forks."""
    from ...supervisor.client import insight
    from .figures import print_comparison

    with options.client().snapshot() as snapshot:
        jobs = insight.family(snapshot, ids[0]) if len(ids) == 1 else ids
    _record_edits(*jobs)
    with options.client().snapshot() as snapshot:
        compared = insight.compare(snapshot, jobs)
    _print(compared, as_json, print_comparison)


@click.command()
@click.option("--class", "task_class", metavar="NAME", help="Only jobs of this class.")
@with_agent
@click.option(
    "--by",
    type=click.Choice(FACETS),
    multiple=True,
    help="Group by this. Default: all three.",
)
@options.as_json
def stats(task_class: str | None, agent: str | None, by: tuple[Facet, ...], as_json: bool) -> None:
    """Success, cost and failures, by task class, agent and model.

    Only a failure whose origin is `reasoning` counts against an agent. A limit, an outage or a broken tool
    is excused, and `label` corrects an origin. A reverted job has failed. Cost, time and interventions are
    means.
    """
    from ...supervisor.client import insight
    from .figures import print_stats

    with options.client().snapshot() as snapshot:
        statistics = insight.stats(snapshot, task_class=task_class, agent=agent, by=by or FACETS)
    _print(statistics, as_json, print_stats)


@click.command()
@options.job
@click.argument("origin", type=click.Choice(get_args(Origin), case_sensitive=False))
@options.as_json
@options.yes
def label(job: int, origin: Origin, as_json: bool) -> None:
    """Correct the origin of a job's latest failure."""
    from ...supervisor.protocol.commands import Label
    from .sending import send_and_show

    send_and_show(Label(job=job, origin=origin), as_json)


@click.command()
@options.job
@click.option(
    "--format",
    "form",
    type=click.Choice(get_args(ExportFormat), case_sensitive=False),
    default="jsonl",
    show_default=True,
)
@click.option("-o", "--output", type=click.Path(dir_okay=False, allow_dash=True), metavar="FILE", default="-")
@options.yes
@options.as_json
def export(job: int, form: ExportFormat, output: str, as_json: bool) -> None:
    """Write a job's trace as JSONL or ATIF, a report in Markdown, or all of it as a bundle.

    `outlast import` takes a bundle into another clone. Unlike the other formats it cannot be masked, so it
    asks first if it finds a secret.
    """
    from ...supervisor.client import insight
    from ...supervisor.protocol.insight import ExportedText
    from .sending import confirmed

    if output != "-":
        exported = confirmed(
            lambda client: insight.export_file(client, job, form, output, replace=True), "Export"
        )
        print_notices(exported.notices)
        _print(exported, as_json, lambda file: click.echo(literal(file.text)))
    elif form == "bundle":
        if as_json or sys.stdout.isatty():
            raise click.UsageError(f"A bundle is not text. Give -o FILE, such as -o job-{job}.bundle")
        print_notices(
            confirmed(lambda client: insight.export_bundle(client, job, sys.stdout.buffer), "Export")
        )
    else:
        with options.client().snapshot() as snapshot:
            pieces = insight.export_text(snapshot, job, form)
            if as_json and form != "atif":  # which is JSON already
                print_json(ExportedText(job=job, format=form, text="".join(pieces)))
            else:
                sys.stdout.buffer.writelines(piece.encode() for piece in pieces)


def _blame_landed_line(place: str, as_json: bool) -> None:
    from ...supervisor.client import insight
    from .findings import print_line_history

    with options.client().snapshot() as snapshot:
        history = insight.blame_landed_line(snapshot, place, os.getcwd())
        title = snapshot.job(history.job).title
    if not as_json:
        click.echo(f"{click.style(f'Job {history.job}', bold=True)}  {line(title)}")
    _print(history, as_json, print_line_history)


def _print(view: View, as_json: bool, print_as_text: Callable[[View], None]) -> None:
    if as_json:
        print_json(view)
    else:
        print_as_text(view)


def _step_to_read(job: int, at: int | None, before: int | None) -> int | None:
    """The step that the options choose. For the latest, which is None, a person's edits are recorded first."""
    step = chosen_step(job, at, before)
    if step is None:
        _record_edits(job)
    return step


def _record_edits(*ids: int) -> None:
    from ...supervisor.client import edits

    for job in ids:
        edits.record_edits(options.client(), job)
