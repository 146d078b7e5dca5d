"""Dead means dead: a kill ends the agent's whole tree, and nothing else."""

import os
import signal
import sqlite3
import subprocess
import sys
import time

import psutil
import pytest
from outlast.supervisor.protocol.commands import Kill, Tell
from outlast.supervisor.protocol.types import Process
from outlast.supervisor.system import pids

from ..support.chatter import STALL, chatter, silence
from ..support.user import gone, report, shell, until

# Ignores TERM, forks twice into a session of its own, and writes for ever. It closes no pipe.
DAEMON = """\
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        with open("pid", "w") as file:
            file.write(str(os.getpid()))
        while True:
            with open("log", "a") as file:
                file.write("x")
            time.sleep(0.01)
"""
both_systems = pytest.mark.parametrize("portable", ["", "1"], ids=["native", "portable"])
# Only a subreaper can hold an unseen orphan that has cleared its environment.
CLEARED = "env -i" if sys.platform == "linux" else ""


def start_daemon(user, wrapper):
    (user.folder / "daemon.py").write_text(DAEMON)
    user.scripted("a", shell(f"{wrapper} {sys.executable} {user.folder}/daemon.py; sleep 3600"))
    job = user.run("a")
    pid = user.worktree(job) / "pid"
    return job, int(until(lambda: pid.exists() and pid.read_text()))


def worker_of(user, job):
    return user("ps", job)[0]["pid"]


@both_systems
def test_kill_ends_a_daemon_and_checkpoints_its_last_write(user, portable):
    user.env["OUTLAST_PORTABLE"] = portable
    job, daemon = start_daemon(user, "" if portable else CLEARED)
    until((user.worktree(job) / "log").exists)
    assert daemon in [row["pid"] for row in user("ps", job)]
    user("kill", job)
    assert gone(daemon)
    assert not user.processes()
    assert f"+{user.files(job)['log']}\n" in user.text("diff", job, "--", "log")


def test_without_a_subreaper_a_child_that_was_seen_is_ended_whatever_its_environment(user):
    user.env["OUTLAST_PORTABLE"] = "1"
    child = f'{sys.executable} -c \'import os, time; os.setsid(); open("up", "w"); time.sleep(3600)\''
    user.scripted("a", shell(f"env -i {child} & wait"))
    until((user.worktree(job := user.run("a")) / "up").exists)
    user("kill", job)
    assert not user.processes()


@both_systems
def test_a_dead_workers_tree_is_ended_and_the_job_is_retried(user, portable):
    user.env["OUTLAST_PORTABLE"] = portable
    job, daemon = start_daemon(user, "" if portable else CLEARED)
    user.scripted("a", report())
    os.kill(worker_of(user, job), signal.SIGKILL)
    assert [attempt["failure"] for attempt in user.ends(job)["attempts"]] == ["crash", None]
    assert gone(daemon)


def test_a_worker_ends_its_tree_when_the_supervisor_dies(user):
    job, daemon = start_daemon(user, CLEARED)
    user.crash()
    until(lambda: gone(daemon) and not user.processes())
    assert [step["status"] for step in user("trace", job) if step["kind"] == "tool"] == ["interrupted"]
    assert user("status")["pid"] is None


def test_a_worker_ends_its_tree_when_the_heartbeat_stops(user):
    job, daemon = start_daemon(user, CLEARED)
    supervisor = psutil.Process(user("status")["pid"])
    user.scripted("a", report())
    supervisor.suspend()
    try:
        until(lambda: gone(daemon))
    finally:
        supervisor.resume()
    user.ends(job)


@both_systems
def test_recovery_ends_what_a_supervisor_and_worker_that_died_together_left(user, portable):
    user.env["OUTLAST_PORTABLE"] = portable
    job, daemon = start_daemon(user, "")
    worker = worker_of(user, job)
    os.kill(worker, signal.SIGSTOP)
    user.crash()
    os.kill(worker, signal.SIGKILL)
    assert not gone(daemon)
    assert user("tell", job, "Hello")["status"] == "interrupted"
    assert gone(daemon)
    assert "pid" in user.steps(job, kind="tool")[0]["files"]


def test_a_frozen_worker_does_not_stop_a_kill(user):
    job, daemon = start_daemon(user, CLEARED)
    os.kill(worker_of(user, job), signal.SIGSTOP)
    assert user("kill", job)["status"] == "paused"
    assert gone(daemon)


