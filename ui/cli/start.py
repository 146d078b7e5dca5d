"""Commands that make a job."""

import sys
from pathlib import Path

import click

from ...supervisor.service.client import Client
from . import follow, options
from .output import print_job, print_notices, print_step


@click.command()
@click.argument("goal", required=False)
@click.option("--file", type=click.Path(path_type=Path), help="Take the task from a Markdown or text file.")
@click.option("--agent", metavar="NAME", help="Default: the configured one, else the first installed.")
@options.model
@click.option("--fallback", multiple=True, metavar="NAME", help="Takes over if the agent fails. Repeatable.")
@click.option("--check", "checks", multiple=True, metavar="CMD", help="Must pass afterwards. Repeatable.")
@click.option("--base", default="HEAD", metavar="REF", help="The commit to start from. Default: HEAD.")
@click.option("--workflow", type=click.Choice(["simple"]), expose_value=False, help="Implement, then check.")
@click.option("--class", "task_class", metavar="NAME", help="A label for this sort of task.")
@click.option("--owner", metavar="NAME", help="Default: you.")
@click.option("--wait", is_flag=True, help="Follow the job to its end. Ctrl-C only detaches.")
@options.as_json
@options.yes
def run(goal: str | None, file: Path | None, base: str, wait: bool, as_json: bool, **choices: object) -> None:
    """Start a job in this repository, in a worktree of its own."""
    from ...supervisor.service import checkout

    if (goal is None) == (file is None):
        raise click.UsageError("Give either a goal in quotes or --file.")
    client = options.client()
    sent = checkout.run(client, Path.cwd(), checkout.read_task(file) if file else goal or "", base, **choices)
    print_notices(sent.notices)
    if wait:
        see_through(client, sent.jobs[0], as_json)
    else:
        print_job(client.show(sent.jobs[0]), as_json)


@click.command()
@click.option("--headless", is_flag=True, help="Print the job as text, and open no screen.")
@options.as_json
@options.yes
def demo(headless: bool, as_json: bool) -> None:
    """Watch one scripted agent die and another finish. No key, no network."""
    from .. import demo

    watching = options.on_terminal() and not headless and not as_json
    with demo.running(pace=0.7 if watching else 0) as (client, repo, job):
        if watching:
            from ..tui.app import open_screen

            open_screen(client, str(repo), demo=True)
            return
        print_notices([demo.INTRODUCTION])
        see_through(client, job, as_json)


def see_through(client: Client, job: int, as_json: bool) -> None:
    """Exits with 1 unless the job completes."""
    try:
        for step in follow.steps(client, job):
            if not as_json:
                print_step(step)
    except KeyboardInterrupt:
        print_notices([f"Detached. `outlast trace {job} --follow` looks in again."])
        raise
    shown = client.show(job)
    if not as_json:
        click.echo()
    print_job(shown, as_json)
    if shown["status"] != "completed":
        sys.exit(1)
