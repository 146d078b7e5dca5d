"""The other tries at a job's work: the jobs of its race, and its forks."""

from ..store import relations
from .client import Client


def open_rivals(client: Client, job: int) -> list[int]:
    with client.read() as reader:
        return relations.rivals(reader, job)
