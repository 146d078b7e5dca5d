"""Commands that look at things. They need no supervisor for that."""

import sys
import time
from pathlib import Path

import click

from ...supervisor.protocol.text import count, literal
from ...supervisor.protocol.types import MOVING, STATUSES, Lesson, Refusal
from ...supervisor.protocol.views import JobView, ProcessView
from ..present import overnight as present_overnight
from ..present import wording
from ..present.colour import for_terminal
from ..present.groups import group
from ..present.jobs import has_landed
from ..present.wording import line
from . import follow, options
from .options import chosen_step
from .outcome import where_it_stands
from .output import (
    coloured_diff,
    print_job,
    print_json,
    print_notices,
    print_step,
    print_table,
    print_text,
)
from .report import print_report

RECENT = 86_400  # seconds for which `ls` still lists a job that has ended


@click.command()
@click.option("--all", "-a", "everything", is_flag=True, help="Also the jobs that ended over a day ago.")
@click.option(
    "--status",
    "statuses",
    type=click.Choice((*STATUSES, "landed"), case_sensitive=False),
    multiple=True,
    metavar="STATUS",
    help="Only with this status, such as blocked or landed. Repeatable.",
)
@click.option("--repo", "here", is_flag=True, help="Only this repository's.")
@options.as_json
def ls(everything: bool, statuses: tuple[str, ...], here: bool, as_json: bool) -> None:
    """List the jobs, grouped by who must act."""
    from ...supervisor.client import overnight

    with options.client().snapshot() as snapshot:
        found = snapshot.jobs(results=as_json)
        footer = present_overnight.summary(overnight.queue_views(snapshot))
        spent, limit = overnight.spending_today(snapshot)
    if here:
        from ...supervisor.client.same_repository import jobs_of

        found = jobs_of(Path.cwd(), found)
    if statuses:
        found = [job for job in found if job.status in statuses or ("landed" in statuses and has_landed(job))]
    if as_json:
        print_json(found)
        return
    listed = found if everything or statuses else _without_old(found)
    if listed:
        print_report(listed)
    elif here or statuses or found:
        click.echo("No job is open." if found else "No job matches.")
    else:
        click.echo('No jobs yet. `outlast run "GOAL"` starts one; `outlast demo` shows one.')
    if older := len(found) - len(listed):
        footer.insert(0, f"{count(older, 'job')} ended over a day ago: `outlast ls --all`.")
    if limit:
        footer.append(f"Spent: {present_overnight.spending(spent, limit)}.")
    for text in footer:
        click.echo(click.style(text, dim=True))


@click.command()
@options.job
@options.at
@options.before
@options.as_json
def show(job: int, at: int | None, before: int | None, as_json: bool) -> None:
    """One job: its status, attempts and record."""
    print_job(options.client().show(job, chosen_step(job, at, before)), as_json)


@click.command()
@options.job
@click.argument("step", type=int, required=False)
@click.option("--follow", "-f", "following", is_flag=True, help="Go on printing until the job stops.")
@options.as_json
def trace(job: int, step: int | None, following: bool, as_json: bool) -> None:
    """A job's steps, or one step in full."""
    client = options.client()
    if step is not None and following:
        raise click.UsageError("Give a step or --follow, not both.")
    if step is not None:
        _print_in_full(job, step, as_json)
    elif following:
        for each in follow.steps(client, job, at_once=as_json):
            if as_json:
                print_json(each)
            else:
                print_step(each)
    else:
        with client.snapshot() as snapshot:
            steps = snapshot.steps(job)
        if as_json:
            print_json(steps)
        else:
            for each in steps:
                print_step(each)


