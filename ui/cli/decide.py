"""Commands for the requests that wait for a person."""

import click

from ...supervisor.client import request_names
from ...supervisor.protocol.commands import Answer, Approve, Land, Reject
from ...supervisor.protocol.text import literal
from ...supervisor.protocol.types import MOVING, Refusal, Scope, request_name
from ..present import jobs, wording
from ..present.groups import group
from ..present.wording import line
from . import follow, options
from .finish import send_landing
from .output import coloured_diff, page, print_json, print_notices
from .report import print_report
from .sending import send, send_and_show


def _request_named(_context: click.Context, _parameter: click.Parameter, typed: str | None) -> int | None:
    if typed is None:
        return None
    with options.client().snapshot() as snapshot:
        return request_names.resolve(snapshot, typed)


request = click.argument("request", callback=_request_named)


@click.command()
@click.argument("request", callback=_request_named, required=False)
@options.as_json
def inbox(request: int | None, as_json: bool) -> None:
    """All that waits for you, or one request in full with its diff."""
    if request is not None:
        _print_in_full(request, as_json)
        return
    with options.client().snapshot() as snapshot:
        waiting, listing = snapshot.pending_requests(), [] if as_json else snapshot.jobs(results=False)
    if as_json:
        print_json(waiting)
    elif yours := [job for job in listing if job.request or group(job) in ("NEEDS YOU", "TO REVIEW")]:
        print_report(yours, waiting)
        if waiting:
            first = request_name(waiting[0].id)
            print_notices([f"`outlast inbox {first}` shows why a request waits, what is done and the diff."])
    else:
        click.echo("Nothing waits for you.")


@click.command()
@request
@click.option(
    "--for",
    "scope",
    type=click.Choice(["once", "job", "repo"], case_sensitive=False),
    default="once",
    help="For a call or a write: also let it pass for the rest of the job, or in this repository.",
)
@click.option("--land", is_flag=True, help="For the last gate: then land the job.")
@options.as_json
@options.yes
def approve(request: int, scope: Scope, land: bool, as_json: bool) -> None:
    """Let a call run, or the work pass a gate."""
    command = Approve(request=request, scope=scope, last_gate=land)
    if not land:
        send_and_show(command, as_json)
        return
    (job,) = send(command).jobs
    stopped = next(view for view in follow.views(options.client(), job) if view.status not in MOVING)
    if stopped.status != "completed":
        raise Refusal(f"Job {job} passed the gate and is now {stopped.status}. {stopped.reason or ''}")
    send_landing(Land(job=job), as_json)


@click.command()
@request
@click.option("-m", "--message", metavar="TEXT", help="The reason, which the agent is told.")
@options.as_json
@options.yes
def reject(request: int, message: str | None, as_json: bool) -> None:
    """Refuse a call, or send the work back from a gate."""
    send_and_show(Reject(request=request, text=message), as_json)


@click.command(context_settings=options.FREE_TEXT)
@request
@click.argument("text", nargs=-1, required=True)
@options.as_json
@options.yes
def answer(request: int, text: tuple[str, ...], as_json: bool) -> None:
    """Answer a question."""
    send_and_show(Answer(request=request, text=" ".join(text)), as_json)


def _print_in_full(number: int, as_json: bool) -> None:
    from ...supervisor.client.edits import record_edits

    client = options.client()
    with client.snapshot() as snapshot:
        job = snapshot.request(number).job
    record_edits(client, job)
    with client.snapshot() as snapshot:
        shown = snapshot.request_detail(number)
    if as_json:
        print_json(shown)
        return
    parts = {
        "It wants to" if shown.about == "write" else wording.REQUEST_HEADINGS[shown.kind]: shown.text,
        "Choices": "\n".join(shown.options),
        "Why it waits": shown.why,
        "Done so far": "\n".join(shown.done),
        "This agent's record": shown.record or "",
        "Next": shown.next
        or f"It was {jobs.request_state(shown)}, at step {shown.answered_step}. {shown.answer}",
    }
    heading = f"Request {request_name(number)}, from job {job} ({line(shown.title)}), at {shown.stage}"
    text = click.style(heading, bold=True) + "\n"
    for title, body in parts.items():
        if body:
            text += f"\n{click.style(title, dim=True)}\n"
            text += "".join(f"  {row}\n" for row in literal(body).splitlines())
    if shown.diff:
        text += f"\n{coloured_diff(shown.diff)}"
    page(text)
