"""kill -9 at random moments and at named points, with real processes.

    python -m tests.crash.harness KILLS [SEED [OPERATION...]]

The kills are made in batches, with the seeds SEED, SEED + 1 and so on. A seed fixes the operations, the victims, the
named points and the event after which a random moment falls. Just where it falls also depends on the machine.
"""

import os
import shlex
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from ..support import sealed
from ..support.user import User
from . import tally
from .operations import OPERATIONS
from .rounds import Rounds

BATCH = 20  # kills. Each batch has a state folder of its own, which keeps `verify` quick


class Outcome(NamedTuple):
    kills: Counter
    steps_seen: int
    failure: str | None


def batch(kills, seed, names, programs):
    folder = Path(tempfile.mkdtemp(prefix="outlast-crash-")).resolve()
    user = User(folder, sealed.environment(folder / "home", programs))
    rounds, failure = Rounds(user, seed), None
    try:
        with rounds:
            while rounds.kills.total() < kills:
                rounds.random_round(kills - rounds.kills.total(), names or OPERATIONS)
            user.leave()
        shutil.rmtree(folder)
    except Exception:
        again = shlex.join(["python", "-m", "tests.crash.harness", str(kills), str(seed), *names])
        lines = [f"A check failed. Its state is kept in {folder}. To replay it: {again}", *rounds.story]
        failure = "\n".join([*lines, traceback.format_exc()])
        rounds.killer.kill("all", None)
    return Outcome(rounds.kills, len(rounds.witness.steps), failure)


def main(kills, seed=0, *names):
    if unknown := set(names) - set(OPERATIONS):
        sys.exit(f"There is no operation {min(unknown)}. There are: {', '.join(OPERATIONS)}.")
    sealed.leave_network()
    sizes = [min(BATCH, int(kills) - start) for start in range(0, int(kills), BATCH)]
    made, steps, failures, began = Counter(), 0, 0, time.monotonic()
    # Two batches share each core, because they spend much of their time waiting.
    with tempfile.TemporaryDirectory() as programs, ProcessPoolExecutor(2 * os.cpu_count()) as pool:
        linked = sealed.link_programs(Path(programs))
        batches = [pool.submit(batch, size, int(seed) + n, names, linked) for n, size in enumerate(sizes)]
        for done in as_completed(batches):
            outcome = done.result()
            made, steps = made + outcome.kills, steps + outcome.steps_seen
            if outcome.failure:
                failures += 1
                print(outcome.failure)
            minutes = (time.monotonic() - began) / 60
            print(
                f"{made.total()} kills, {failures} failed, {minutes:.1f} min: {tally.one_line(made)}",
                flush=True,
            )
    print(f"\n{tally.table(made)}\n{steps} steps seen")
    if failures:
        sys.exit(f"A check failed in {failures} of {len(sizes)} batches, each of which stopped there.")
    print("Every check held after every kill: no lost step, no leftover process, the right final files.")


if __name__ == "__main__":
    main(*sys.argv[1:])
