"""Reading the day's spending and the tracker queues."""

from datetime import date, datetime, time

from ..protocol.queues import QueueView
from ..store import queues, spending
from .snapshot import Snapshot


def spending_today(snapshot: Snapshot) -> tuple[float | None, float | None]:
    """The dollars spent, and `limits.daily_usd` if a supervisor is running."""
    midnight = datetime.combine(date.today(), time.min).timestamp()
    return spending.since(snapshot.reader, midnight), spending.limit(snapshot.reader)


def queue_views(snapshot: Snapshot) -> list[QueueView]:
    return queues.listing(snapshot.reader)
