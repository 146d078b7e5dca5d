"""Which job gets a place in a pool of machines, on which host, and for how long it keeps it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..protocol.text import headline
from . import events as e
from .job import Job
from .steps import notice

SHORT_SLEEP = 60.0  # seconds for which a lease is kept unused, rather than pay for another set-up
FIRST_PASS_OVER = 15.0  # seconds; it doubles each time that a host fails again
LONGEST_PASS_OVER = 300.0


@dataclass(frozen=True)
class Outage:
    """A host that gave no worker."""

    why: str
    until: float  # when it is tried again
    failures: int = 1


def host_worker(pool: str, host: str) -> str:
    """Each host counts as a worker of its own, since it has its own worktree and set-up."""
    return f"{pool}/{host}"


def keeps_lease(job: Job, pool: str, now: float) -> bool:
    """A lease lasts across stages and quick retries, but not while the job waits for a person or for long."""
    stopped = job.hold or (job.blocking_requests and not job.attempt) or job.waits_for
    return job.next_worker_configured == pool and not stopped and (job.wake_at or now) - now <= SHORT_SLEEP


def choose_host(
    job: Job,
    hosts: Sequence[str],
    slots: int,
    taken: Mapping[str, int],
    down: Mapping[str, Outage],
    now: float,
) -> str | None:
    """The host that has the job's set-up and conversation, else the least busy. One that has failed comes last."""
    free = [
        host for host in hosts if taken.get(host, 0) < slots and not (host in down and down[host].until > now)
    ]

    def rank(host: str) -> tuple[bool, bool, int]:
        return host in down, host_worker(job.worker, host) != job.next_worker, taken.get(host, 0)

    return min(free, key=rank, default=None)


def why_no_host(hosts: Sequence[str], down: Mapping[str, Outage], now: float) -> str:
    failed = [host for host in hosts if host in down and down[host].until > now]
    full = ["every slot is taken"] if not failed else ["every other slot is taken"]
    return "; ".join([*(down[host].why for host in failed), *(full if len(failed) < len(hosts) else [])])


def outage(earlier: Outage | None, why: str, now: float) -> Outage:
    """Several jobs may find out at once, and that counts as one failure."""
    if earlier and earlier.until > now:
        return earlier
    failures = earlier.failures + 1 if earlier else 1
    pause = min(FIRST_PASS_OVER * 2 ** min(failures - 1, 10), LONGEST_PASS_OVER)
    return Outage(why.rstrip("."), now + pause, failures)


def passed_over(why: str) -> list[e.Event]:
    return [notice(why, why, ok=False)]


def waits(job: Job, why: str) -> list[e.Event]:
    reason = f"It waits for room on {job.worker}: {headline(why, 400).rstrip('.')}."
    return [] if reason == job.room_wanted or job.hold else [e.RoomWanted(reason=reason)]


def placed(job: Job, host: str | None) -> list[e.Event]:
    """It has its room. A pod has no host of its own."""
    events: list[e.Event] = [e.RoomWanted(reason=None)] if job.room_wanted else []
    if host and host_worker(job.worker, host) != job.next_worker:
        events += [e.HostChosen(worker=host_worker(job.worker, host)), e.ConversationSet(conversation=None)]
    return events


def pod_released(pod: str, notices: Sequence[str]) -> list[e.Event]:
    return [notice(f"deleted the pod {pod}"), *(notice(text, text) for text in notices)]


def pod_kept(pod: str, why: str) -> list[e.Event]:
    text = f"The pod {pod} is left: {why.rstrip('.')}. `outlast gc` tries again."
    return [notice(text, text, ok=False)]


def spare_copies_begin(folder: str) -> list[e.Event]:
    text = f"What the agent writes there and no checkpoint holds is copied to {folder}"
    return [notice(text, text)]
