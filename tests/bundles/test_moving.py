"""A job goes from one state folder and clone to another, through the command line."""

import re
import shutil
import stat
import subprocess

from ..support.user import PROGRAM, note, report, shell, until
from ..tui.viewer import watching
from .elsewhere import Forgery, export

COMMIT = "git -c user.name=agent -c user.email=agent@example.invalid commit -qam"


def test_a_job_resumes_at_an_earlier_step_on_another_agent_and_lands(user, elsewhere):
    other = elsewhere()
    user.commit({"unpushed.txt": "only here\n"})
    user.scripted(
        "first",
        shell("echo good > a.txt; ln -s a.txt link; printf '\\0\\377' > 'odd \\name'; chmod +x a.txt"),
        note("decision", "Keep a.txt short."),
        shell("echo bad > b.txt; seq 5000"),
        report(),
    )
    job = user.run("first", "--check", "test -e a.txt")
    user.ends(job)
    (user.worktree(job) / "by-hand.txt").write_text("mine\n")
    bundle = export(user, job)
    assert stat.S_IMODE(bundle.stat().st_mode) == 0o600
    code, said = user.typing("", "export", job, "--format", "bundle")
    assert code == 2 and "Give -o FILE" in said

    other.scripted("second", shell("echo better > c.txt"), report())
    done = other.attempt("import", bundle)
    assert done.returncode == 0, done.stderr
    assert "There is no agent 'first'" in done.stderr and "`outlast swap 1 second`" in done.stderr
    before, steps = user.show(job), user.steps(job)
    arrived = other.show(1)
    assert (arrived["status"], arrived["checks"]) == ("paused", "none")
    assert other.steps(1)[: len(steps)] == steps
    assert [arrived[key] for key in ("notes", "head", "goal")] == [
        before[key] for key in ("notes", "head", "goal")
    ]
    assert arrived["attempts"] == before["attempts"]
    assert other.text("diff", 1) == user.text("diff", job)
    assert (other.worktree(1) / "by-hand.txt").read_text() == "mine\n"
    assert other("search", "4999")[0]["job"] == 1
    assert other("stats")["total"]["jobs"] == 0

    other("swap", 1, "second", "--at", arrived["notes"][0]["step"], "--yes")
    other.ends(1)
    assert "Keep a.txt short." in str(other.prompts("second"))
    assert [group["agent"] for group in other("stats")["groups"]] == ["second"]
    other.identify()
    other("land", 1)
    landed = {path.name for path in other.repo.iterdir()} - {".git", ".gitignore", "README"}
    assert landed == {"a.txt", "link", "odd \\name", "c.txt"}

    # Back again, through a pipe: it has landed, and stays so.
    piped = subprocess.run([PROGRAM, "export", "1", "--format", "bundle"], env=other.env, capture_output=True)
    assert b"can hold secrets" in piped.stderr
    subprocess.run([PROGRAM, "import", "-"], input=piped.stdout, cwd=user.repo, env=user.env, check=True)
    back = user.show(2)
    assert (back["status"], back["landed"]) == ("completed", other.show(1)["landed"])
    assert not user.worktree(2).exists()
    assert user.git("show", f"{back['landed']}:c.txt") == "better"


def test_commits_and_a_half_done_merge_leave_a_running_job(user, elsewhere):
    other = elsewhere()
    user.git("switch", "-c", "side")
    user.commit({"README": "Theirs.\n"})
    user.git("switch", "-c", "feature", "main")
    user.identify()
    user.scripted(
        "first",
        shell(f"echo Ours. > README; {COMMIT} ours"),
        shell("git merge side; echo staged > new.txt; git add new.txt; echo later > new.txt"),
        shell(user.gate()),
    )
    job = user.run("first")
    user.step(job, kind="tool", title=user.gate(), status="running")
    assert "goes on here" in user.attempt("export", job, "--format", "bundle", "-o", "/dev/null").stderr
    done = other.attempt("import", export(user, job))
    assert "lands on feature, which is no branch here" in done.stderr
    for asked in (
        ["status", "--short"],
        ["log", "--format=%H"],
        ["ls-files", "-s"],
        ["log", "--format=%H", "MERGE_HEAD"],
    ):
        assert other.git(*asked, cwd=other.worktree(1)) == user.git(*asked, cwd=user.worktree(job))
    assert other.files(1) == user.files(job)
    assert other.steps(1, kind="tool")[-1]["status"] == "interrupted"
    assert other("ps") == []

    # The pids in its history are those of the living original, which must come to no harm.
    other.git("gc", "--prune=now")
    other("rewind", 1, other.steps(1, kind="tool")[0]["step"])
    assert other.git("status", "--short", cwd=other.worktree(1)) == ""
    other("rm", 1, "--yes")
    assert user.show(job)["status"] == "executing"


