"""What becomes of a job that arrives in a bundle: what it leaves behind, and what holds for it here."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..protocol import commands as c
from ..rules import rules
from ..rules.rules import Rules
from . import attempts, steps
from . import events as e
from .effects import CAUTION, LedgerEntry, State
from .fold import after
from .job import Job
from .plan import Plan
from .state import Operation


def arrive(job: Job, now: float) -> list[e.Event]:
    """End what was under way. Nobody is left to make a call that was asked about, or to read a task file."""
    events = attempts.recover(replace(job, hold="paused"), now) if job.attempt else []
    job = after(job, events)
    events += steps.withdraw(job, "call", "write", "task", "landing")
    events += [steps.control("import", "imported from a bundle"), e.Imported(uid=job.plan.place.uid)]
    if not job.landed:  # that the checks passed is only the bundle's word, so a landing runs them
        events.append(e.StageChanged(progress=steps.unchecked(job.progress)))
    return events


def hold(job: Job, exported: Job) -> list[e.Event]:
    """A job that has landed is over, and needs no worktree. Any other is paused."""
    if job.landed:
        fate = "reverted" if exported.hold == "reverted" else "completed"
        return [e.Held(status=fate), e.OperationSet(operation=Operation("clear"))]
    onward = f"`outlast resume {job.id}` continues it"
    if exported.status == "completed":
        onward = f"`outlast land {job.id}` lands it"
    if job.requests:
        onward = f"It waits on request {job.requests[0].name}, and then {onward}"
    return [e.Held(status="paused", reason=f"Imported while {exported.status.replace('_', ' ')}. {onward}.")]


def differences(job: Job, exported: Job) -> Iterator[str]:
    """Notices of how the job is not as it was where it came from."""
    if dropped := [pattern for pattern in exported.plan.rules.allow if pattern not in job.plan.rules.allow]:
        yield f"These allow rules could have overruled your ask rules, and are dropped: {', '.join(dropped)}"
    if job.landed:
        yield f"It had landed on {job.onto} as {job.landed[:8]}. Importing changes no branch of yours."
        return
    if exported.landing or exported.operation:
        what = "landing" if exported.landing else "sync, rewind or swap"
        yield f"It was exported in the middle of a {what}, which is not continued here."
    if exported.plan.after:
        yield "It came after another job, whose work is in its files, and does not land with it."
    if exported.plan.source and not job.plan.source:
        yield f"Its task file stayed behind. `outlast amend {job.id}` changes the task."
    if exported.worker != job.worker:
        yield f"It ran on the worker {exported.worker}. Here it runs on this machine, unless you give --on."


def needs_acceptance(command: c.Command) -> bool:
    """Whether the command could run an imported job's programs. A landing tells that among its other doubts."""
    if isinstance(command, c.Land):
        return False
    if isinstance(command, c.Tell):
        return command.kind == "feedback"
    return command.runs_programs


def accept(author: str) -> list[e.Event]:
    return [steps.control("import", f"{author} accepted its commands"), e.ImportAccepted()]


def plan_here(job: Job, created: Plan, repo: str, own: Rules, protect: Iterable[str]) -> Plan:
    """The plan that it was created with, less what belongs to the other machine, and under the rules of this one."""
    return replace(
        created,
        place=replace(created.place, repo=repo),
        rules=Rules(
            _joined(own.allow, _harmless(created.rules.allow, own)),
            _joined(own.ask, created.rules.ask),
            _joined(own.deny, created.rules.deny),
        ),
        protect=_joined(created.protect, protect),
        dirty=False,
        umask=None,
        after=None,
        also_after=(),
        part_of=None,
        races=None,
        follow_up_of=None,
        name=job.plan.title if created.source else created.name,  # a task file stays behind
        source=created.source if created.source and created.source.tracked else None,
        ledger=job.ledger,
    )


def _harmless(allow: Iterable[str], own: Rules) -> list[str]:
    """Allow wins over ask. Whether two globs overlap is not known, so an ask here drops every allow of its kind."""
    asked = {rules.split(pattern)[0] for pattern in own.ask}
    return [pattern for pattern in allow if pattern in own.allow or rules.split(pattern)[0] not in asked]


def reconcile(
    carried: list[LedgerEntry], replayed: list[LedgerEntry], here: list[LedgerEntry]
) -> Iterator[e.Event]:
    """Give a key one more turn where the history alone would not leave the ledger as cautious as either side.

    `carried` is the bundle's ledger, `replayed` what its history enters, and `here` the same ledger in this store.
    """
    turns: dict[str, list[LedgerEntry]] = {}
    for entry in (*replayed, *here):
        turns.setdefault(entry.effect.key, []).append(entry)
    local = {entry.effect.key: entry for entry in here}
    theirs = {entry.effect.key: entry for entry in (*replayed, *carried)}
    for key, entry in theirs.items():
        sides = [entry, local[key]] if key in local else [entry]
        wanted = max(sides, key=lambda side: CAUTION.index(side.state))
        state = "unknown" if {side.state for side in sides} == {"done", "undone"} else _settled(wanted.state)
        top = max(turns.get(key, []), key=lambda each: (each.turn, CAUTION.index(each.state)), default=None)
        if top is None or _settled(top.state) != state:
            yield e.EffectStarted(effect=wanted.effect, turn=max(wanted.turn, top.turn + 1 if top else 1))
            yield e.EffectSettled(key=key, state=state, output=wanted.output)


def _settled(state: State) -> State:
    return "unknown" if state == "intended" else state


def _joined(*lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item for each in lists for item in each))
