"""What a command that has changed a job prints: one line on what happened, and one on what comes next."""

import click

from ...supervisor.protocol.views import JobDetail
from ..present import states, wording
from ..present.wording import line
from .output import print_json

LONGEST_TITLE = 70  # columns


def print_outcome(happened: str, job: JobDetail, as_json: bool) -> None:
    """`happened` is the start of a sentence whose object is the job, such as "Started"."""
    if as_json:
        print_json(job)
        return
    click.echo(f"{happened} {click.style(f'job {job.id}', bold=True)}: {line(job.title, LONGEST_TITLE)}")
    click.echo(line(where_it_stands(job), 1_000))


def where_it_stands(job: JobDetail) -> str:
    number = job.id
    if job.status == "completed":
        return _of_completed(job)
    if job.request:
        return f"It has a {job.request.kind} for you. `{states.next_command(job)}` shows it."
    if job.at_limit and job.wake_at:
        until = states.clock(job.wake_at)
        return f"{job.agent} is at its usage limit until {until}. `outlast swap {number} AGENT` goes on now."
    if job.status in ("queued", "planning", "executing", "verifying"):
        now = wording.reason(job) or f"{job.agent} has it, at the stage {job.stage}."
        return f"{now} `outlast` watches it, and `outlast wait {number}` waits."
    if job.status == "cancelled":
        return f"`outlast resume {number}` takes it up again, and `outlast rm {number}` deletes it."
    return wording.reason(job) or f"It is {job.status}."


def _of_completed(job: JobDetail) -> str:
    number, size = job.id, states.size(job)
    if job.landed:
        return f"It is on {job.onto} as {job.landed[:8]}. `outlast revert {number}` takes it back."
    if job.pr_url:
        return f"Its pull request is {job.pr_url}. `outlast sync {number}` takes in the reviews."
    if job.read_only or not size:
        return f"It has completed, with nothing to land. `outlast show {number}` has its result."
    return f"It has completed ({size}). `outlast review {number}` shows it, and `outlast land {number}` lands it."
