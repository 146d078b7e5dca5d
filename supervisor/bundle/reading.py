"""Reads a bundle, which was written elsewhere and so is input. Nothing here changes the store or the repository."""

import hashlib
import json
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import tee
from pathlib import Path
from typing import IO

from pydantic import BaseModel, ValidationError

from ..core import effects, importing
from ..core import events as e
from ..core.job import Job
from ..core.plan import BRANCHES
from ..protocol.text import headline
from ..protocol.version import VERSION
from ..protocol.views import to_json
from ..store import effects as ledger
from ..store import history, jobs
from ..store.history import StoredEvent
from ..store.rehearsal import Rehearsal, rehearsing
from ..store.upgrade import upgrade_history
from ..system.blobs import algorithm_of
from . import container, validation
from .container import Part, Unsound, at_most, damaged
from .objects import Quarantine

LARGEST_NUMBER = 10**11  # as a time, the year 5138
MOST_TEXT = 500_000_000  # bytes of the steps' long texts, all of which are indexed
# What input of the wrong shape makes the parsers, the fold and the projections raise.
FAULTS = (
    *(ArithmeticError, AssertionError, AttributeError, LookupError, RuntimeError, StopIteration),
    *(TypeError, ValueError, sqlite3.IntegrityError, zlib.error),
)


class About(BaseModel):
    outlast: str  # the release that wrote it
    needs: list[str]  # commits that it builds on, and does not carry
    effects: list[effects.LedgerEntry]  # the ledger, with what other jobs have entered


@dataclass(frozen=True)
class Bundle:
    history: list[StoredEvent]  # it ends with `Imported`
    left: Job  # as it stood at the export
    arrived: Job
    ledger: list[effects.LedgerEntry]
    own: list[effects.LedgerEntry]  # what the history alone makes of the ledger
    blobs: list[Part]
    texts: set[str]  # the blobs that are steps' texts
    pins: set[str]
    objects: Quarantine


def read(file: IO[bytes], repo: str, scratch: Path) -> Bundle:
    """`file` is a copy that `container.copy` made."""
    try:
        with rehearsing(scratch) as rehearsal:
            return _read(file, rehearsal, repo, scratch)
    except FAULTS as fault:
        raise damaged(f"a part cannot be read ({_describe(fault)})") from None


def _read(file: IO[bytes], rehearsal: Rehearsal, repo: str, scratch: Path) -> Bundle:
    parts, reader = container.parts(file), rehearsal.reader
    about = About.model_validate_json(_bounded(parts["about"][0].content()), strict=True)
    validation.require_valid(about.needs, "commit")
    past: list[StoredEvent] = []
    left = _rehearse(rehearsal, None, _entries(parts["events"], about, container.version_of(file)), past)
    if left.head is None or left.step < 0:
        raise damaged("it has no checkpoint")
    now = time.time()
    arrived = _rehearse(
        rehearsal, left, (StoredEvent(event, now) for event in importing.arrive(left, now)), past
    )
    commits, pins = {left.plan.place.base, *rehearsal.head_commits()}, reader.pins(left.id)
    objects = Quarantine(repo, scratch, left.plan.place.base)
    objects.add_pack(parts["pack"][0], about.needs)
    objects.require(commits, pins)
    _check_blobs(rehearsal, parts["blob"], objects)
    json.dumps(to_json(jobs.show(reader, left.id)))  # a job that cannot be shown would stop `ls` for all
    own = ledger.entries(reader, left.id)
    texts = set(rehearsal.text_blobs())
    return Bundle(past, left, arrived, about.effects, own, parts["blob"], texts, commits | pins, objects)


