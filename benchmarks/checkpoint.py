"""Checkpoints as an agent feels them, beside a shadow git index in the same worktree."""

import shutil
import statistics
import subprocess
import time

from tests.support.user import report

from . import agent
from .fixtures import BRANCH, commit_files, path_of, text
from .rig import Row, timed

SHADOW = "shadow index"


def run(rig):
    yield from usual(rig)
    yield from large(rig)


def usual(rig):
    with rig.user() as user:
        commit_files(user, rig.files)
        ours, shadow = _measure(rig, user, rig.files, early=0.05)
        yield Row(f"Checkpoint of 3 files among {rig.files:,}", ours, "ms", shadow, SHADOW, 1 / 10)
        ours, shadow = _measure(rig, user, rig.files)
        yield Row(
            "All that supervision adds to a call that edits 3 of them", ours, "ms", shadow, SHADOW, 1 / 5
        )
        user.client.shut_down()
        user.env["OUTLAST_PORTABLE"] = "1"
        ours, shadow = _measure(rig, user, rig.files, early=0.4, calls=rig.rounds * 2)
        yield Row("That checkpoint on the macOS path", ours, "ms", shadow, SHADOW, 1)
        ours, shadow = _measure(rig, user, rig.files, statistics.mean, reads=7)
        what = "All that supervision adds to a call on that path, when 7 calls in 10 only read"
        yield Row(what, ours, "ms", shadow, SHADOW, 1 / 3)


def large(rig):
    with rig.user() as user:
        many = rig.files * 10
        commit_files(user, many)
        ours, shadow = _measure(rig, user, many, early=0.05)
        yield Row(f"Checkpoint of 3 files among {many:,}", ours, "ms", shadow, SHADOW, 1 / 30)


def _measure(rig, user, count, average=statistics.median, **manner):
    files = sorted(path_of(count * third // 3) for third in range(3))
    calls = {"calls": rig.samples, "files": files, "output": text(0), "into": str(user.folder), **manner}
    agent.install(user, "timing", {"sleep": rig.settle}, calls, report())
    job = user.run("timing", "--base", BRANCH)
    user.ends(job)
    saved = [name for step in user.steps(job) for name in step["files"]]
    assert sorted(saved) == sorted(
        files * sum(not agent.is_read(n, calls.get("reads", 0)) for n in range(calls["calls"]))
    )
    return average(agent.waits(user, job)), _shadow(rig, user, user.worktree(job), files)


def _shadow(rig, user, worktree, files):
    """With git's defaults, which do not sync these objects to the disk."""
    index = user.folder / "shadow-index"
    shutil.copy(user.git("rev-parse", "--git-path", "index", cwd=worktree), index)
    user.identify()

    def git(*words):
        env = user.env | {"GIT_INDEX_FILE": str(index)}
        return subprocess.check_output(["git", *words], cwd=worktree, env=env, text=True).strip()

    def checkpoint():
        git("add", "-A")
        git("update-ref", "refs/shadow", git("commit-tree", "-m", "Step", git("write-tree")))

    taken = []
    for _ in range(rig.rounds * 2 + 1):
        for name in files:
            with (worktree / name).open("a") as file:
                file.write(f"# {time.time_ns()}\n")
        taken.append(timed(checkpoint))
    assert git("diff", "--name-only", "HEAD", "refs/shadow").split() == files
    return statistics.median(taken[1:])
