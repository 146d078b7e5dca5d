"""The news that is no one job's, and that the owner has had. It is stored so that a restart repeats none."""

from .reader import Reader
from .stored_blobs import Statement

FORGET = 26 * 3600  # seconds after it was last true, which is longer than any day


def has(reader: Reader, news: str, now: float) -> bool:
    sql = "SELECT 1 FROM told WHERE news = ? AND at > ?"
    return reader.db.execute(sql, (news, now - FORGET)).fetchone() is not None


def note(news: str, now: float) -> list[Statement]:
    return [
        ("DELETE FROM told WHERE at <= ?", [(now - FORGET,)]),
        ("INSERT OR REPLACE INTO told VALUES (?, ?)", [(news, now)]),
    ]
