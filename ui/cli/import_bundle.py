"""The command `import`."""

import sys
from pathlib import Path

import click

from ...supervisor.client.client import Client, Sent
from ...supervisor.protocol.commands import AcceptImport
from . import options
from .outcome import print_outcome
from .output import print_notices


@click.command("import")
@click.argument("file", type=click.Path(allow_dash=True))
@options.as_json
@click.option("--yes", "-y", is_flag=True, help="Accept the commands that it would run.")
def import_(file: str, as_json: bool, yes: bool) -> None:
    """Take in a job from `export --format bundle`, paused.

    Run it in a clone of the job's project. It lists the commands that the job would run, and none of them
    runs until you accept them: now, or when you set the job going. A FILE of - is the standard input.
    """
    from ...supervisor.client.bundles import terms_to_accept

    client = options.client()
    sent = _import(client, file)
    job = sent.jobs[0]
    print_notices(sent.notices)
    click.echo(terms_to_accept(client, job), err=as_json)
    if yes or (options.on_terminal() and click.confirm("Accept that?", err=True)):
        client.forced().send(AcceptImport(job=job))
    else:
        print_notices([f"Not accepted yet, so none of that runs. `outlast resume {job}` asks again."])
    print_outcome("Imported", client.show(job), as_json)


def _import(client: Client, file: str) -> Sent:
    from ...supervisor.client import bundles

    if file != "-" and not Path(file).is_fifo():
        return bundles.import_file(client, Path.cwd(), Path(file))
    if file == "-" and sys.stdin.isatty():
        raise click.UsageError("Give the bundle's file, or pipe it in")
    with click.open_file(file, "rb") as stream:
        return bundles.import_stream(client, Path.cwd(), stream)
