"""What many commands take."""

import sys

import click

from ...supervisor.core.words import Refusal
from ...supervisor.home import Home
from ...supervisor.service.client import Client

job = click.argument("job", type=int)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes = click.option("--yes", "-y", is_flag=True, expose_value=False, help="Ask for no confirmation.")
at = click.option("--at", type=int, metavar="STEP", help="This step, not the latest.")
before = click.option("--before", type=int, metavar="STEP", help="Just before this step.")
message = click.option("-m", "--message", metavar="TEXT", help="Feedback for the agent.")
model = click.option("--model", metavar="NAME", help="The model, in the agent's own terms.")


def client() -> Client:
    return Client(Home.find())


def on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def chosen_step(job: int, at: int | None, before: int | None) -> int | None:
    """Refuses an unknown job or step without starting a supervisor. None is the latest."""
    if at is not None and before is not None:
        raise click.UsageError("Give a step or --before, not both.")
    with client().read() as reader:
        reader.resolve(job, at if before is None else before)
    if before == 0:
        raise Refusal("Nothing comes before step 0. Give --at 0 for the start.")
    return at if before is None else before - 1