def test_a_bystander_with_the_same_program_or_a_recorded_pid_is_untouched(user):
    user.plain("a", "sleep 3600")
    job, other = user.run("a"), user.run("a")
    until(lambda: len(user("ps", other)) > 1)
    with subprocess.Popen(["sh", "-c", "exec sleep 3600"], start_new_session=True) as bystander:
        try:
            user("kill", job)
            assert user.show(other)["status"] == "executing"
            assert len(user("ps", other)) > 1
            user("shutdown")
            started = pids.identify(bystander.pid).started
            for folder in (user.home.state / "jobs").iterdir():
                (folder / f"worker-{bystander.pid}-{started - 5}").touch()
            user.home.identity.write_text(f"[{bystander.pid}, {started - 5}]")
            assert user("shutdown")["stopped"] is None
            user("resume", job)
            assert bystander.poll() is None
            assert not pids.alive(Process(bystander.pid, started - 5))
        finally:
            bystander.kill()


def test_a_background_child_that_keeps_the_pipe_open_does_not_keep_the_attempt(user):
    user.plain("a", "sleep 3600 & touch a")
    user.ends(user.run("a", "--check", "sleep 3600 & true"))
    assert not user.processes()


@pytest.mark.parametrize(
    "command",
    [
        "git -c user.name=a -c user.email=a@a commit --allow-empty",
        "$EDITOR README",
        "printf 'protocol=https\\nhost=example.invalid\\n' | git credential fill",
        "read answer < /dev/tty",
        "read answer",
        "git -p log && false",
    ],
)
def test_a_command_that_wants_a_person_fails_at_once(user, command):
    user.env |= dict.fromkeys(["EDITOR", "GIT_EDITOR", "PAGER", "GIT_PAGER", "GIT_ASKPASS"], "sleep 3600;")
    user.scripted("a", shell(command), report())
    job = user.run("a", "--check", command)
    assert user.step(job, kind="check", status="failed")
    assert user.steps(job, kind="tool")[0]["status"] == "failed"


def test_an_inherited_location_does_not_lead_out_of_the_worktree(user):
    env = user.env | {
        "PWD": str(user.repo),
        "GIT_DIR": str(user.repo / ".git"),
        "GIT_WORK_TREE": str(user.repo),
    }
    (user.repo / "asyncio.py").write_text("raise SystemExit('shadowed')")
    script = "import os; os.system('git rev-parse --show-toplevel > top'); open('pwd', 'w').write(os.environ['PWD'])"
    user.agent("a", adapter="command", command=[sys.executable, "-c", script])
    shown = user("run", "Work", "--agent", "a", "--wait", env=env | {"PYTHONPATH": str(user.repo)})
    assert user.files(shown["id"]) == {"top": shown["worktree"] + "\n", "pwd": shown["worktree"]}


def test_a_machine_that_sleeps_spends_no_limit(user):
    """Every process is frozen for longer than the limit, which is how a sleep looks from inside."""
    user.configure(limits={"retries": 0, "stall": STALL})
    user.plain("a", f"{chatter(user)} touch up; {user.gate()}")
    job = user.run("a")
    until((user.worktree(job) / "up").exists)
    supervisor = psutil.Process(user.client.supervisor().pid)
    sleepers = [supervisor, psutil.Process(worker_of(user, job))]
    with silence(user):
        for process in sleepers:
            process.suspend()
        time.sleep(2 * STALL)
        for process in sleepers:
            process.resume()
    user.client.send(Tell(job=job, text="Good morning"))
    user.client.send(Kill(job=job))
    assert [attempt["outcome"] for attempt in user.show(job)["attempts"]] == ["stopped"]


def test_a_locked_database_holds_the_agent_and_loses_nothing(user):
    user.scripted("a", shell(f"{user.gate()}; touch first"), shell("touch second"), report())
    job = user.run("a")
    user.step(job, status="running")
    with sqlite3.connect(user.home.database) as lock:
        lock.execute("BEGIN IMMEDIATE")
        user.open_gate()
        until(lambda: "database is locked" in user.home.log.read_text())
        until((user.worktree(job) / "first").exists)
        time.sleep(2)  # time for an agent that is not held to show it
        assert user.files(job).keys() == {"first"}
        assert user("show", job)["status"] == "executing"
    assert len(user.ends(job)["attempts"]) == 1
    assert [step["files"] for step in user.steps(job, kind="tool")] == [["first"], ["second"]]


def test_a_locked_database_spends_no_limit(user):
    user.configure(limits={"stall": STALL})
    user.plain("a", f"{chatter(user)} touch up; {user.gate()}; outlast note done Held")
    job = user.run("a")
    user.step(job, files=["up"])
    with sqlite3.connect(user.home.database) as lock:
        lock.execute("BEGIN IMMEDIATE")
        user.open_gate()
        until(lambda: "database is locked" in user.home.log.read_text())
        with silence(user):
            time.sleep(2 * STALL)
    assert len(user.ends(job)["attempts"]) == 1
