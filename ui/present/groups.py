"""Jobs grouped by who must act, and drawn as a graph. `ls`, `inbox` and the screen all list them so."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, get_args

from ...supervisor.protocol.types import MOVING
from ...supervisor.protocol.views import JobView

Group = Literal["NEEDS YOU", "RUNNING", "TO REVIEW", "PAUSED", "DONE"]
GROUPS: tuple[Group, ...] = get_args(Group)
DEEPEST = 3  # levels of a graph that are indented. A longer chain goes on at the last


class Placed(NamedTuple):
    """A job in a list."""

    job: JobView
    branch: str = ""  # what leads to it in the graph, such as "│ └ "
    trunk: str = ""  # what goes on below that, for a second line
    under: int | None = None  # the job that it hangs from


def group(job: JobView) -> Group:
    """A paused job is the person's own doing, so it does not call for them, even with a request open."""
    if job.status == "paused":
        return "PAUSED"
    if job.request or job.status in ("blocked", "interrupted"):
        return "NEEDS YOU"
    if job.status in MOVING:
        return "RUNNING"
    if job.status == "completed" and not job.landed and not job.part_of:  # a part is reviewed with its whole
        return "TO REVIEW"
    return "DONE"


def tally(jobs: Iterable[JobView]) -> dict[Group, str]:
    """Such as "2 need you", for each group that has work in hand."""
    counts = Counter((group(job), job.status == "waiting") for job in jobs)
    for_you = counts["NEEDS YOU", False] + counts["NEEDS YOU", True]
    figures: dict[Group, dict[str, int]] = {
        "NEEDS YOU": {"needs you" if for_you == 1 else "need you": for_you},
        "RUNNING": {"running": counts["RUNNING", False], "waiting": counts["RUNNING", True]},
        "TO REVIEW": {"to review": counts["TO REVIEW", False]},
    }
    return {
        name: " · ".join(f"{number} {words}" for words, number in parts.items() if number)
        for name, parts in figures.items()
        if any(parts.values())
    }


def arrange(jobs: Iterable[JobView]) -> dict[Group, list[Placed]]:
    """The groups that have any job, each with its newest first. A job hangs under one of its group that it follows.

    A finished part stays under its whole, in whichever group that is.
    """
    by_id = {job.id: job for job in jobs}
    members = defaultdict[Group, dict[int, JobView]](dict)
    for job in by_id.values():
        head = job
        while group(head) == "DONE" and head.part_of in by_id:
            head = by_id[head.part_of]
        members[group(head)][job.id] = job
    return {name: list(_as_graph(members[name])) for name in GROUPS if name in members}


def count(name: Group, listed: Iterable[Placed]) -> str:
    """For a group's heading, with the figures of `tally`. A finished part that is only drawn there does not count."""
    members = [each.job for each in listed if group(each.job) == name]
    waiting = sum(job.status == "waiting" for job in members) if name == "RUNNING" else 0
    return f"{len(members) - waiting} · {waiting} waiting" if waiting else str(len(members))


def _as_graph(jobs: Mapping[int, JobView]) -> Iterator[Placed]:
    children = defaultdict[int | None, list[JobView]](list)
    for _, job in sorted(jobs.items()):
        children[_hangs_from(job, jobs)].append(job)
    due = [Placed(job) for job in children[None]]
    while due:  # a stack, since a chain may be longer than Python can recurse
        placed = due.pop()
        yield placed
        below = children.get(placed.job.id, [])
        trunk = placed.trunk[: 2 * (DEEPEST - 1)]
        under = placed.job.id if trunk == placed.trunk else None  # past that depth the lines no longer say it
        due += [Placed(job, f"{trunk}└ ", f"{trunk}  ", under) for job in below[-1:]]
        due += [Placed(job, f"{trunk}├ ", f"{trunk}│ ", under) for job in reversed(below[:-1])]


def _hangs_from(job: JobView, jobs: Mapping[int, JobView]) -> int | None:
    """Its newest parent, or else its whole. Only an older job, so that the graph has no cycle."""
    if not job.after and not job.part_of:
        return None
    return max(
        (other for other in (*job.after, job.part_of or 0) if other in jobs and other < job.id), default=None
    )
