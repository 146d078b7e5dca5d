"""A job's events and blobs as they are stored, with nothing parsed or unpacked."""

from collections.abc import Iterator
from typing import NamedTuple

from ..core.checkpoint import Entry
from .reader import Reader, parse_entry


class EventRow(NamedTuple):
    seq: int
    at: float
    body: str  # JSON


class BlobRow(NamedTuple):
    id: str
    data: bytes


def events(reader: Reader, job: int) -> Iterator[EventRow]:
    sql = "SELECT seq, at, body FROM events WHERE job = ? ORDER BY seq"
    return map(EventRow._make, reader.db.execute(sql, (job,)))


def event_values(reader: Reader, job: int, tag: str, path: str) -> list[str]:
    """The text, or the list's texts, at a dotted path in each event of one type.

    It looks at how an event's JSON begins, because parsing the whole history would take far longer.
    """
    sql = "SELECT value FROM events, json_each(body, ?) WHERE job = ? AND instr(body, ?) = 1 ORDER BY seq"
    return [value for (value,) in reader.db.execute(sql, (f"$.{path}", job, f'{{"type":"{tag}"')) if value]


def blobs(reader: Reader, job: int) -> Iterator[BlobRow]:
    """The blobs that a job names. Those that the store lacks are files of the base commit."""
    from .projections import BLOBS_IN_USE  # it needs pydantic, which other readers do without

    sql = f"SELECT DISTINCT blob FROM ({BLOBS_IN_USE}) WHERE job = ? ORDER BY blob"
    return (BlobRow(blob, data) for (blob,) in reader.db.execute(sql, (job,)) if (data := reader.blob(blob)))


def first_versions(reader: Reader, job: int, blob: str) -> dict[str, Entry]:
    """The paths that have ever had this content, each with what the base has there."""
    sql = """SELECT path, before, min(step) FROM changes WHERE job = :job AND path IN
        (SELECT path FROM changes WHERE job = :job AND (instr(after, :blob) OR instr(before, :blob))) GROUP BY path"""
    return {
        path: parse_entry(before) for path, before, _ in reader.db.execute(sql, {"job": job, "blob": blob})
    }


def landed_commits(reader: Reader, job: int) -> list[str]:
    """The commits that a job has landed, or pushed for its pull request."""
    return event_values(reader, job, "landed", "commit") + event_values(
        reader, job, "proposed", "pull.commit"
    )


def has_parent_files(reader: Reader, job: int) -> bool:
    """Whether a job that runs after another has taken that one's files."""
    return bool(event_values(reader, job, "followed", "head"))