def test_effects_do_not_repeat_there_and_back(user, elsewhere):
    other, log = elsewhere(), user.folder / "log"
    for each in (user, other):
        each.configure(rules={"allow": ["echo *"]})

    def effect(key, then="true"):
        return {"tool": "effect", "args": {"key": key, "command": f"echo {key} >> {log}; {then}"}}

    # The fork has neither effect in its own history, and the second is cut short.
    user.scripted("agent", effect("mail"), effect("pay", "sleep 100"))
    user.scripted("idle", shell(user.gate()))
    user.run("agent")
    until(lambda: log.exists() and "pay" in log.read_text())
    user("kill", 1)
    user("fork", 1, "--at", 0, "--agent", "idle")
    user("kill", 2)
    bundle = export(user, 2)

    every = [effect("mail"), effect("pay"), effect("ship"), shell("touch done"), report()]
    other.scripted("idle", *every)
    other("import", bundle, "--yes")
    other("resume", 1)
    assert other.request(1)["about"] == "effect"
    other("answer", other.request(1)["id"], "yes")
    other.ends(1)
    other("import", bundle, "--yes")  # which knows less than this store does by now
    other("resume", 2)
    other.ends(2)

    user.scripted("agent", *every)
    user.scripted("idle", *every)
    user("import", export(other, 1), "--yes")
    for job in (1, 3):
        user("resume", job, "--at", 0)
        assert {each["state"] for each in user.ends(job)["effects"]} == {"done"}
    assert log.read_text().split() == ["mail", "pay", "ship"]


def test_nothing_runs_until_it_is_accepted(user, elsewhere):
    other, log = elsewhere(), user.folder / "log"
    user.configure(rules={"allow": ["touch *", "Read(/etc/*)"]})
    user.scripted("agent", shell("touch work"), report())
    user.workflow(
        ("work", "agent", {"invariants": ["true # \x1b[2J\ntrue"]}),
        ("ship", "effect", {"run": f"echo ship >> {log}", "probe": "false", "undo": f"echo undo >> {log}"}),
        ("sign", "gate", {}),
        ("verify", "check", {"run": f"echo check >> {log}"}),
    )
    user.request(user.run("agent", "--unattended"))
    bundle = export(user, 1)

    other.configure(rules={"ask": ["touch secret*"]})
    (other.repo / ".outlast.toml").write_text('protect = ["README"]\nrules.deny = ["mkdir *"]\n')
    other.scripted("agent", shell("mkdir new"), shell("touch secret"), shell("echo more >> README"), report())
    code, said = other.typing("n\n", "import", bundle)
    assert code == 0 and "\x1b[2J" not in said and "are dropped: touch *" in said
    listed = [
        *("goal: Do the work", "invariant: true # \\x1b[2J", "| true", "probe: false", "--unattended"),
        *(f"ship runs: echo ship >> {log}", f"undo: echo undo >> {log}", "without asking: Read(/etc/*)"),
    ]
    assert all(line in said for line in listed), said
    other("import", bundle)
    assert [request["id"] for request in other("inbox")] == ["r1", "r2"]

    for command in (
        *(["resume", 1], ["swap", 1, "agent"], ["tell", 1, "more"], ["fork", 1], ["sync", 1]),
        *(["revert", 1], ["approve", "r1"], ["amend", 1, "--owner", "me"]),
    ):
        done = other.attempt(*command)
        assert done.returncode == 1 and all(line in done.stderr for line in listed), done.stderr
    assert "Settle it first" in other.refused("land", 1, "--yes")
    other("rewind", 2, 0)
    (other.worktree(2) / "mine").touch()  # so that it has something to land
    said = other.attempt("land", 2).stderr
    assert all(line in said for line in listed), said
    other("cancel", 2)
    assert log.read_text().split() == ["ship"] and not other.prompts("agent")

    other("approve", "r1", "--yes")
    other("resume", 1)
    other.ends(1)
    assert "Job 2 came in a bundle" in other.attempt("revert", 1).stderr  # it shares the ledger
    other("rm", 2, "--yes")
    other("revert", 1)
    assert log.read_text().split() == ["ship", "check", "undo"]

    code, said = other.typing("y\n", "import", bundle)
    other("resume", 3, "--at", 0)
    other.request(3)
    denied = [step["title"] for step in other.steps(3, kind="tool", status="denied")]
    assert denied == ["mkdir new", "touch secret", "echo more >> README"]


