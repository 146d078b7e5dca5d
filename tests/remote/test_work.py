"""What travels to a remote worker and back, and what does not."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from ..crash.killer import Killer
from ..support import agents
from ..support import model as m
from ..support.user import report, shell, until
from .devbox import Devbox


def test_a_whole_job_there_with_set_up_checks_a_landing_and_a_teardown(user, devbox):
    user.identify()
    user.commit({".gitignore": ".env\n", "big.bin": os.urandom(400_000).hex()})
    (user.repo / ".env").write_text("KEY=1\n")
    (user.repo / ".git/info/exclude").write_text("built\n")
    user.env["MINE"] = "only here"
    log = f">> {user.folder}/log"
    user.configure(
        copy=[".env"],
        setup=f"touch built; echo set-up ${{WHERE:-here}} {log}",
        teardown=f"echo teardown ${{WHERE:-here}} {log}",
    )
    user.plain(
        "a",
        'echo "$WHERE,$MINE,$(cat .env 2> /dev/null),$(git rev-list --count HEAD)" > seen; outlast note done It',
    )
    job = user.run("a", "--on", "devbox", "--check", f"test -e built && echo check ${{WHERE:-here}} {log}")
    shown = user.ends(job)
    assert (shown["checks"], shown["notes"][0]["text"]) == ("passed", "It")
    assert user.files(job)["seen"] == "devbox,,,2\n"
    assert user.git("rev-parse", "HEAD", cwd=user.worktree(job)) == shown["head"] != shown["base"]
    assert user.git("status", "--porcelain", cwd=user.worktree(job)) == ""
    assert len(devbox.worktrees()) == 1

    user("land", job)
    assert user.git("show", "--format=", "--name-only") == "seen"
    assert (user.folder / "log").read_text().splitlines() == [
        *["set-up devbox", "check devbox", "set-up here", "teardown here", "teardown devbox"]
    ]
    assert devbox.worktrees() == []
    user("rm", job)
    assert not list(devbox.state.glob("remote/*/jobs/*"))


def test_hand_edits_rewinds_and_forks_reach_it(user, devbox):
    user.scripted(
        "a", shell("echo 1 > one.txt"), shell("echo 2 > two.txt; rm README"), shell(user.gate()), report()
    )
    user.plain("list", "ls > /dev/stderr; echo $WHERE $(ls) > seen")
    job = user.run("a", "--on", "devbox")
    user.step(job, title=user.gate())
    assert "is behind" in user.attempt("path", job).stderr
    (user.worktree(job) / "stray.txt").write_text("typed while it was away\n")
    user("kill", job)
    assert not [each for each in devbox.processes() if "sshd" not in each.info["name"]]
    assert user.files(job) == {"one.txt": "1\n", "two.txt": "2\n"}
    assert len(list(user.home.state.glob("jobs/*/aside/*/stray.txt"))) == 1

    (user.worktree(job) / "mine.txt").write_text("typed while it was paused\n")
    user("swap", job, "list")
    user.ends(job)
    assert user.files(job)["seen"] == "devbox mine.txt one.txt two.txt\n"

    at = user.step(job, title="echo 1 > one.txt")["step"]
    (fork,) = user("fork", job, "--at", at, "--agent", "list")
    user("swap", job, "list", "--at", at)
    for each in (job, fork["id"]):
        user.ends(each)
        assert user.files(each) == {"one.txt": "1\n", "seen": "devbox README one.txt\n"}


def test_a_job_does_not_read_as_stopped_until_its_branch_here_has_its_commits(user, devbox):
    killer = Killer(user)
    commit = "git -c user.name=a -c user.email=a@example.invalid commit --allow-empty -m There"
    user.scripted("a", shell(commit), shell(user.gate()))
    job = user.run("a", "--on", "devbox")
    user.step(job, title=user.gate())

    killer.arm("worker.scanned")  # only a worker here can be caught
    with ThreadPoolExecutor() as pool:
        pool.submit(user.attempt, "kill", job)
        until(killer.frozen)
        status_while_it_returns = user.show(job)["status"]
        killer.kill("worker", "worker.scanned")
    assert status_while_it_returns == "queued"
    assert user.git("log", "-1", "--format=%s", user.ends(job, "paused")["branch"]) == "There"


def test_a_launcher_that_gives_a_fresh_machine_each_time_and_a_shallow_clone(user):
    """As `docker run --rm -i` does."""
    user.commit({".gitignore": "built\n"})
    (user.repo / ".git/shallow").write_text(user.git("rev-parse", "HEAD") + "\n")
    fresh = f'export OUTLAST_HOME=$(mktemp -d -p {user.folder}); outlast worker; rm -rf "$OUTLAST_HOME"'
    user.configure(workers={"box": {"command": ["sh", "-c", fresh]}}, setup="touch built")
    user.plain("a", "test -e built && git log --format=%s > log.txt")
    job = user.run("a", "--on", "box", "--check", "test -e built -a -e log.txt")
    assert [each["stage"] for each in user.ends(job)["attempts"]] == ["set-up", "implement", "verify"]
    user("swap", job, "a")
    assert [each["stage"] for each in user.ends(job)["attempts"][3:]] == ["set-up", "implement", "verify"]
    assert user.files(job) == {"log.txt": "Do the work\nAdd files\n"}


def test_claude_code_works_there_with_its_own_key_and_codex_finishes_here(user, model):
    login = {name: user.env.pop(name) for name in agents.claude(model, "", subscription=True)[1]}
    model.play("claude", m.shell("echo $WHERE > first"), m.shell(f"touch {user.folder}/began; {user.gate()}"))
    model.play(
        "codex",
        m.shell("cat first > second"),
        m.mcp("report", verdict="pass", summary="Copied."),
        m.say("Done."),
    )
    with closing(Devbox(user, **login)) as devbox:
        job = user.run("claude", "--on", "devbox")
        until((user.folder / "began").exists)
        assert "is on devbox" in user.typing("", "takeover", job)[1]
        user("swap", job, "codex", "--on", "local")
        assert not [each for each in devbox.processes() if "sshd" not in each.info["name"]]
        user.ends(job)
    assert (user.files(job)["first"], user.files(job)["second"]) == ("devbox\n", "devbox\n")


def test_the_rules_of_the_agent_here_still_deny_and_ask_there(user, model):
    login = {name: user.env.pop(name) for name in agents.claude(model, "", subscription=True)[1]}
    settings = user.folder / "home/.claude/settings.json"
    settings.parent.mkdir()
    settings.write_text('{"permissions": {"deny": ["Bash(touch denied)"], "ask": ["Bash(touch asked)"]}}')
    touches = [m.shell(f"touch {word}") for word in ("denied", "asked", "fine")]
    model.play("claude", *touches, m.mcp("report", verdict="pass", summary="Done."))
    with closing(Devbox(user, **login)):
        job = user.run("claude", "--on", "devbox")
        request = user.request(job)
        user.text("reject", request["id"])
        user.ends(job)
    assert (request["text"], user.files(job).keys() & {"denied", "asked", "fine"}) == (
        "touch asked",
        {"fine"},
    )
    assert "Bash(touch denied) (in claude's own settings)" in model.heard("claude")
