"""Commands about the supervisor, its store and its workers."""

import os

import click

from ...supervisor.client import foreground
from ...supervisor.client.overnight import queue_views, spending_today
from ...supervisor.protocol.text import count, literal
from ...supervisor.protocol.types import MOVING, Refusal
from ..present import overnight
from . import options
from .output import print_json


@click.command()
@options.as_json
def status(as_json: bool) -> None:
    """The supervisor, today's spending and the tracker queues."""
    client = options.client()
    process = client.supervisor()
    with client.snapshot() as snapshot:
        statuses = [job.status for job in snapshot.jobs(results=False)]
        queues, (spent, limit) = queue_views(snapshot), spending_today(snapshot)
    counts = {status: statuses.count(status) for status in sorted(set(statuses))}
    if as_json:
        print_json(
            {"pid": process.pid if process else None, "home": str(client.state_folder), "jobs": counts}
            | {"spent_usd": spent, "daily_usd": limit, "queues": queues}
        )
        return
    click.echo(
        f"The supervisor is running (pid {process.pid})." if process else "The supervisor is not running."
    )
    click.echo(f"Jobs: {', '.join(f'{number} {status}' for status, number in counts.items()) or 'none'}.")
    if spent or limit:
        click.echo(f"Spent: {overnight.spending(spent, limit)}.")
    for queue in queues:
        click.echo(overnight.describe(queue))


@click.command()
@options.as_json
@options.yes
def serve(as_json: bool) -> None:
    """Run the supervisor in the foreground. It continues interrupted jobs, and polls trackers."""
    client = options.client()

    def announce() -> None:
        if as_json:
            print_json({"pid": os.getpid(), "home": str(client.state_folder)})
        else:
            click.echo(
                f"Serving {client.state_folder} (pid {os.getpid()}). Ctrl-C interrupts its jobs and stops."
            )

    foreground.serve(client, announce)


@click.command()
def worker() -> None:
    """Work for a supervisor elsewhere, over stdin and stdout.

    It is the end of a [workers.NAME] command, such as: ssh devbox outlast worker
    """
    if options.on_terminal():
        raise Refusal(
            "A worker speaks to a supervisor, not a terminal. Name it in [workers.NAME] command, with no -t."
        )
    foreground.work_for_remote_supervisor(options.client())


@click.command()
@options.as_json
@options.yes
def shutdown(as_json: bool) -> None:
    """Stop the supervisor. Running jobs are left interrupted."""
    client = options.client()
    with client.snapshot() as snapshot:
        moving = [job for job in snapshot.jobs(results=False) if job.status in MOVING]
    process = client.shut_down()
    if as_json:
        print_json({"pid": None, "stopped": process.pid if process else None})
    elif process and moving:
        click.echo(
            f"Stopped, with {count(len(moving), 'job')} interrupted. `outlast resume --all` continues."
        )
    else:
        click.echo("Stopped." if process else "Nothing to stop: the supervisor leaves when no job moves.")


@click.command()
@options.as_json
def verify(as_json: bool) -> None:
    """Check the store: SQLite, blobs, pinned commits and projections."""
    with options.client().snapshot() as snapshot:
        problems = snapshot.problems()
    if as_json:
        print_json({"ok": not problems, "problems": problems})
    else:
        click.echo(literal("\n".join(problems)) or "The store is whole.")
    if problems:
        raise Refusal(
            f"Found {count(len(problems), 'problem')}. Copy the state folder before you change anything."
        )