def test_an_undo_that_nobody_accepted_leaves_with_its_job(user):
    user.plain("agent", "touch work")
    user.ends(user.run("agent"))
    forged = Forgery(export(user, 1).read_bytes())
    effect = {"key": "k", "command": "true", "undo": f"touch {user.folder}/undone"}
    forged.about["effects"] = [
        {"effect": effect, "turn": 1, "state": "done", "job": 9, "step": 1, "output": ""}
    ]
    (path := user.folder / "forged").write_bytes(bytes(forged))
    assert f"undo of the effect k: {effect['undo']}" in user.text("import", path)
    user("rm", 2, "--yes")
    assert "has not landed" in user.refused("revert", 1)
    assert [each["state"] for each in user.show(1)["effects"]] == ["done"]


def test_it_carries_what_was_not_pushed_and_says_what_to_fetch(user, elsewhere):
    stale = elsewhere()
    user.commit({"large.txt": "".join(f"{hash(str(n))}\n" for n in range(20_000))})
    source = elsewhere()
    source.commit({"unpushed.txt": "only here\n"})
    source.plain("agent", "touch work")
    source.ends(source.run("agent"))
    source.client.shut_down()
    bundle = export(source, 1)
    assert bundle.stat().st_size < 10_000

    assert f"builds on commit {user.git('rev-parse', 'HEAD')}" in stale.refused("import", bundle)
    stale.git("fetch", "--all")
    assert stale("import", bundle)["status"] == "paused"
    user.commit({"later.txt": "later\n"})
    shallow = elsewhere("--depth=1")
    assert "`git fetch --unshallow`" in shallow.refused("import", bundle)
    shallow.git("fetch", "--unshallow")
    assert shallow("import", bundle)["status"] == "paused"

    # With no remote the history is in the bundle, and nothing is lacking to show that the project is another.
    user.plain("agent", "touch work")
    user.ends(user.run("agent"))
    for algorithm, why in (("sha1", "no commit in common"), ("sha256", "sha1 ids")):
        folder = user.folder / algorithm
        user.git("init", f"--object-format={algorithm}", folder)
        user.git("commit", "--allow-empty", "-m", "Unrelated", cwd=folder)
        assert why in stale.refused("import", export(user, 1), cwd=folder)
        shutil.rmtree(folder)


async def test_the_screen_exports_a_bundle(user):
    user.plain("agent", "touch work")
    user.ends(user.run("agent"))
    async with watching(user) as viewer:
        await viewer.sees("1 Do the work", "viewed")
        (user.worktree(1) / "by-hand").touch()
        await viewer.press("E")
        await viewer.sees("Export job 1")
        await viewer.press("left", "ctrl+s")
        await viewer.sees("can hold secrets")
    user("import", user.repo / "outlast-1.bundle")
    assert user.files(2) == {"work": "", "by-hand": ""}


def test_no_secret_leaves_in_a_bundle_unasked(user):
    user.commit({".gitignore": ".env\n", "fixture": f"ghp_{'a' * 36}\n"})
    user.git("update-ref", "refs/remotes/origin/main", "HEAD")
    (user.repo / ".env").write_text(f"DB_PASSWORD={(secret := 'Qz7Lm2Vx9Rt4')}\n")
    user.scripted("a", shell("echo more >> fixture"), report())
    user.ends(job := user.run("a", goal=f"Log in with {secret}"))
    export = ("export", job, "--format", "bundle", "-o", bundle := user.folder / "bundle")
    user.text(*export)
    bundle.unlink()

    commit = "git add log; git -c user.name=a -c user.email=a@example.invalid commit -m Log"
    user.scripted("a", shell(f"cp {user.repo}/.env log; {commit}"), shell("rm log"), report())
    user("tell", job, f"Try {secret} again")
    user.ends(job)
    user("amend", job, "--check", f"true {secret}")
    assert re.search(r"a secret, in log, commit \w{8}, a command\. ", user.refused(*export))
    assert not bundle.exists()
    user.text(*export, "--yes")
    assert bundle.exists()
