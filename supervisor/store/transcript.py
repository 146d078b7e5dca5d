"""The steps that make up a job's transcript. Each query costs what is in view, however long the job."""

from ..protocol.types import Step
from ..protocol.views import RequestView
from . import requests
from .reader import LATEST, Reader

MOST_LAST_LINES = 10

# Left out: the ends and beginnings that each attempt has, and what another step already says.
_SHOWN = """kind NOT IN ('brief', 'raw')
    AND coalesce(subkind, '') != 'attempt_start'
    AND NOT (coalesce(subkind, '') = 'attempt_end' AND status = 'ok')
    AND NOT (coalesce(subkind, '') = 'commit' AND text = '')
    AND NOT (kind = 'tool' AND title = 'AskUserQuestion')
    AND NOT (kind = 'note' AND agent IS NULL AND EXISTS (
        SELECT 1 FROM requests JOIN steps AS answer ON (answer.job, answer.step) = (requests.job, answered_step)
        WHERE requests.job = steps.job AND answered_step IN (steps.step - 1, steps.step + 1)
        AND state != 'withdrawn' AND answer.at = steps.at))"""


def around(reader: Reader, job: int, step: int, reach: int) -> tuple[list[Step], bool, bool]:
    """Up to `reach` steps on each side of one, and whether there are more before them and after them."""
    before = reader.find(job, [(0, step)], _SHOWN, most=reach + 1)
    sql = f"SELECT step FROM steps WHERE job = ? AND step > ? AND {_SHOWN} ORDER BY step LIMIT ?"
    later = [number for (number,) in reader.db.execute(sql, (job, step, reach + 1))]
    after = reader.find(job, [(later[0], later[:reach][-1])], _SHOWN) if later else []
    return [*before[-reach:], *after], len(before) > reach, len(later) > reach


def next_holding(reader: Reader, job: int, start: int, text: str, *, backward: bool) -> int | None:
    """The nearest step beyond `start` that holds a text, in any letter case."""
    sought = text.casefold()

    def holds(*texts: str) -> bool:
        return any(
            sought in each.casefold()
            for each in (texts[0], reader.whole(*texts[1:3]), reader.whole(*texts[3:]))
        )

    reader.db.create_function("holds", 5, holds)
    side, order = ("<", "DESC") if backward else (">", "ASC")
    sql = f"""SELECT step FROM steps WHERE job = ? AND step {side} ? AND {_SHOWN}
        AND holds(title, text, text_blob, output, output_blob) ORDER BY step {order} LIMIT 1"""
    return next((step for (step,) in reader.db.execute(sql, (job, start))), None)


def request_at(reader: Reader, job: int, step: int) -> RequestView | None:
    """The request that a step makes or settles."""
    sql = "SELECT id FROM requests WHERE job = ? AND ? IN (step, answered_step) AND NOT inherited"
    return next((requests.one(reader, number) for (number,) in reader.db.execute(sql, (job, step))), None)


def last_lines(reader: Reader, job: int, end: int) -> list[str]:
    """What an agent printed outside its protocol, just before the step that ends its attempt."""
    lines: list[str] = []
    for step in reversed(reader.steps(job, max(end - MOST_LAST_LINES, 0), end - 1)):
        if step.kind != "raw":
            break
        lines.insert(0, reader.texts(job, step.step)[0] or step.title)
    return lines


def said_by_people(reader: Reader, job: int | None, most: int) -> list[str]:
    """What people have told a job, or with none the goals that they have given. The newest comes first."""
    if job is None:
        jobs = reader.db.execute("SELECT job FROM jobs ORDER BY job DESC LIMIT ?", (most,)).fetchall()
        return [reader.texts(each, 0)[0] for (each,) in jobs]
    where = f"""agent IS NULL AND {_SHOWN} AND (subkind = 'feedback'
        OR step IN (SELECT answered_step FROM requests WHERE requests.job = steps.job))"""
    steps = reader.find(job, [(0, LATEST)], where, most=most)
    return [text for step in reversed(steps) if (text := reader.texts(job, step.step)[0])]
