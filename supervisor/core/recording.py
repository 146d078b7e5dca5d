"""How what a worker found enters the history."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

from ..protocol.text import count, headline
from . import events as e
from .checkpoint import MAKERS, Checkpoint, Entry, Maker, net
from .effects import Effect
from .job import Job
from .steps import unchecked


def admit(job: Job, events: Sequence[e.Event]) -> list[e.Event]:
    """Give a checkpoint its step: the newest call if one is running, else a `files` step."""
    if not events or job.head is None:
        return list(events)
    found, *rest = events
    if not isinstance(found, e.Checkpointed):
        return list(events)
    if job.attempt and (maker := MAKERS.get(job.attempt.task.kind)):
        found = found.model_copy(update={"made_by": maker})
    running = sorted(job.running_calls.values())
    if running and job.at_call:
        return [found.model_copy(update={"shared": running != [job.step]}), *rest]
    title = _what_changed(job, found)
    if title is None:
        return [found, *rest]
    if running:
        title += f" during step {running[-1]}"
    step = e.StepOpened(kind="files", title=headline(title), agent=job.running_agent if job.attempt else None)
    edited_by_hand = not job.attempt and any(change.visible for change in found.changes)
    if edited_by_hand:
        return [step, found, e.StageChanged(progress=unchecked(job.progress)), *rest]
    return [step, found, *rest]


def first_checkpoint(found: e.Checkpointed, carried: Set[str], adopted: Set[str]) -> list[e.Checkpointed]:
    """Split a new worktree's files by who made them. What was not carried over is the doing of git's filters."""

    def of(paths: Set[str], made_by: Maker) -> e.Checkpointed:
        return e.Checkpointed(
            changes=tuple(each for each in found.changes if each.path in paths), made_by=made_by
        )

    rest = of({change.path for change in found.changes} - carried, "base").model_copy(
        update={"git": found.git}
    )
    taken = [of(carried & adopted, "conversation"), of(carried - adopted, "checkout")]
    return [*(each for each in taken if each.changes), rest]


def applied(files: Checkpoint, found: e.Checkpointed) -> Checkpoint:
    """The files as they will be once this is recorded."""
    changed: dict[str, Entry] = {each.path: each.after for each in found.changes}
    return Checkpoint(found.git or files.git, files.paths | changed)


def joined(first: e.Checkpointed, second: e.Checkpointed) -> e.Checkpointed:
    """Two scans as one."""
    changes = tuple(net([*first.changes, *second.changes]))
    return first.model_copy(update={"changes": changes, "git": second.git or first.git})


def effect_claimed(effect: Effect, turn: int) -> e.Event:
    return e.EffectStarted(effect=effect, turn=turn)


def number_request(event: e.Event, ids: Iterator[int]) -> e.Event:
    """Requests' ids run across all jobs, so neither a job's decisions nor a bundle can give them."""
    if isinstance(event, e.RequestOpened):
        return e.RequestOpened(request=replace(event.request, id=next(ids)))
    return event


def has_checkpoint(events: Iterable[e.Event]) -> bool:
    return any(isinstance(event, e.Checkpointed) for event in events)


def _what_changed(job: Job, found: e.Checkpointed) -> str | None:
    paths = [change.path for change in found.changes if change.visible]
    if len(paths) == 1:
        return f"{paths[0]} changed"
    if paths:
        return f"{count(len(paths), 'file')} changed"
    if found.git is None:
        return None
    return "git's state changed" if found.git.head == job.head else f"HEAD moved to {found.git.head[:8]}"
