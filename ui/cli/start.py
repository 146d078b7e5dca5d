"""Commands that make a job."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ...supervisor.client.client import Client, Sent
from ...supervisor.protocol.task_file import read_task
from ...supervisor.protocol.text import literal, middle_cut, unicode
from ...supervisor.protocol.types import MOVING, TASK_LIMIT, require_size
from . import follow, options, setup
from .outcome import print_outcome
from .output import print_jobs, print_notices

if TYPE_CHECKING:
    from ...supervisor.client.new_job import JobOptions

F = TypeVar("F", bound=Callable[..., None])
GOAL_SHOWN = 2_000  # bytes


def job_options(command: F) -> F:
    """Add what `run` and `adopt` both take. Most become the JobOptions of the same name."""
    agent: dict[str, Any] = {"metavar": "NAME", "shell_complete": options.complete_agent}
    for option in reversed(
        [
            click.option("--title", metavar="TEXT", help="The job's name. Default: from the task."),
            click.option(
                "--agent",
                "agents",
                multiple=True,
                help="Default: the configured one, else the first installed. Several race, a job each.",
                **agent,
            ),
            options.model,
            options.on,
            click.option(
                "--fallback", multiple=True, help="Takes over if the agent fails. Repeatable.", **agent
            ),
            click.option(
                "--check", "checks", multiple=True, metavar="CMD", help="Must pass afterwards. Repeatable."
            ),
            click.option(
                "--workflow", metavar="NAME", help="simple (the default), reviewed, planned, split, or yours."
            ),
            click.option("--reviewer", help="The agent that reviews. Implies --workflow reviewed.", **agent),
            click.option(
                "--protect", multiple=True, metavar="GLOB", help="No agent may change it. Repeatable."
            ),
            click.option("--unattended", is_flag=True, help="Refuse and list each call that would ask."),
            click.option("--class", "task_class", metavar="NAME", help="A label for this sort of task."),
            click.option("--owner", metavar="NAME", help="Default: you."),
            click.option("--wait", is_flag=True, help="Follow the job to its end. Ctrl-C only detaches."),
            options.as_json,
            options.yes,
        ]
    ):
        command = option(command)
    return command


@click.command()
@click.argument("goal", required=False)
@click.option(
    "--file", type=click.Path(path_type=Path), help="Take the task from a Markdown or text file. - is stdin."
)
@click.option(
    "--each",
    type=click.Path(path_type=Path),
    metavar="FILE|FOLDER",
    help="One job for each item of a Markdown list, or for each task file.",
)
@click.option("--from", "issue", metavar="URL", help="Take the task from an issue and its comments.")
@click.option("--base", default="HEAD", metavar="REF", help="The commit to start from. Default: HEAD.")
@click.option("--dirty", is_flag=True, help="Start with your uncommitted changes too.")
@click.option("--read-only", is_flag=True, help="Ask a question: no set-up, checks or landing.")
@click.option(
    "--after",
    type=int,
    multiple=True,
    metavar="JOB",
    help="Wait for that job, and start from its work. Repeatable.",
)
@job_options
def run(
    goal: str | None,
    file: Path | None,
    each: Path | None,
    issue: str | None,
    agents: tuple[str, ...],
    wait: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Start a job in this repository, in a worktree of its own."""
    from ...supervisor.client import backlog, new_job

    if [goal, file, each, issue].count(None) != 3:
        raise click.UsageError(new_job.CONFLICTS["issue_and_goal"])
    if each and chosen["title"]:
        raise click.UsageError("--title names one job. With --each, every task gives its own title.")
    job = _job_options(agents, goal=goal or "", issue=issue, **chosen)
    if file == Path("-"):
        job = replace(job, goal=read_task(Path("/dev/stdin")))
    elif file:
        job = replace(job, goal=read_task(file), file=str(file.absolute()) if file.is_file() else None)
    tasks = backlog.read(each) if each else []
    client = options.client()
    if not (options.said_yes() or as_json):
        setup.ask_about_settings(client, propose=not job.read_only)
    if tasks:
        _announce_all(client, backlog.start(client, Path.cwd(), job, tasks), wait, as_json)
    else:
        _announce(client, new_job.start(client, Path.cwd(), job), wait, as_json, answer=job.read_only)


@click.command()
@click.argument("conversation", required=False)
@click.option("--goal", metavar="TEXT", help="Default: the request that is still open.")
@job_options
def adopt(
    conversation: str | None,
    goal: str | None,
    agents: tuple[str, ...],
    wait: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Continue a Claude Code or Codex conversation as a job.

    CONVERSATION is an id or a transcript's path; the default is this folder's latest. Neither it nor your
    checkout is changed. On a terminal, you see the goal that was found and can correct it. After a usage
    limit, the default agent is another one.
    """
    from ...supervisor.client import adoption

    client, may_ask = options.client(), not (options.said_yes() or as_json)
    if goal is not None:
        require_size(TASK_LIMIT, "goal", unicode(goal))
    if may_ask:
        setup.ask_about_settings(client, propose=False)
    found = adoption.read(client, Path.cwd(), conversation)
    print_notices(found.notices)
    if goal is None and may_ask and options.on_terminal():
        goal = _agree_on_goal(found.goal)
    _announce(client, found.start(client, _job_options(agents, goal=goal or "", **chosen)), wait, as_json)


def _job_options(agents: tuple[str, ...], **chosen: Any) -> "JobOptions":
    from ...supervisor.client.new_job import ConflictingOptions, JobOptions

    try:
        return JobOptions(agent=agents[0] if agents else None, rivals=agents[1:], **chosen)
    except ConflictingOptions as conflict:
        raise click.UsageError(str(conflict)) from None


def _agree_on_goal(goal: str) -> str:
    click.echo(f"\nThe goal:\n\n{indent(literal(middle_cut(goal, GOAL_SHOWN)), '  ')}\n")
    question = "Enter takes it, e edits it, n cancels. Or type another goal"
    answer: str = click.prompt(question, default="", show_default=False).strip()
    match answer.lower():
        case "" | "y" | "yes":
            return goal
        case "n" | "no" | "q":
            raise click.Abort
        case "e" | "edit":
            edited = click.edit(goal, extension=".md", require_save=False)
            return require_size(TASK_LIMIT, "goal", (edited or "").strip())
        case _:
            return answer


def _announce(client: Client, sent: Sent, wait: bool, as_json: bool, *, answer: bool = False) -> None:
    if len(sent.jobs) > 1:
        _announce_all(client, sent, wait, as_json)
        return
    print_notices(sent.notices)
    if wait:
        follow.to_the_end(client, sent.jobs[0], as_json, answer=answer)
    else:
        print_outcome("Started", client.show(sent.jobs[0]), as_json)


def _announce_all(client: Client, sent: Sent, wait: bool, as_json: bool) -> None:
    print_notices(sent.notices)
    if wait:
        for job in sent.jobs:
            next(view for view in follow.views(client, job) if view.status not in MOVING)
    shown = [client.show(job) for job in sent.jobs]
    print_jobs(shown, as_json, if_none="")
    if wait and any(job.status != "completed" for job in shown):
        sys.exit(1)
