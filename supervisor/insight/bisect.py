"""Finds the step at which a command went from passing to failing."""

import shlex
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from ..client.client import Client
from ..protocol.insight import (
    BisectFound,
    BisectNotFound,
    BisectProgress,
    BisectResult,
    BisectRun,
    BisectVerdict,
)
from ..protocol.types import Refusal
from ..store import file_history, jobs
from ..store.reader import Reader
from .scratch_runner import CommandResult, scratch_runner

BisectOutcome = Literal["found", "passes", "never_passed", "untestable"]
VERDICTS: dict[int | None, BisectVerdict] = {0: "pass", 125: "skip"}  # by exit code, as for `git bisect run`


class BisectCancelled(Refusal):
    pass


def bisect(
    client: Client,
    job: int,
    command: Sequence[str],
    *,
    subfolder: str = "",
    good: int = 0,
    at: int | None = None,
    timeout: float | None = None,
    progress: Callable[[BisectProgress], None] = lambda _: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> BisectResult:
    """Run a command at the steps from `good` to `at`, in a scratch checkout. It blocks, and the job runs on.

    A `command` of one word is shell text. `cancelled` is asked ten times a second; True cleans up and raises
    BisectCancelled.
    """
    if not "".join(command).strip():
        raise Refusal("The command is empty. Give one that exits with 0 where all is well.")
    with client.read() as reader:
        steps = _candidates(reader, job, reader.resolve(job, good), reader.resolve(job, at))
    words = ["/bin/sh", "-c", command[0]] if len(command) == 1 else command
    runs: list[BisectRun] = []
    notices: list[str] = []

    def raise_if_cancelled() -> None:
        if cancelled():
            raise BisectCancelled("The bisect was cancelled.")

    def begin(doing: Literal["checkout", "setup", "run"], step: int) -> None:
        raise_if_cancelled()
        progress(BisectProgress(doing=doing, step=step, steps=len(steps), runs=tuple(runs)))

    def finish(step: int, result: CommandResult, *, setup: bool) -> BisectVerdict:
        verdict = "skip" if setup else VERDICTS.get(result.code, "fail")
        runs.append(
            BisectRun(step=step, verdict=verdict, exit=result.code, output=result.output, setup=setup)
        )
        progress(BisectProgress(doing="done", step=step, steps=len(steps), runs=tuple(runs)))
        return verdict

    def try_step(step: int) -> BisectVerdict:
        runner.go_to(step)
        if runner.needs_setup:
            begin("setup", step)
            result = runner.set_up()
            if result.code != 0:
                return finish(step, result, setup=True)
        begin("run", step)
        return finish(step, runner.run(words, subfolder, timeout or runner.settings.limits.tool), setup=False)

    begin("checkout", steps[-1])
    with scratch_runner(client, job, raise_if_cancelled, notices) as runner:
        outcome, suspects = narrow(steps, try_step)
    summary = _summary(outcome, suspects, steps, runs)
    output = next((run for run in runs if run.step in suspects[-1:]), runs[0]).output
    if outcome != "found":
        return BisectNotFound(
            job=job, outcome=outcome, summary=summary, output=output, runs=tuple(runs), notices=tuple(notices)
        )
    with client.read() as reader:
        step, retry_at = reader.step(job, suspects[-1]), suspects[0] - 1
        retry = _retry_command(reader, job, retry_at)
        droppable = "drop" in jobs.summary(reader, job).can and step.subkind != "merge"
    return BisectFound(
        job=job,
        suspects=tuple(suspects),
        step=step.step,
        title=step.title,
        agent=step.agent,
        files=tuple(step.files),
        retry_at=retry_at,
        retry=retry,
        drop=f"outlast drop {job} --step {step.step}" if droppable else None,
        summary=summary,
        output=output,
        runs=tuple(runs),
        notices=tuple(notices),
    )


def narrow(steps: list[int], try_step: Callable[[int], BisectVerdict]) -> tuple[BisectOutcome, list[int]]:
    """Search the steps, trying each at most once.

    If one is found, it gives the steps after a pass, up to a failure. Otherwise it gives the last step that was
    not skipped.
    """
    verdicts: dict[int, BisectVerdict] = {}

    def verdict(index: int) -> BisectVerdict:
        if index not in verdicts:
            verdicts[index] = try_step(steps[index])
        return verdicts[index]

    last = next((index for index in reversed(range(len(steps))) if verdict(index) != "skip"), None)
    if last is None:
        return "untestable", []
    if verdicts[last] == "pass":
        return "passes", [steps[last]]
    # A test often fails until the job writes the code, so a failure at the start does not end the search.
    good = next((index for index in (0, *_between(0, last)) if verdict(index) == "pass"), None)
    if good is None:
        return "never_passed", [steps[last]]
    bad = min(index for index, known in verdicts.items() if index > good and known == "fail")
    while True:
        middle = next((index for index in _between(good, bad) if verdict(index) != "skip"), None)
        if middle is None:
            return "found", steps[good + 1 : bad + 1]
        if verdicts[middle] == "pass":
            good = middle
        else:
            bad = middle


def _between(low: int, high: int) -> Iterator[int]:
    """The numbers between two: the middle, then the quarters, and so on, the later ones first."""
    gaps = deque([(low, high)])
    while gaps:
        low, high = gaps.popleft()
        if high - low > 1:
            middle = (low + high) // 2
            yield middle
            gaps += [(middle, high), (low, middle)]


def _candidates(reader: Reader, job: int, good: int, at: int) -> list[int]:
    if not any(first <= good <= last for first, last in reader.lineage(job, at)):
        raise Refusal(f"Step {good} does not lead to step {at}. Give an earlier step that no rewind undid.")
    return [good, *(step for step in file_history.editing_steps(reader, job, at) if step > good)]


def _retry_command(reader: Reader, job: int, at: int) -> str:
    state = reader.row(job).state
    agent = shlex.quote(state.agent)
    if state.landed:
        return f"outlast fork {job} --agent {agent} --at {at}"
    return f"outlast swap {job} {agent} --at {at}"


def _summary(outcome: BisectOutcome, suspects: list[int], steps: list[int], runs: list[BisectRun]) -> str:
    verdicts = {run.step: run.verdict for run in runs}
    skipped = list(verdicts.values()).count("skip")
    match outcome:
        case "untestable" if all(run.setup for run in runs):
            return "The set-up fails at every step, so nothing is known."
        case "untestable":
            return "Every step was skipped, so nothing is known."
        case "passes":
            which = "the last that could be tried" if skipped else "and no later step changed a file"
            return f"The command passes at step {suspects[0]}, {which}. There is no failure to find."
        case "never_passed":
            which = f" ({skipped} skipped)" if skipped else ""
            start = "is skipped" if verdicts[steps[0]] == "skip" else "already fails"
            return f"The command {start} at step {steps[0]}, and passes at no later step{which}."
        case "found":
            passed = steps[steps.index(suspects[0]) - 1]
            early = f"fails at step {steps[0]}, " if verdicts[steps[0]] == "fail" else ""
            summary = f"The command {early}passes at step {passed}, and fails at step {suspects[-1]}."
            if untried := ", ".join(map(str, suspects[:-1])):
                summary += f" The cause may also be in a step that was skipped: {untried}."
            return summary
