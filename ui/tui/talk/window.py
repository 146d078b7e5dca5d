"""The part of a transcript that is in memory. It is read in a thread, and blocks that have not changed are kept."""

from typing import NamedTuple

from ....supervisor.client import talk
from ....supervisor.client.snapshot import Snapshot
from . import blocks
from .blocks import Block, Look


class Wanted(NamedTuple):
    job: int
    around: int | None  # a step, or the end
    reach: int  # steps on each side of it
    width: int
    expanded: frozenset[int]


class Window(NamedTuple):
    wanted: Wanted
    version: object
    blocks: dict[int, Block]
    more_before: bool
    more_after: bool


def read(snapshot: Snapshot, wanted: Wanted, last: Window | None, user: str) -> Window | None:
    """None if there is no news: most writes are other jobs'. It is the board that tells of a removal."""
    stored = snapshot.job_version(wanted.job)
    version = (stored, snapshot.supervised)
    if stored is None or (last and (last.wanted, last.version) == (wanted, version)):
        return None
    same = last and (last.wanted.job, last.wanted.width) == (wanted.job, wanted.width)
    kept = last.blocks if last and same else {}
    excerpt = talk.excerpt(snapshot, wanted.job, wanted.around, wanted.reach)
    made: dict[int, Block] = {}
    for step in excerpt.steps:
        old, expanded = kept.get(step.step), step.step in wanted.expanded
        fresh = old and old.step == step and (old.expanded == expanded or not old.folds)
        look = Look(wanted.job, wanted.width, expanded, user)
        made[step.step] = old if old and fresh else blocks.block(snapshot, step, look)
    return Window(wanted, version, made, excerpt.more_before, excerpt.more_after)
