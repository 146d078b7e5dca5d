"""A link that drops, goes silent or never comes up."""

import os
import signal

import pytest

from ..support.user import gone, note, report, shell, until

SILENCE = 25  # seconds; a shorter one lets a stall on a busy machine pass for a lost link


def stuck(user):
    """A call that changes a file, and leaves a process in a session of its own."""
    return f"echo half > half.txt; setsid sleep 600 & echo $! > {user.folder}/pid; {user.gate()}"


def sleeper(user):
    path = user.folder / "pid"
    return int(until(lambda: path.exists() and path.read_text().strip(), "the call to begin"))


@pytest.mark.parametrize("fault", ["cut", "mute"])
def test_a_job_moves_loses_its_link_in_a_call_and_finishes_here(user, devbox, fault):
    devbox.configure(silence=SILENCE)
    user.identify()
    commit = "git add -A && git -c user.name=a -c user.email=a@example.invalid commit -qm there"
    script = user.folder / "announce.sh"
    script.write_text(f"echo >> {user.folder}/said; {stuck(user)}")
    user.configure(rules={"allow": [f"sh {script}"]})
    effect = {"tool": "effect", "args": {"key": "announce", "command": f"sh {script}"}}
    user.scripted("first", shell("echo 1 > one.txt"), shell(user.gate("never")))
    user.scripted(
        "second",
        shell(f"cat one.txt > two.txt; echo $WHERE >> two.txt; {commit}"),
        note("decision", "Count on."),
        shell("echo 3 > three.txt; git add three.txt"),
        effect,
    )
    job = user.run("first")
    user.step(job, title=user.gate("never"))
    assert user("swap", job, "second", "--on", "devbox")["on"] == "devbox"
    pid = sleeper(user)
    recorded = [step for step in user.steps(job) if step["status"] != "running"]

    getattr(devbox.wire, fault)()
    until(lambda: user.show(job)["attempts"][-1]["failure"] == "link", "the supervisor to give the worker up")
    assert gone(pid)
    assert not [each for each in devbox.processes() if "sshd" not in each.info["name"]]
    assert [each["state"] for each in user.show(job)["effects"]] == ["unknown"]
    (waited,) = [step["step"] for step in user.steps(job) if step["title"].startswith("no link")]
    assert f"waiting {SILENCE + 5} s" in user.steps(job, step=waited)[0]["title"]
    assert user.client.show(job, waited).status == "waiting"
    assert user.steps(job, kind="effect")[0]["status"] == "interrupted"

    user.scripted(
        "second",
        shell("git log -1 --format=%s > log.txt; git diff --cached --name-only >> log.txt"),
        report(),
    )
    user("resume", job, "--on", "local")
    assert user.ends(job)["on"] == "local"
    assert user.steps(job)[: len(recorded)] == recorded
    assert user.files(job) == {
        "one.txt": "1\n",
        "two.txt": "1\ndevbox\n",
        "three.txt": "3\n",
        "log.txt": "there\nthree.txt\n",
    }
    assert all(told in user.prompts("second")[-1] for told in ["Count on.", "may or may not have happened"])
    assert (user.folder / "said").read_text() == "\n"

    assert "is left, under remote/" in user.attempt("land", job).stderr
    assert (user.repo / "two.txt").read_text() == "1\ndevbox\n"
    assert "`outlast gc` tries again" in user.attempt("gc").stderr and devbox.worktrees()
    devbox.wire.up = True
    user("gc")
    assert devbox.worktrees() == []


def test_it_goes_on_there_from_its_last_step_when_the_link_is_back(user, devbox):
    devbox.configure(silence=SILENCE)
    user.scripted("a", shell("echo 1 > one.txt"), shell(stuck(user)))
    job = user.run("a", "--on", "devbox")
    sleeper(user)
    user.scripted("a", shell("ls > seen.txt"), report())
    devbox.wire.cut()
    until(lambda: [step for step in user.steps(job) if "gave no worker" in step["title"]], "a try in vain")
    devbox.wire.up = True
    until(lambda: user.show(job)["status"] == "completed", "it to reconnect")
    assert user.files(job) == {"one.txt": "1\n", "seen.txt": "README\none.txt\nseen.txt\n"}
    assert [path.read_text() for path in devbox.state.glob("remote/*/jobs/*/aside/*/half.txt")] == ["half\n"]