def _entries(pages: list[Part], about: About, version: int) -> Iterator[StoredEvent]:
    """Another machine's clock may be ahead, and the history must lie in the past."""
    now = time.time()
    at_most(container.MOST_EVENTS, sum(page.content().count(b"\n") for page in pages), "events")
    lines, again = tee(line.partition(b" ") for page in pages for line in page.content().split(b"\n")[:-1])
    bodies: Iterable[bytes] = (_bounded(body) for _, _, body in again)
    if version == 1:
        bodies = (json.dumps(event).encode() for event in upgrade_history(map(json.loads, bodies)))
    for number, ((at, _, _), body) in enumerate(zip(lines, bodies, strict=True), 1):
        try:
            event = e.EVENT.validate_json(body, strict=True)
        except ValidationError as invalid:
            if about.outlast != VERSION and version == container.VERSION:
                raise Unsound(
                    f"was written by Outlast {headline(about.outlast, 40)}, and this one ({VERSION}) cannot "
                    f"read its event {number} ({_describe(invalid)}). Upgrade Outlast"
                ) from None
            raise damaged(f"event {number} cannot be read ({_describe(invalid)})") from None
        validation.require_valid(event)
        yield StoredEvent(event, max(0.0, min(now, _number(at.decode()))))


def _bounded(text: bytes) -> bytes:
    """JSON in which each number fits a column, a sum and a calendar."""
    _NUMBERS.decode(text.decode())
    return text


def _number(text: str) -> float:
    if not abs(number := float(text)) <= LARGEST_NUMBER:
        raise damaged(f"the number {headline(text, 40)} is out of range")
    return number


_NUMBERS = json.JSONDecoder(parse_float=_number, parse_int=_number, parse_constant=_number)


def _rehearse(
    rehearsal: Rehearsal, job: Job | None, entries: Iterable[StoredEvent], past: list[StoredEvent]
) -> Job:
    """Write the rows to an empty database first. One that the journal could not write would stop every job."""
    symlinks = validation.SymlinkCheck()
    for entry in entries:
        past.append(entry)
        event, at = entry
        try:
            before, job = job, history.advance(1, job, event)
            _check(event, job, symlinks)
            rehearsal.write(before, event, job, at)
        except FAULTS as fault:
            raise damaged(
                f"event {len(past)} does not follow from those before it ({_describe(fault)})"
            ) from None
    if job is None:
        raise damaged("it has no history")
    return job


def _check(event: e.Event, job: Job, symlinks: validation.SymlinkCheck) -> None:
    """What the fold takes on trust."""
    match event:
        case e.Created() | e.WorkflowAmended():
            validation.require_plan(job)
        case e.Checkpointed():
            symlinks.follow(event.changes)
        case e.CheckpointsFreed():
            raise ValueError("a job without checkpoints is never exported")
        case e.StepOpened(parent=int(parent)) if not 0 <= parent < job.step:
            raise ValueError(f"there is no step {parent} to go back to")
        case e.PullRequestUpdated(pull=pull) if not pull.branch.startswith(
            BRANCHES
        ):  # a landing overwrites it
            raise ValueError(f"{pull.branch} is no job's branch")
        case e.StageChanged(progress=progress):
            job.plan.workflow.stage(progress.stage)
            if any(
                not 0 <= (step or 0) <= job.step
                for step in (progress.result, progress.plan, progress.setback, progress.message)
            ):
                raise ValueError("it names a step that is not there")
        case _:
            pass


def _check_blobs(rehearsal: Rehearsal, parts: list[Part], objects: Quarantine) -> None:
    every, states, text_uses = rehearsal.all_blobs(), rehearsal.git_state_blobs(), rehearsal.text_blobs()
    texts = set(text_uses)
    carried = {part.name: part for part in parts}
    if len(carried) < len(parts) or carried.keys() - every:
        raise damaged("it has a blob that no step names")
    if missing := (every - objects.base_blobs() | texts | states) - carried.keys():
        raise damaged(f"blob {min(missing)} is missing")
    at_most(MOST_TEXT, sum(carried[blob].inflated_size() for blob in text_uses), "bytes of texts")
    for blob, part in carried.items():
        digest = hashlib.new(algorithm_of(blob))
        for piece in part.inflated():
            digest.update(piece)
        if digest.hexdigest() != blob:
            raise damaged(f"blob {blob} does not match its id")
        if blob in texts:
            part.content().decode()
        if blob in states:
            validation.require_git_state(part.content())


def _describe(fault: BaseException) -> str:
    if isinstance(fault, ValidationError):
        error = fault.errors(include_input=False)[0]
        return headline(f"{'.'.join(map(str, error['loc']))}: {error['msg']}".removeprefix(": "), 120)
    return headline(str(fault) or type(fault).__name__, 120)
