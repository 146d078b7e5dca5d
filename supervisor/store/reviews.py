"""What people and agents have reviewed of a job, and the comments that they sent."""

import json
from typing import NamedTuple

from ..protocol.review import LineComment, SentComment
from .reader import Reader


class LastReview(NamedTuple):
    rounds: int  # that people have reviewed. Comments on the same step are one round, however they were sent
    at: int | None  # the step that a person last reviewed
    comments: list[SentComment]  # of that round, and of the last agent's review after it


def last_review(reader: Reader, job: int) -> LastReview:
    sql = "SELECT step, at, agent, comments FROM reviews WHERE job = ? ORDER BY step"
    rows = reader.db.execute(sql, (job,)).fetchall()
    by_people = [row for row in rows if row["agent"] is None]
    at = by_people[-1]["at"] if by_people else None
    shown = [row for row in by_people if row["at"] == at]
    if rows and rows[-1]["agent"]:
        shown.append(rows[-1])
    comments = [
        SentComment(LineComment(**fields), row["agent"])
        for row in shown
        for fields in json.loads(row["comments"])
    ]
    return LastReview(len({row["at"] for row in by_people}), at, comments)