@pytest.mark.parametrize("victim", ["supervisor", "worker"])
def test_nothing_outlives_a_kill_9_at_either_end(user, devbox, victim):
    devbox.configure(silence=SILENCE if victim == "supervisor" else 60)
    user.scripted("a", shell("echo 1 > one.txt"), shell(stuck(user)))
    job = user.run("a", "--on", "devbox")
    pid = sleeper(user)
    user.scripted("a", report())
    if victim == "supervisor":
        user.crash()
        user("resume", "--all")
    else:
        (trace,) = devbox.state.glob("remote/*/jobs/*/worker-*")
        os.kill(int(trace.name.split("-")[1]), signal.SIGKILL)
    until(lambda: user.show(job)["status"] == "completed", "it to go on")
    assert gone(pid)
    assert user.files(job) == {"one.txt": "1\n"}
    assert user.show(job)["attempts"][0]["failure"] == {"supervisor": None, "worker": "crash"}[victim]


def test_a_worker_that_cannot_be_had_blocks_the_job_and_says_why(user, devbox):
    user.plain("a", "echo $WHERE > where.txt")
    assert "Choose from local, devbox" in user.refused("run", "Work", "--agent", "a", "--on", "devbix")
    devbox.configure("outlost", "worker")
    job = user.run("a", "--on", "DevBox")
    assert "outlost: command not found" in user.ends(job, "blocked")["reason"]
    devbox.configure("echo outlast worker 0.0.1")
    assert "devbox has Outlast 0.0.1" in user("resume", job)["reason"]
    user.configure(workers={"devbox": {"command": ["no-such-launcher"]}})
    assert "Cannot start `no-such-launcher` for devbox" in user("resume", job)["reason"]
    devbox.configure("echo Welcome to devbox; outlast worker")
    user("resume", job)
    user.ends(job)
    assert user.files(job) == {"where.txt": "devbox\n"}


@pytest.mark.parametrize("stop", [["kill", 1], ["shutdown"]])
def test_run_does_not_wait_for_a_launcher_and_a_stop_gives_it_time_to_clean_up(user, stop):
    user.plain("a", "touch done")
    clean_up = f"sleep 2; touch {user.folder}/cleaned; exit"  # longer than an agent gets
    launcher = f"trap '{clean_up}' TERM; touch {user.folder}/began; sleep 600 & wait"
    user.configure(workers={"slow": {"command": ["sh", "-c", launcher]}})
    assert user("run", "Work", "--agent", "a", "--on", "slow")["status"] == "queued"
    until((user.folder / "began").exists)
    user(*stop)
    assert (user.folder / "cleaned").exists()
    user("resume", 1, "--on", "local")
    user.ends(1)


def test_what_no_checkpoint_holds_outlives_its_machine(user, devbox):
    user.commit({".gitignore": "notes.txt\nbuild/\nnode_modules/\n"})
    user.configure(setup="mkdir build; touch build/set-up")
    early = "mkdir node_modules; touch node_modules/pad; echo Early > build/results.csv"
    stash = "touch draft; git -c user.name=a -c user.email=a@example.invalid stash -u"
    user.plain("a", f"{early}; {user.gate()}; echo Late > notes.txt; {stash}; touch work")
    job = user.run("a", "--on", "devbox")
    (copy,) = until(lambda: list(user.home.state.glob("jobs/*/aside/from-devbox/worktree/build/*")))
    assert (copy.name, copy.read_text()) == ("results.csv", "Early\n")
    user.open_gate()
    user.ends(job)
    worktree = copy.parents[1]
    assert sorted(path.name for path in worktree.iterdir()) == ["build", "notes.txt"]
    user.git("fetch", *worktree.parent.glob("refs-*"), "stash-0")
    assert user.git("ls-tree", "--name-only", "FETCH_HEAD^3") == "draft"
    assert str(worktree.parent) in user.text("trace", job, "--json")
