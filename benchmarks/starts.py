"""The waits that a person feels, as whole commands with the sandbox on. A start is Python importing pydantic."""

import os
import subprocess
import time
from contextlib import contextmanager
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
        _check_out_files(user, rig)
        user.identify()
        user.plain("a", f"echo $OUTLAST_JOB >> {path_of(0)}; touch made-$OUTLAST_JOB")

        def measure(prepare):
            user.ends(job := user.run("a", "--check", "true"))
            user.commit({path_of(1): f"# Moved on after job {job}\n"})
            with prepare(user):
                time.sleep(rig.settle)
                taken = timed(lambda: user.text("land", job))
            assert user.steps(job, kind="check", status="ok")[1:], "it was not checked again"
            assert user.git("show", "--format=", "--name-only").split() == [f"made-{job}", path_of(0)]
            return taken

        warm, cold, one = in_turns(
            min(rig.rounds, 5), lambda: measure(_warm), lambda: measure(_cold), lambda: python(user, IMPORT)
        )
        yield Row("The `land` command, on a moved base, with the check `true`", warm, "ms", one, START, 10)
        yield Row("The same when it has to start the supervisor", cold, "ms", one, START, 10)


def start(rig):
    with rig.user() as user:
        _check_out_files(user, rig)
        born = _install_agents(user, "a")
        folders = (user.folder / f"plain-{number}" for number in count())

        def measure(prepare):
            with prepare(user):
                time.sleep(rig.settle)
                return _until_born(user, born, "run", "Work", "--agent", "a")

        def add_worktree():
            time.sleep(rig.settle)
            return timed(lambda: user.git("worktree", "add", "--quiet", "--detach", next(folders)))

        warm, cold, added, one = in_turns(
            min(rig.rounds, 5),
            lambda: measure(_warm),
            lambda: measure(_cold),
            add_worktree,
            lambda: python(user, IMPORT),
        )
        yield Row("`git worktree add`", added)
        yield Row(
            "The `run` command, until the agent runs, beyond that", max(warm - added, 0), "ms", one, START, 5
        )
        yield Row("The same when it has to start the supervisor", max(cold - added, 0), "ms", one, START, 5)


@contextmanager
def _cold(user):
    """With no job at work, the supervisor has left."""
    user.client.shut_down()
    yield
    user.client.shut_down()


@contextmanager
def _warm(user):
    """Another job is at work, so the supervisor is up."""
    user.client.shut_down()
    user.scripted("other", *SILENT)
    user.step(other := user.run("other"), kind="message")
    yield
    user("cancel", other)
    user.client.shut_down()


def _check_out_files(user, rig):
    commit_files(user, rig.files)
    user.git("reset", "--quiet", "--hard", BRANCH)
    time.sleep(rig.settle)
    user.git("status")  # as a person's prompt would, so that the index is fresh


def _install_agents(user, *names):
    """Returns a file that grows with each agent's first instruction."""
    born = user.folder / "born"
    born.touch()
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
