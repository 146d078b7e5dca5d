"""Acts outside the worktree at most once: for an effect stage, the agent's `effect` tool, and a pull request."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from ..core import effects
from ..core import events as e
from ..core.effects import Effect, LedgerEntry, State
from ..core.state import Request
from ..protocol import messages as m
from ..protocol.text import headline, middle_cut
from ..protocol.types import NOTE_LIMIT
from ..sandbox.job_sandbox import APPROVED
from ..system import faults
from ..workspace.pushes import approved_push_env
from .attempt import Attempt, passed

Runnable = Callable[[], Awaitable[tuple[int, str]]]  # gives an exit code and the output

CUT_SHORT = "was cut short, and may have happened, so it will be settled first"
UNSETTLED = "It was cut short, so nobody knows. After `yes` it counts as done. After `no` it may run again."


@dataclass(frozen=True)
class EffectMethods:
    """How to do an effect, and how to find out whether one that was cut short has happened."""

    run: Runnable
    probe: Runnable
    ask: Callable[[Request], Awaitable[object]]  # when there is no probe, or it could not tell


class EffectWork:
    """The work of an effect stage."""

    def __init__(self, attempt: Attempt, order: m.RunEffect) -> None:
        self._attempt = attempt
        self._effect = order.effect

    async def run(self) -> m.AttemptOver:
        state, output = await perform(self._attempt, self._effect)
        if state == "done":
            return passed(output)
        how = "failed" if state == "failed" else CUT_SHORT
        return self._attempt.failed("effect_failed", f"`{headline(self._effect.command)}` {how}. {output}")

    def timed_out(self) -> m.AttemptOver:
        text = f"It was stopped after {self._attempt.limits.tool:g} s (limits.tool), and may have happened"
        return self._attempt.failed("effect_failed", text)


async def perform(
    attempt: Attempt,
    effect: Effect,
    *,
    require_permission: Callable[[], Awaitable[None]] | None = None,
    methods: EffectMethods | None = None,
) -> tuple[State, str]:
    """Do an effect, unless the ledger has it as done. Without `methods`, its command and probe run in a shell.

    Each pass reads the ledger anew, because a fork or a person may have written to it.
    """
    methods = methods or _shell_methods(attempt, effect)
    probe = effect.probe
    while True:
        entry = await read_ledger(attempt, effect.key)
        state, turn = (entry.state, entry.turn) if entry else (None, 0)
        if entry and state == "done":
            return "done", await _record_skipped(attempt, entry)
        if state == "intended":  # another job is running it now
            attempt.alive()
            await asyncio.sleep(0.2)
        elif state == "unknown" and probe:
            if await _claim_and_run(attempt, effect, turn, probe, methods.probe, effects.state_after_probe):
                probe = None  # once is enough
        elif entry and state == "unknown":
            question = f"Did `{entry.effect.command}` happen, at step {entry.step} of job {entry.job}?"
            await methods.ask(Request("effect", question, UNSETTLED, ("yes", "no"), effect.key, turn))
        elif require_permission:
            await require_permission()
            require_permission = None
        elif result := await _claim_and_run(
            attempt, effect, turn, effect.command, methods.run, effects.state_after_run
        ):
            return result


def _shell_methods(attempt: Attempt, effect: Effect) -> EffectMethods:
    env = approved_push_env(attempt.context.paths) | {"OUTLAST_EFFECT": effect.key}
    shell = partial(
        attempt.shell, folder=attempt.context.worktree, access=APPROVED, call=_call(effect), **env
    )
    return EffectMethods(
        partial(shell, effect.command), partial(shell, effect.probe or ""), attempt.ask_owner
    )


def _call(effect: Effect) -> str:
    return f"effect {effect.key}"


async def read_ledger(attempt: Attempt, key: str) -> LedgerEntry | None:
    fields = json.loads(await attempt.context.supervisor.request(m.Query(what="effect", key=key)))
    if not fields:
        return None
    return LedgerEntry(Effect(**fields.pop("effect")), **fields)


async def _record_skipped(attempt: Attempt, done: LedgerEntry) -> str:
    """Record that an effect is not run again. Returns what stands in for its output."""
    notice = f"Not run again: {done.describe(attempt.context.job)}."
    step = e.StepOpened(kind="effect", title=headline(notice), text=done.output, agent=attempt.agent)
    await attempt.context.recorder.checkpoint(step)
    return f"{notice}\n{done.output}"


async def _claim_and_run(
    attempt: Attempt, effect: Effect, turn: int, command: str, run: Runnable, state_of: Callable[[int], State]
) -> tuple[State, str] | None:
    """Run the effect or its probe as the key's next turn. None if that turn has gone to another job."""
    recorder, call = attempt.context.recorder, _call(effect)
    shown = command if command == effect.command else f"probe {command}"
    title = attempt.mask(f"{effect.key}: {shown}")
    step = e.StepOpened(
        kind="effect", title=headline(title), text=title, status="running", call=call, agent=attempt.agent
    )
    faults.reach("effect.unclaimed")
    if not await recorder.claim(replace(effect, command=attempt.mask(effect.command)), turn, step):
        return None
    faults.reach("effect.intended")
    attempt.running_calls.add(call)
    code, output = await run()
    faults.reach("effect.ran")
    state, output = state_of(code), middle_cut(output, NOTE_LIMIT)
    closed = e.StepClosed(call=call, status="failed" if code else "ok", text=output)
    await recorder.checkpoint(closed, e.EffectSettled(key=effect.key, state=state, output=output))
    faults.reach("effect.settled")
    attempt.running_calls.discard(call)
    return state, output
