"""Queries for the plan of a split job."""

import json

from ..core.state import Part
from .reader import Reader


def plan_at(reader: Reader, job: int, at: int) -> list[Part]:
    sql = """SELECT json_extract(standing, '$.progress.parts') FROM standings
        WHERE job = ? AND step <= ? ORDER BY step DESC LIMIT 1"""
    stored = json.loads(reader.db.execute(sql, (job, at)).fetchone()[0])
    return [
        Part(each["key"], each["title"], tuple(each["after"]), each["agent"], each["step"]) for each in stored
    ]


def tasks_at(reader: Reader, job: int, at: int) -> dict[Part, str]:
    return {part: reader.texts(job, part.step)[0] for part in plan_at(reader, job, at)}
