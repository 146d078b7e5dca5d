"""The tracker queues: which issues have had their job, which jobs are watched, and how the last polls went."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple
from typing import NamedTuple

from ..protocol.queues import QueueView
from .reader import Reader
from .stored_blobs import Statement


class WatchedJob(NamedTuple):
    id: int
    repo: str
    queue: str | None


def watched(reader: Reader) -> list[WatchedJob]:
    """The open jobs that came from a queue, or have a pull request."""
    sql = """SELECT job, repo, json_extract(standing, '$.queue') AS queue FROM jobs
        WHERE (queue IS NOT NULL OR json_extract(standing, '$.pr_url') IS NOT NULL)
            AND json_extract(standing, '$.landed') IS NULL
            AND json_extract(standing, '$.status') NOT IN ('cancelled', 'reverted') ORDER BY job"""
    return [WatchedJob(*row) for row in reader.db.execute(sql)]


def taken(reader: Reader) -> set[str]:
    """The keys and URLs of the issues that any queue has made a job of, or that have one from `run --from`."""
    sql = """SELECT key FROM taken_issues UNION SELECT url FROM taken_issues
        UNION SELECT json_extract(standing, '$.issue') AS issue FROM jobs
            WHERE issue IS NOT NULL AND json_extract(standing, '$.status') != 'cancelled'"""
    return {name for (name,) in reader.db.execute(sql)}


def agent_worked_since(reader: Reader, job: int, step: int) -> bool:
    sql = "SELECT 1 FROM attempts WHERE job = ? AND kind = 'agent' AND first_step > ?"
    return reader.db.execute(sql, (job, step)).fetchone() is not None


def last_queue_step(reader: Reader, job: int) -> int:
    """The step at which a job last joined or left the landing queue."""
    sql = """SELECT coalesce(max(step), 0) FROM steps INDEXED BY steps_by_kind
        WHERE job = ? AND kind = 'control' AND subkind = 'queue'"""
    return reader.db.execute(sql, (job,)).fetchone()[0]


def listing(reader: Reader) -> list[QueueView]:
    """Those that are being polled, so none unless `serve` runs."""
    if not reader.supervised:
        return []
    return [QueueView(**row) for row in reader.db.execute("SELECT * FROM polls ORDER BY repo, name")]


def set_listing(views: Iterable[QueueView]) -> list[Statement]:
    rows = [astuple(view) for view in views]
    return [("DELETE FROM polls", [()]), ("INSERT INTO polls VALUES (?, ?, ?, ?, ?, ?, ?)", rows)]


def rate_limits(reader: Reader) -> dict[str, float]:
    return dict(map(tuple, reader.db.execute("SELECT host, until FROM rate_limits")))


def set_rate_limits(until: Mapping[str, float]) -> Statement:
    return "INSERT OR REPLACE INTO rate_limits VALUES (?, ?)", list(until.items())
