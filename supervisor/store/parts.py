"""Queries for the plan of a split job."""

import json

from ..core.state import Part
from .reader import Reader


def plan_at(reader: Reader, job: int, at: int) -> list[Part]:
    stored = json.loads(reader.standing(job, at))["progress"]["parts"]
    return [
        Part(each["key"], each["title"], tuple(each["after"]), each["agent"], each["step"]) for each in stored
    ]


def tasks_at(reader: Reader, job: int, at: int) -> dict[Part, str]:
    return {part: reader.texts(job, part.step)[0] for part in plan_at(reader, job, at)}
