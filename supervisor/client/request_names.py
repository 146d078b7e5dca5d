"""Which request a person means. Requests are `r4`, so that their numbers are not taken for jobs'."""

import re

from ..protocol.types import Refusal, request_name
from .snapshot import Snapshot


def resolve(snapshot: Snapshot, typed: str) -> int:
    """A bare number may be a waiting request's, or that of a job which has only one. It must not be both."""
    found = re.fullmatch(r"(r?)([0-9]{1,18})", typed.strip().lower())
    if not found:
        raise Refusal(
            f"{typed!r} names no request. Give one such as r4: `outlast inbox` lists those that wait."
        )
    number = int(found[2])
    if found[1]:
        return number
    readings = [each for each in snapshot.pending_requests() if number in (each.id, each.job)]
    if len(readings) > 1:
        choices = " or ".join(f"{request_name(each.id)} (job {each.job}'s {each.kind})" for each in readings)
        raise Refusal(f"{number} could mean {choices}. Give one of those.")
    return readings[0].id if readings else number
