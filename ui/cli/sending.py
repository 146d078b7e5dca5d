"""Sending a command to the supervisor, and printing what came of it."""

from collections.abc import Callable
from typing import TypeVar

import click

from ...supervisor.client.client import Client, Sent
from ...supervisor.protocol.commands import Command, JobCommand, RequestCommand
from ...supervisor.protocol.text import literal
from ...supervisor.protocol.types import NeedsConfirmation, Refusal
from . import options
from .outcome import print_outcome
from .output import print_jobs, print_notices

T = TypeVar("T")

HAPPENED = {
    "kill": "Stopped",
    "pause": "Paused",
    "resume": "Resumed",
    "swap": "Swapped the agent of",
    "rewind": "Rewound",
    "drop": "Dropped that from",
    "tell": "Told",
    "review": "Sent your comment to",
    "ask_for_review": "Asked for a review of",
    "amend": "Amended",
    "edit_parts": "Replaced the parts of",
    "retract": "Retracted that note of",
    "label": "Labelled the last failure of",
    "approve": "Approved the request of",
    "reject": "Rejected the request of",
    "answer": "Answered",
    "sync": "Synced",
    "revert": "Reverted",
    "cancel": "Cancelled",
}


def send(command: Command, action: str = "Go ahead") -> Sent:
    """Send a command and print its notices. If it needs a confirmation, the person is asked about `action`."""
    _require_subject(command)
    sent = confirmed(lambda client: client.send(command), action)
    print_notices(sent.notices)
    return sent


def send_and_show(command: Command, as_json: bool) -> None:
    """Send a command, and say what has come of the job that it changed or made."""
    job = send(command).jobs[0]
    is_follow_up = isinstance(command, JobCommand) and job != command.job
    happened = "Started" if is_follow_up else HAPPENED.get(command.verb, "Changed")
    print_outcome(happened, options.client().show(job), as_json)


def send_and_list(command: Command, as_json: bool, *, if_none: str = "") -> None:
    """Send a command, and list the jobs that it changed or made."""
    client = options.client()
    print_jobs([client.show(job) for job in send(command).jobs], as_json, if_none=if_none)


def _require_subject(command: Command) -> None:
    """Refuse an unknown job or request without starting a supervisor."""
    with options.client().snapshot() as snapshot:
        if isinstance(command, JobCommand):
            snapshot.require_job(command.job)
        elif isinstance(command, RequestCommand):
            snapshot.request(command.request)


def confirmed(act: Callable[[Client], T], action: str) -> T:
    """Do something, and if that needs a confirmation, ask for it and do it again."""
    client = options.client()
    if options.said_yes():
        client = client.forced()
    while True:  # a landing asks again if a doubt has come up since the question
        try:
            return act(client)
        except NeedsConfirmation as warning:
            if options.said_yes() or not options.on_terminal():
                again = " again" if options.said_yes() else ""
                raise Refusal(f"{warning} Give --yes{again} to {action.lower()} anyway.") from None
            if not click.confirm(f"{literal(str(warning))} {action}?", err=True):
                raise Refusal("Nothing was changed.") from None
            client = client.forced()
