"""The waits that a person feels, as whole commands with the sandbox on. A start is Python importing pydantic."""

import os
import subprocess
import time
from itertools import count

from tests.support.user import PROGRAM, until

from .fixtures import BRANCH, SILENT, commit_files, path_of
from .rig import Row, in_turns, python, timed

IMPORT = "from pydantic import BaseModel"
START = f"`{IMPORT}`"


def run(rig):
    yield from swap(rig)
    yield from land(rig)
    yield from start(rig)


def swap(rig):
    with rig.user() as user:
        commit_files(user, rig.files)
        born = _install_agents(user, "a", "b")
        job = user.run("a", "--base", BRANCH)
        user.step(job, kind="message")
        time.sleep(rig.settle)
        turns = count(1)

        def measure():
            turn = next(turns)
            taken = _until_born(user, born, "swap", job, "ab"[turn % 2])
            until(lambda: len(user.steps(job, kind="message")) > turn)
            return taken

        ours, one = in_turns(rig.rounds, measure, lambda: python(user, IMPORT))
        yield Row("The `swap` command, until the new agent runs", ours, "ms", one, START, 3)


def land(rig):
    with rig.user() as user:
        commit_files(user, rig.files)
        user.identify()
        user.git("reset", "--hard", "--quiet", BRANCH)
        user.plain("a", f"echo $OUTLAST_JOB >> {path_of(0)}; touch made-$OUTLAST_JOB")

        def measure():
            user.ends(job := user.run("a", "--check", "true"))
            user.commit({path_of(1): f"# Moved on after job {job}\n"})
            time.sleep(rig.settle)
            user.client.shut_down()  # as it does by itself, while a person reviews
            taken = timed(lambda: user.text("land", job))
            assert [step for step in user.steps(job, kind="check", status="ok")][1:], (
                "it was not checked again"
            )
            assert user.git("show", "--format=", "--name-only").split() == [f"made-{job}", path_of(0)]
            return taken

        ours, one = in_turns(rig.rounds, measure, lambda: python(user, IMPORT))
        yield Row("The `land` command, on a moved base, with the check `true`", ours, "ms", one, START, 10)


def start(rig):
    with rig.user() as user:
        commit_files(user, rig.files)
        user.git("checkout", "--quiet", BRANCH)
        born = _install_agents(user, "a")
        time.sleep(rig.settle)
        user.git("status")  # as a person's prompt would, so that the index is fresh
        folders = (user.folder / f"plain-{number}" for number in count())

        def measure():
            taken = _until_born(user, born, "run", "Work", "--agent", "a")
            user.client.shut_down()
            return taken

        def add_worktree():
            return timed(lambda: user.git("worktree", "add", "--quiet", "--detach", next(folders)))

        ours, added, one = in_turns(rig.rounds, measure, add_worktree, lambda: python(user, IMPORT))
        what = "The `run` command, with no supervisor yet, until the agent runs"
        yield Row(what, ours, "ms", added, "`git worktree add`")
        yield Row("What that takes beyond `git worktree add`", max(ours - added, 0), "ms", one, START, 5)


def _install_agents(user, *names):
    """Returns a file that grows with each agent's first instruction."""
    born = user.folder / "born"
    born.touch()
    user.configure(sandbox={"write": [str(born)]})
    for name in names:
        user.scripted(name, *SILENT)
        script = f'echo >> "{born}"; exec "$0" -m outlast.adapters.scripted "{user.folder / name}.json"'
        user.agent(name, adapter="acp", command=["sh", "-c", script, "python"])
    return born


def _until_born(user, born, *words):
    size, began = os.stat(born).st_size, time.perf_counter()
    command = [PROGRAM, *map(str, words)]
    with subprocess.Popen(command, cwd=user.repo, env=user.env, stdout=subprocess.DEVNULL) as running:
        while os.stat(born).st_size == size:
            assert not running.poll() and time.perf_counter() < began + 120
            time.sleep(0.003)
        return (time.perf_counter() - began) * 1000
