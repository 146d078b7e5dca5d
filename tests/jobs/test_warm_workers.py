"""A job keeps its worker while it moves, and each new worker is forked from a warm one."""

import os
import signal

import psutil

from ..support.user import gone, until

# The worker is the parent of a job's programs, which only shows with the sandbox off.
NOTE_WORKER = "echo $PPID >> {}/workers"


def workers(user):
    return (user.folder / "workers").read_text().split()


def test_one_worker_runs_the_set_up_the_agent_a_failed_check_and_the_second_round(user):
    note = NOTE_WORKER.format(user.folder)
    user.configure(sandbox={"mode": "off"}, setup=note)
    user.plain("a", f"{note}; echo x >> rounds")
    job = user.run("a", "--check", f"{note}; test $(wc -l < rounds) != 1")
    assert len(user.ends(job)["attempts"]) == 5
    (worker,) = set(workers(user))
    assert gone(int(worker))


def test_a_swap_keeps_the_worker_unless_the_sandbox_has_changed(user):
    note = NOTE_WORKER.format(user.folder)
    user.configure(sandbox={"mode": "off"})
    user.plain("a", f"touch .lock $(git rev-parse --git-dir)/index.lock; {note}; sleep 3600")
    user.plain("b", f"git add .lock && {note}; sleep 3600")
    job = user.run("a")
    until((user.folder / "workers").exists)

    def swap_gets_new_worker():
        count = len(workers(user))
        user("swap", job, "b")
        until(lambda: len(workers(user)) > count)
        return workers(user)[-1] != workers(user)[-2]

    assert not swap_gets_new_worker()
    user.configure(sandbox={"mode": "off", "write": [str(user.folder / "cache")]})
    assert swap_gets_new_worker()


def test_each_job_has_its_own_environment_and_umask_and_nothing_of_the_first(user):
    user.plain("a", f'echo "$FIRST,$SECOND,$(umask)" > seen; {user.gate()}')
    usual = os.umask(0o077)
    try:
        first = user("run", "Work", "--agent", "a", env=user.env | {"FIRST": "1"})["id"]
        os.umask(0o002)
        second = user("run", "Work", "--agent", "a", env=user.env | {"SECOND": "é"})["id"]
    finally:
        os.umask(usual)
    assert user.fork_server().num_threads() == 1
    assert [row["command"] for row in user("ps") if not row["depth"]] == ["outlast worker"] * 2
    user.open_gate()
    user.ends(first)
    user.ends(second)
    assert [user.files(job)["seen"] for job in (first, second)] == ["1,,0077\n", ",é,0002\n"]


def test_a_killed_fork_server_is_replaced_and_the_last_one_ends_with_the_supervisor(user):
    user.plain("a", f"touch up; {user.gate()}")
    user.plain("b", "touch up")
    running = user.run("a")
    killed = user.fork_server()
    os.kill(killed.pid, signal.SIGKILL)
    until(lambda: gone(killed.pid))
    user.ends(user.run("b"))
    assert [attempt["outcome"] for attempt in user.show(running)["attempts"]] == ["running"]
    left = psutil.Process(user.client.supervisor().pid).children(recursive=True)
    user.crash()
    until(lambda: all(gone(process.pid) for process in left))


def test_a_landing_that_is_refused_leaves_no_worker(user):
    user.plain("a", "touch made")
    user.plain("b", user.gate())
    user.ends(job := user.run("a"))
    user.run("b")  # which keeps the supervisor up
    assert "no branch" in user.refused("land", job, "--onto", "missing")
    assert len(user.fork_server().children()) == 1
