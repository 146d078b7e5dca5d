"""What all jobs have spent, removed ones included."""

from .reader import Reader
from .stored_blobs import Statement

QUARTER = 900  # seconds. In every time zone, a day begins with one


def add(job: int, at: float, usd: float) -> Statement:
    sql = "INSERT INTO spending VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET usd = usd + excluded.usd"
    return sql, [(job, int(at // QUARTER * QUARTER), usd)]


def since(reader: Reader, midnight: float) -> float | None:
    """None if no agent has reported a cost."""
    return reader.db.execute("SELECT sum(usd) FROM spending WHERE quarter >= ?", (midnight,)).fetchone()[0]


def limit(reader: Reader) -> float | None:
    """`limits.daily_usd`, as the running supervisor has it."""
    row = reader.db.execute("SELECT usd FROM daily_limit").fetchone()
    return row[0] if row and reader.supervised else None


def set_limit(usd: float | None) -> Statement:
    return "INSERT OR REPLACE INTO daily_limit (rowid, usd) VALUES (1, ?)", [(usd,)]
