"""How jobs stand to each other: the graph, which of them are stale, which collide, and their places in the queue."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from graphlib import TopologicalSorter
from itertools import islice

from ..protocol.types import Overlap
from .reader import LATEST, Reader

MOST_OVERLAPS = 10  # other jobs that are named for one job
# Of a row of `jobs`: its work may still land.
_OPEN = "json_extract(standing, '$.landed') IS NULL AND json_extract(standing, '$.status') != 'cancelled'"
_JOINED_PARTS = (
    "SELECT other FROM links WHERE kind = 'part' AND step IS NOT NULL"  # their whole stands for them
)


@dataclass
class Relations:
    after: list[int] = field(default_factory=list[int])
    parts: list[int] = field(default_factory=list[int])
    part_of: int | None = None
    stale: list[int] = field(
        default_factory=list[int]
    )  # those of both that have changed since it took their work
    overlaps: list[Overlap] = field(default_factory=list[Overlap])
    queue_place: int | None = None  # from 1, among the jobs that are queued for its branch


def of_all(reader: Reader) -> dict[int, Relations]:
    """Only the jobs that have any. Another job's step can change them, so they are read anew for each listing."""
    found = defaultdict[int, Relations](Relations)
    sql = "SELECT job, kind, other FROM links WHERE kind IN ('after', 'part') ORDER BY job, other"
    for job, kind, other in reader.db.execute(sql):
        if kind == "after":
            found[job].after.append(other)
        else:
            found[job].parts.append(other)
            found[other].part_of = found[other].part_of or job  # and not a fork of that
    for job, other in _stale_links(reader, 0, LATEST):
        found[job].stale.append(other)
    for job, others in _overlaps(reader, None).items():
        found[job].overlaps = others
    for job, place in _queue_places(reader):
        found[job].queue_place = place
    return dict(found)


def overlaps(reader: Reader, job: int) -> list[Overlap]:
    return _overlaps(reader, job).get(job, [])


def stale(reader: Reader, job: int) -> list[int]:
    """The job's parents and parts whose work has changed since it took that."""
    return [other for _, other in _stale_links(reader, job, job)]


def stale_among(reader: Reader, jobs: Iterable[int]) -> dict[int, list[int]]:
    """What `stale` gives for these jobs and all the open ones that they build on, each after its own parents."""
    sql = f"""SELECT other FROM links JOIN jobs USING (job)
        WHERE job = ? AND kind IN ('after', 'part') AND links.step NOT NULL AND {_OPEN}"""
    graph, due = dict[int, list[int]](), list(jobs)
    while due:
        if (job := due.pop()) not in graph:
            graph[job] = [other for (other,) in reader.db.execute(sql, (job,))]
            due += graph[job]
    return {job: found for job in TopologicalSorter(graph).static_order() if (found := stale(reader, job))}


def rivals(reader: Reader, job: int) -> list[int]:
    """The open jobs that are other tries at the same work: those of its race, and forks."""
    sql = f"SELECT job FROM jobs WHERE ledger = ? AND job != ? AND {_OPEN} ORDER BY job"
    return [other for (other,) in reader.db.execute(sql, (reader.row(job).ledger, job))]


def _stale_links(reader: Reader, first: int, last: int) -> Iterator[tuple[int, int]]:
    sql = f"""SELECT job, other, links.step FROM links JOIN jobs USING (job)
        WHERE job BETWEEN ? AND ? AND kind IN ('after', 'part')
        AND links.step < (SELECT step FROM jobs AS its WHERE its.job = other
            AND json_extract(its.standing, '$.status') NOT IN ('cancelled', 'reverted'))
        AND {_OPEN} ORDER BY job, other"""
    took_more = """SELECT 1 FROM steps INDEXED BY steps_by_kind
        WHERE job = ? AND kind = 'control' AND subkind = 'take' AND step > ?"""

    @cache
    def has_changed(other: int, since: int) -> bool:
        edited = reader.changes(other, since, LATEST, own=True)
        return bool(edited or reader.db.execute(took_more, (other, since)).fetchone())

    rows = reader.db.execute(sql, (first, last)).fetchall()
    return ((job, other) for job, other, step in rows if has_changed(other, step))


def _overlaps(reader: Reader, only: int | None) -> dict[int, list[Overlap]]:
    """Of one job, or of all. None collides with those that it builds on, or with its rivals, of which one will land."""
    sql = f"""SELECT job, ledger, repo, json_extract(standing, '$.onto'), path FROM jobs CROSS JOIN touched USING (job)
        WHERE {_OPEN} AND first != last AND job NOT IN ({_JOINED_PARTS})
        AND (:only IS NULL OR path IN (SELECT path FROM touched WHERE job = :only)) ORDER BY job, path"""
    changers = defaultdict[tuple[str, ...], list[int]](list)
    ledgers: dict[int, str] = {}
    for job, ledger, *file in reader.db.execute(sql, {"only": only}):
        changers[tuple(file)].append(job)
        ledgers[job] = ledger

    @cache
    def builds_on(job: int) -> set[int]:
        sql = """WITH RECURSIVE line (job) AS (
            SELECT ? UNION SELECT other FROM links JOIN line USING (job) WHERE kind IN ('after', 'part'))
            SELECT job FROM line"""
        return {other for (other,) in reader.db.execute(sql, (job,))}

    def collide(job: int, other: int) -> bool:
        return ledgers[job] != ledgers[other] and other not in builds_on(job) and job not in builds_on(other)

    shared = defaultdict[int, dict[int, list[str]]](dict)
    for (*_, path), jobs in changers.items():
        for job in jobs if only is None else {only}.intersection(jobs):
            for other in islice((other for other in jobs if collide(job, other)), MOST_OVERLAPS):
                shared[job].setdefault(other, []).append(path)
    return {
        job: [Overlap(other, tuple(sorted(paths))) for other, paths in sorted(others.items())[:MOST_OVERLAPS]]
        for job, others in shared.items()
    }


def _queue_places(reader: Reader) -> list[tuple[int, int]]:
    sql = """SELECT job, row_number() OVER (
            PARTITION BY repo, json_extract(standing, '$.queued.onto')
            ORDER BY json_extract(standing, '$.queued.place'))
        FROM jobs WHERE json_extract(standing, '$.queued') IS NOT NULL"""
    return [(job, place) for job, place in reader.db.execute(sql)]
