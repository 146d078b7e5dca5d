"""Random landings, judged by plain git and byte copies.

    python -m tests.landings.harness LANDINGS [SEED]

It plays seeds from SEED on, one job each, until that many have landed. A seed's story is the same when played alone.
"""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from ..support import sealed
from ..support.user import PROGRAM, User, until
from . import moves
from .story import Story


@contextmanager
def supervised(user):
    """Set the scene that every story copies, and keep one supervisor for them all."""
    user.identify()
    user.commit(moves.FIRST_FILES)
    user.git("reset", "--soft", user.git("commit-tree", "HEAD^{tree}", "-m", "Begin"))
    user.git("gc", "--quiet")
    for sample in (user.repo / ".git/hooks").iterdir():
        sample.unlink()
    user.scripted("agent")
    command = [PROGRAM, "serve"]
    with (
        user.home.log.open("ab") as log,
        subprocess.Popen(command, env=user.env, stdout=log, stderr=log) as supervisor,
    ):
        try:
            until(lambda: supervisor.poll() is not None or user.client.supervisor(), "the supervisor")
            yield
            assert supervisor.poll() is None, user.home.log.read_text()
        finally:
            supervisor.terminate()


def play(user, seed):
    """Gives the tally. If something is wrong, it prints the story and keeps its files."""
    story = Story(user, seed)
    try:
        story.play()
    except Exception:
        told = "\n".join(story.log)
        print(
            f"\nSeed {seed} is wrong: job {story.job}, in {story.folder}\n{told}\n{traceback.format_exc()}",
            flush=True,
        )
        return story.tally + Counter(["jobs", f"wrong: seed {seed}"])
    return story.tally + Counter(["jobs"])


def wrong(tally):
    return [name for name in tally if name.startswith("wrong")]


def play_on_one_core(landings, first_seed, stride):
    """A job that has nothing to land is not counted, and the next seed takes its place."""
    folder = Path(tempfile.mkdtemp(prefix="outlast-landings-")).resolve()
    (folder / "programs").mkdir()
    user = User(folder, sealed.environment(folder / "home", sealed.link_programs(folder / "programs")))
    tally, seeds = Counter(), itertools.count(first_seed, stride)
    with supervised(user):
        while tally["jobs"] - tally["land: nothing to land"] < landings:
            tally += play(user, next(seeds))
            if tally["jobs"] % 50 == 0:
                print(f"{tally['land: landed']} of this core's {landings} have landed", flush=True)
    try:
        user.leave()
    except AssertionError:
        traceback.print_exc()
        tally[f"wrong: a process, a traceback or a damaged store is left in {folder}"] += 1
    if not wrong(tally):
        shutil.rmtree(folder)
    return tally


def main(landings, seed=0):
    sealed.leave_network()
    cores = min(os.cpu_count() or 1, landings)
    shares = [len(range(core, landings, cores)) for core in range(cores)]
    with ProcessPoolExecutor(cores) as pool:
        tally = sum(pool.map(play_on_one_core, shares, range(seed, seed + cores), [cores] * cores), Counter())
    for name, number in sorted(tally.items()):
        print(f"{number:6}  {name}")
    if wrong(tally):
        sys.exit(f"{len(wrong(tally))} went wrong. `make landings LANDINGS=1 SEED=N` plays one again.")
    print("None went wrong.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
