"""A job's state in plain words: which kind of "completed" or "waiting" it is, and what else to know at a glance."""

import re
import time
from typing import NamedTuple

from ...supervisor.protocol.text import count
from ...supervisor.protocol.types import request_name
from ...supervisor.protocol.views import JobView, RequestView
from . import wording
from .wording import joined, line

MOST_NAMED = 3  # other jobs, in one remark
_ADVICE = re.compile(r"[^.`]*`outlast .*")  # from the first sentence that names a command


class State(NamedTuple):
    glyph: str
    words: str
    colour: str


def state(job: JobView) -> State:
    glyph, colour = wording.STATUS_MARKS[job.status]
    match job.status:
        case "completed" if job.landed:
            return State(glyph, "landed", "white")
        case "completed":
            return State(glyph, _kind_of_completed(job), "yellow" if job.bounced else colour)
        case "waiting":
            return State(glyph, _kind_of_waiting(job), colour if job.wake_at else "white")
        case "waiting_on_input":
            return State(glyph, job.request.kind if job.request else "asking", colour)
        case _:
            return State(glyph, job.status, colour)


def size(job: JobView) -> str:
    """Such as "+12 -3". Empty while it has no change."""
    if job.added or job.removed:
        return f"+{job.added:,} -{job.removed:,}"
    return count(job.files, "file") if job.files else ""


def doing(job: JobView) -> str:
    """What its agent or its check is at, such as "edit cart.py"."""
    if not job.doing:
        return ""
    tool = job.doing.tool if job.doing.tool in ("read", "edit", "search", "fetch") else None
    return line(joined(" ", tool, job.doing.title))


def subject(request: RequestView) -> str:
    """What a request is about, for one line. A gate's criteria may be followed by a drawing."""
    return request.text.partition("\n\n")[0] if request.kind == "gate" else request.text


def why(job: JobView) -> str:
    """What it asks, does or has stopped for, without advice on what to type. Empty if its state says it all."""
    if job.request:
        return line(subject(job.request))
    if job.doing and job.status != "waiting":
        return doing(job)
    if job.at_limit:
        return f"{line(job.agent)} is at its usage limit"
    if _must_land_again(job) and not job.reason:
        return "ready to land again, after a landing that did not go through"
    if job.status == "paused" or job.waits_for or job.landed:
        return ""
    return line(_ADVICE.sub("", wording.plain_cause(job.reason or "")).strip() or job.pr_url or "").rstrip(
        "."
    )


def next_command(job: JobView) -> str:
    """What to type about a job that has stopped short. Empty if there is nothing."""
    if job.request:
        return f"outlast inbox {request_name(job.request.id)}"
    if job.at_limit:
        return f"outlast swap {job.id} AGENT"
    if job.status == "interrupted":
        return f"outlast resume {job.id}"
    if job.stale and not job.queue_place:
        return f"outlast sync {job.id}"
    if _must_land_again(job):
        return f"outlast land {job.id}"
    return (job.fix or "") if job.status == "blocked" else ""


def warnings(job: JobView) -> list[str]:
    """What to know before trusting its work."""
    if job.landed or job.status == "cancelled":
        return []
    found = [f"stale: {numbers(job.stale)} changed"] if job.stale else []
    found += [f"guessed {_times(job.guesses)}"] if job.guesses else []
    found += [f"refused {_times(job.refusals)}"] if job.refusals else []
    found += [f"overlaps {numbers(tuple(each.job for each in job.overlaps))}"] if job.overlaps else []
    return found


def links(job: JobView, under: int | None = None) -> list[str]:
    """How it stands to other jobs, as far as neither its state nor its place `under` another in a graph says it."""
    found: list[str] = []
    if job.after and job.after not in ((under,), job.waits_for):
        found.append(f"after {numbers(job.after)}")
    if job.part_of and under is None:
        found.append(f"part of {job.part_of}")
    if job.queue:
        found.append(f"from {line(job.queue, 30)}")
    if job.queue_place and not job.in_line:
        found.append(f"will land, place {job.queue_place}")
    return found


def numbers(jobs: tuple[int, ...]) -> str:
    more = f" +{len(jobs) - MOST_NAMED}" if len(jobs) > MOST_NAMED else ""
    return ",".join(map(str, jobs[:MOST_NAMED])) + more


def clock(at: float) -> str:
    """A time to come, with its day unless it is within one."""
    ahead = at - time.time()
    form = "%H:%M" if ahead < 86400 else "%a %H:%M" if ahead < 6 * 86400 else "%b %d"
    return time.strftime(form, time.localtime(at))


def _must_land_again(job: JobView) -> bool:
    has_work = job.status == "completed" and not (job.landed or job.read_only) and job.files != 0
    return has_work and job.bounced and not job.queue_place


def _kind_of_completed(job: JobView) -> str:
    if job.read_only:
        return "answered"
    if job.files == 0:
        return "no change"
    if job.bounced:
        return "bounced"
    if job.pr_url:
        return "pull request"
    return "done" if job.part_of else "to review"


def _kind_of_waiting(job: JobView) -> str:
    if job.wake_at:
        return f"{'limit' if job.at_limit else 'waits'} till {clock(job.wake_at)}"
    if job.in_line:
        return joined(" ", "lands, place", str(job.queue_place)) if job.queue_place else "waits to land"
    return f"waits for {numbers(job.waits_for)}" if job.waits_for else "waiting"


def _times(number: int) -> str:
    return "once" if number == 1 else f"{number} times"
