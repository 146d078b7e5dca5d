"""One budget over all jobs: `limits.daily_usd`."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from . import events as e
from .job import Job


@dataclass(frozen=True)
class Budget:
    day: date  # on this machine's clock
    spent: float
    limit: float | None

    @property
    def is_spent(self) -> bool:
        return self.limit is not None and round(self.spent, 6) >= self.limit

    @property
    def starts(self) -> float:
        return datetime.combine(self.day, time.min).timestamp()

    @property
    def ends(self) -> float:
        return datetime.combine(self.day + timedelta(days=1), time.min).timestamp()

    @property
    def reason(self) -> str:
        return (
            f"All jobs together have spent today's ${self.limit:,.2f} (limits.daily_usd). "
            "Agents go on at midnight, or as soon as you raise it."
        )

    @property
    def news(self) -> str:
        """What the owner is told once. A limit that is raised and reached again is news again."""
        return f"budget {self.day} {self.limit}"


def at(budget: Budget, now: float, limit: float | None) -> Budget:
    today = date.fromtimestamp(now)
    return Budget(today, budget.spent if today == budget.day else 0, limit)


def cost_of(events: list[e.Event]) -> float:
    return sum(event.cost_usd or 0 for event in events if isinstance(event, e.UsageRecorded))


def wait(job: Job, budget: Budget) -> list[e.Event]:
    """In place of an agent's attempt. Checks and landings still run on what is paid for."""
    if not budget.is_spent or not job.running_agent:
        return []
    return [e.RetriesUpdated(retries=job.retries, tried=job.tried, wake_at=budget.ends, reason=budget.reason)]


def go_on(job: Job, waits_until: float) -> list[e.Event]:
    """End that wait early, unless something else has ended it."""
    if job.wake_at != waits_until:
        return []
    return [e.RetriesUpdated(retries=job.retries, tried=job.tried)]