class WithPaths(click.Command):
    """As in git, what follows `--` is paths, even if it looks like a step."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["paths"] = args[split + 1 :]
        return rest


@click.command()
@options.job
@options.at
@options.before
@options.as_json
def brief(job: int, at: int | None, before: int | None, as_json: bool) -> None:
    """What a fresh agent would be told."""
    chosen = chosen_step(job, at, before)
    with options.client().snapshot() as snapshot:
        step = snapshot.resolve_step(job, chosen)
        text = snapshot.brief(job, step)
    print_text(text, as_json, job=job, step=step)


@click.command()
@click.option("--retract", type=int, multiple=True, metavar="ID", help="Take this lesson away.")
@options.as_json
def lessons(retract: tuple[int, ...], as_json: bool) -> None:
    """What later jobs are told about this repository."""
    from ...supervisor.client.new_job import repository_of
    from ...supervisor.protocol.commands import RetractLesson
    from .sending import send

    repo = repository_of(Path.cwd())
    for lesson in dict.fromkeys(retract):
        send(RetractLesson(repo=repo, lesson=lesson))
    with options.client().snapshot() as snapshot:
        known = snapshot.lessons(repo)
    if as_json:
        print_json(known)
    elif known:
        print_table([("ID", "AGE", "FROM", "LESSON"), *map(_lesson_row, known)])
    else:
        click.echo('This repository has no lessons. `outlast note lesson "TEXT"` adds one.')


@click.command()
@click.argument("job", type=int, required=False)
@options.as_json
def ps(job: int | None, as_json: bool) -> None:
    """The running jobs' processes, with CPU and memory."""
    with options.client().snapshot() as snapshot:
        processes = snapshot.processes(job)
    if as_json:
        print_json(processes)
    elif processes:
        print_table([("JOB", "PID", "CPU", "MEMORY", "COMMAND"), *map(_process_row, processes)])
    else:
        click.echo("No process is running.")


@click.command()
@options.job
@click.option(
    "--for", "wanted", type=click.Choice(STATUSES, case_sensitive=False), help="Return at this status."
)
@click.option("--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Give up after this long.")
@options.as_json
def wait(job: int, wanted: str | None, timeout: float | None, as_json: bool) -> None:
    """Wait until a job has ended or needs you. Exits 0 if it completed."""
    client, start, told = options.client(), time.monotonic(), ""
    for view in follow.views(client, job):
        status = view.status
        if status == wanted or status not in MOVING:
            print_job(shown := client.show(job), as_json)
            if status != (wanted or "completed"):
                raise Refusal(
                    f"Job {job} has stopped short of `{wanted or 'completed'}`. {where_it_stands(shown)}"
                )
            return
        if status == "waiting" and (why := wording.reason(view)) != told:
            print_notices([f"Job {job} is waiting: {why}"])
            told = why
        if timeout is not None and time.monotonic() - start >= timeout:
            print_job(client.show(job), as_json)
            raise Refusal(f"Job {job} is still {status} after {timeout:g} s. It goes on; wait again.")


@click.command()
@options.job
@options.as_json
def path(job: int, as_json: bool) -> None:
    """Print a job's worktree."""
    from ...supervisor.client import takeover

    with options.client().snapshot() as snapshot:
        view = snapshot.job(job)
    if behind := takeover.why_worktree_is_behind(view):
        print_notices([behind])
    if as_json:
        print_json(takeover.worktree_of(view))
    else:
        click.echo(takeover.worktree_of(view))


@click.command("open")
@options.job
@options.as_json
def open_(job: int, as_json: bool) -> None:
    """Open a job's worktree in $VISUAL or $EDITOR."""
    from ...supervisor.client import takeover

    program = takeover.editor(options.client(), job)
    if code := takeover.run_in_terminal(program, sys.stderr.fileno() if as_json else None):
        raise Refusal(f"`{program.name}` exited with {code}. Check VISUAL and EDITOR.")
    if as_json:
        print_json(program.worktree)


def _without_old(jobs: list[JobView]) -> list[JobView]:
    """A finished part stays for as long as its whole does."""
    since = time.time() - RECENT
    kept = {job.id for job in jobs if job.updated_at >= since or group(job) != "DONE"}
    return [job for job in jobs if job.id in kept or job.part_of in kept]


def _lesson_row(lesson: Lesson) -> list[str]:
    source = lesson.author if lesson.job is None else f"job {lesson.job}, {lesson.author}"
    return [str(lesson.id), wording.age(lesson.at), line(source), literal(" ".join(lesson.text.split()))]


def _process_row(process: ProcessView) -> list[str]:
    command = "  " * process.depth + line(process.command, 100)
    cpu, memory = f"{process.cpu_percent:.0f}%", f"{process.memory_mb:.0f} MB"
    return [str(process.job), str(process.pid), cpu, memory, command]


def _print_in_full(job: int, number: int, as_json: bool) -> None:
    with options.client().snapshot() as snapshot:
        step = snapshot.step_detail(job, number)
    if as_json:
        print_json(step)
        return
    print_step(step)
    for text, show in ((step.text, for_terminal), (step.output, for_terminal), (step.diff, coloured_diff)):
        if text:
            click.echo("\n" + show(text).rstrip("\n"))
