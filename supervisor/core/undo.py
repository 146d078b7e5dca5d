"""The part of a revert that takes effects back. An undo is an effect too, and so never runs twice."""

from collections.abc import Iterable

from ..protocol.text import headline
from . import events as e
from .decided import Decided
from .effects import UNDO, Effect, LedgerEntry, state_after_run
from .job import Job
from .steps import control


def skip_if_begun(undo: Effect, known: LedgerEntry | None) -> Decided | None:
    """An undo that a crash cut short is not run again. `known` is the ledger's entry for the undo itself."""
    if known is None or known.state == "failed":
        return None
    told = f"`{undo.command}` was cut short, and may have run. See to that by hand."
    return Decided([e.EffectSettled(key=undo.key, state="unknown")], [told])


def start(done: LedgerEntry, undo: Effect) -> list[e.Event]:
    return [control("undo", f"undo {done.effect.key}: {undo.command}")]


def ran(done: LedgerEntry, undo: Effect, code: int, output: str) -> Decided:
    state = state_after_run(code)
    events: list[e.Event] = [
        control("undo", f"undo {done.effect.key}: {state}", output, ok=state == "done"),
        e.EffectSettled(key=undo.key, state=state, output=headline(output)),
    ]
    if state != "done":
        return Decided(events, [f"`{undo.command}` failed: {headline(output)}"])
    events += [
        e.EffectStarted(effect=done.effect, turn=done.turn + 1),
        e.EffectSettled(key=done.effect.key, state="undone"),
    ]
    return Decided(events)


def finish(job: Job, active: Iterable[LedgerEntry]) -> Decided:
    kept = [entry for entry in active if not entry.effect.key.startswith(UNDO)]
    notices = [f"Not undone: {entry.describe(job.id)}." for entry in kept]
    return Decided([e.OperationSet(operation=None)], notices)
