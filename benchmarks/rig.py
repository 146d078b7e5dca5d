"""What all benchmarks share: the sizes, a person with a sealed environment, the clock and a row of results."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support import sealed
from tests.support.user import User


@dataclass(frozen=True)
class Rig:
    folder: Path  # on a real disk: in a RAM disk, a sync is free
    files: int = 10_000
    jobs: int = 1_000
    steps: int = 1_000  # of a usual job
    long: int = 100_000  # steps of the long job
    agents: int = 50
    seconds: float = 300
    output: int = 50_000_000  # bytes
    rounds: int = 9  # of anything that starts a program
    samples: int = 100  # of anything that does not
    settle: float = 2.5  # seconds; neither we nor git trust the times of a file that was just checked out
    peers: bool = True

    @staticmethod
    def tiny(folder):
        """Too small for figures. It shows that the benchmarks run, and that their checks hold."""
        sizes = {"files": 20, "jobs": 3, "steps": 120, "long": 240, "agents": 2, "output": 50_000}
        return Rig(folder, **sizes, seconds=2, rounds=1, samples=3, settle=0, peers=False)

    @contextmanager
    def scratch(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            yield Path(folder)

    @contextmanager
    def user(self):
        """On leaving, `verify` must pass and no process may be left."""
        with self.scratch() as folder:
            user = new_user(folder)
            try:
                yield user
            finally:
                user.leave()


def new_user(folder):
    (folder / "programs").mkdir(parents=True)
    user = User(folder, sealed.environment(folder / "home", sealed.link_programs(folder / "programs")))
    user.configure(sandbox={"write": [str(folder)]})  # for the agents' logs and timings
    return user


@dataclass(frozen=True)
class Row:
    what: str
    ours: float
    unit: str = "ms"
    baseline: float | None = None
    against: str = ""
    most: float | None = None  # the target: of ours / baseline, or else of ours

    @property
    def figure(self):
        return self.ours / self.baseline if self.baseline else self.ours

    def __str__(self):
        say = _ratio if self.baseline else self._amount
        baseline = f"{self._amount(self.baseline)} ({self.against})" if self.baseline else ""
        verdict = "" if self.most is None else "met" if self.figure <= self.most else "**missed**"
        target = "" if self.most is None else f"{say(self.most)}: {verdict}"
        ratio = _ratio(self.figure) if self.baseline else ""
        return f"| {self.what} | {self._amount(self.ours)} | {baseline} | {ratio} | {target} |"

    def _amount(self, value):
        return f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"


def _ratio(ratio):
    return f"{ratio:.3g}x" if ratio >= 0.5 else f"1/{1 / ratio:.3g}"


def timed(work):
    """Milliseconds."""
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def in_turns(rounds, *measures):
    """The median of each. They alternate, so that all meet the same machine, after a round to warm up."""
    taken = [[measure() for measure in measures] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*taken[1:], strict=True)]


def percentile(values, rank):
    return sorted(values)[len(values) * rank // 100]


def python(user, code):
    return timed(lambda: subprocess.run([sys.executable, "-c", code], env=user.env, check=True))
