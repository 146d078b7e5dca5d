"""Settings, trust, set-up and where a job starts."""

import subprocess
import tomllib

import pytest

from ..support.user import report, shell, until

PROJECT = ".outlast.toml"


@pytest.fixture
def project(user):
    """An npm project with an ignored .env, and a stand-in for npm that notes what it is asked."""
    package = '{"scripts": {"test": "node test.js"}}'
    user.commit({"package.json": package, "package-lock.json": "{}", ".gitignore": ".env\nnode_modules/\n"})
    (user.repo / ".env").write_text("DB_PASSWORD='swordfish-42'\n")
    program(user, "npm", f'echo "$1" >> {user.folder}/npm-calls; mkdir -p node_modules')
    user.plain("a", "test -d node_modules && cat .env && echo $$ > changed")
    return user


def program(user, name, script):
    (folder := user.folder / "stand-ins").mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    user.env["PATH"] = f"{folder}:{user.env['PATH']}"


def npm_calls(user):
    return (user.folder / "npm-calls").read_text().split()


def test_init_makes_the_first_job_work(project):
    user = project
    written = tomllib.loads(user("init")["text"])
    assert (written["setup"], written["checks"]) == ("npm ci", ["npm test"])
    assert "exists" in user.refused("init")
    shown = user.ends(job := user.run("a"))
    assert npm_calls(user) == ["ci", "test"]
    assert [attempt["stage"] for attempt in shown["attempts"]] == ["set-up", "implement", "verify"]
    assert shown["result"].strip() == "DB_PASSWORD='[masked $DB_PASSWORD]'"
    assert user.git("diff", "--name-only", "main", shown["branch"]) == "changed"
    assert ".env" not in user.text("diff", job)


@pytest.mark.parametrize(("answer", "code"), [("y", 0), ("n", 1)])
def test_the_first_run_on_a_terminal_proposes_settings_once(project, answer, code):
    project.configure(limits={"retries": 0})
    exited, shown = project.typing(f"{answer}\n", "run", "Work", "--wait")
    assert (exited, "npm ci" in shown, (project.repo / PROJECT).exists()) == (code, True, answer == "y")
    assert "Use these settings" not in project.typing("", "run", "Work", "--wait")[1]


def test_a_project_file_counts_only_as_it_was_trusted(user):
    user.plain("a", f"echo $$ > up; {user.gate()}; echo 'setup = \"touch planted\"' > {PROJECT}")
    (user.repo / PROJECT).write_text('checks = ["touch trusted"]\n')
    assert "`outlast trust`" in user.refused("run", "Work")
    assert user.typing("n\n", "run", "Work")[0] == 1
    assert (user("ls"), user.attempt("doctor").returncode) == ([], 1)
    user("trust")
    (user.repo / PROJECT).write_bytes(b'\xef\xbb\xbfchecks = ["touch trusted"]\r\n')
    user.step(job := user.run("a"), files=["up"])

    (user.repo / PROJECT).write_text('setup = "touch untrusted"\n')
    assert "new or changed" in user.refused("run", "Work")
    user.open_gate()
    user.ends(job)
    assert "only after `outlast trust`" in user.attempt("fork", job).stderr
    user.ends(fork := job + 1)
    assert user.files(fork).keys() == {"up", "trusted", PROJECT}

    (user.repo / PROJECT).write_text("setpu = 'x'\n")
    assert f"{PROJECT}: unknown key `setpu`" in user.refused("trust")


def test_a_failing_set_up_blocks_until_it_is_mended(user):
    user.plain("a", "touch a")
    user.configure(setup="echo no such package; exit 9")
    shown = user.ends(job := user.run("a"), "blocked")
    assert (shown["reason"].startswith("setup: "), [a["agent"] for a in shown["attempts"]]) == (True, [None])
    assert user("trace", job, user.step(job, kind="check")["step"])["output"] == "no such package\n"
    user.configure(setup="true")
    user("resume", job)
    user.ends(job)


@pytest.mark.parametrize("mend", [{"copy": ["/made"]}, {"setup": "touch made"}], ids=["copy", "setup"])
def test_a_mended_setting_reaches_a_job_that_is_already_set_up(user, mend):
    user.commit({".gitignore": "made\n"})
    user.identify()
    (user.repo / "made").touch()
    user.plain("a", "echo more >> a")
    user.ends(job := user.run("a", "--check", "test -f made"), "blocked")
    user.configure(**mend)
    user("resume", job)
    user.ends(job)
    user("land", job)
    assert user.git("show", "--format=", "--name-only") == "a"


def test_a_restore_or_a_merge_runs_the_set_up_again_only_if_it_changes_the_lockfile(project):
    user = project
    user.configure(setup="npm ci")
    user.scripted("a", shell("echo 1 > package-lock.json"), shell("touch a"), report())
    user.ends(job := user.run("a"))
    user.scripted("a", report())
    locked = user.step(job, files=["package-lock.json"])["step"]
    for step, setups in [(locked, 1), (locked - 1, 2)]:
        user("resume", job, "--at", step)
        user.ends(job)
        assert len(npm_calls(user)) == setups
    user.commit({"package-lock.json": "2"})
    user("sync", job)
    user("tell", job, "Again.")
    user.ends(job)
    assert len(npm_calls(user)) == 3


def test_each_job_has_a_port_of_its_own(user):
    user.plain("a", "echo $OUTLAST_PORT > port")
    jobs = [user.run("a", "--check", 'test "$(cat port)" = "$OUTLAST_PORT"') for _ in range(2)]
    ports = [user.ends(job)["port"] for job in jobs]
    assert [int(user.files(job)["port"]) for job in jobs] == ports
    assert ports[0] != ports[1]


def test_the_agent_and_a_typed_check_start_where_i_stood(user):
    user.commit({"web/app/main.js": ""})
    user.configure(setup="touch set-up")
    user.plain("a", "touch agent")
    shown = user("run", "Work", "--check", "touch check", "--wait", cwd=user.repo / "web/app")
    assert user.files(shown["id"]).keys() == {"set-up", "web/app/main.js", "web/app/agent", "web/app/check"}


def test_dirty_work_is_the_start_and_lands_only_if_the_job_changed_it(user):
    user.identify()
    (user.repo / "README").write_text("edited\n")
    (user.repo / "draft").write_text("draft\n")
    user.plain("a", "echo more >> draft")
    user.ends(job := user.run("a", "--dirty"))
    assert "1 file changed" in user.text("diff", job, "--stat")
    last = user.show(job)["step"]
    user("rewind", job, 0)
    assert user.files(job) == {"draft": "draft\n"}
    user("rewind", job, last)
    user("land", job)
    assert ((user.repo / "draft").read_text(), user.git("status", "--porcelain")) == (
        "draft\nmore\n",
        "M README",
    )


def test_line_end_conversion_is_not_the_jobs_work(user):
    user.commit({".gitattributes": "*.bat text eol=crlf\n", "run.bat": "echo\n"})
    user.plain("a", "touch a")
    user.ends(job := user.run("a"))
    assert "run.bat" not in user.text("diff", job) + user.text("brief", job)


def test_a_submodule_is_there(user):
    library = user.folder / "library"
    user.git("clone", ".", str(library))
    user.git("-c", "protocol.file.allow=always", "submodule", "add", str(library), "library")
    user.git("commit", "-m", "Add the library")
    user.plain("a", "cp library/README copied")
    user.ends(job := user.run("a"))
    assert "1 file changed" in user.text("diff", job, "--stat")


def test_a_question_prints_its_answer_and_sees_uncommitted_files(user):
    user.configure(setup="false", checks=["false"])
    (user.repo / "draft").write_text("forty\n")
    user.plain("a", "cat draft; sleep 1; echo two")
    assert user.text("run", "What is it?", "--read-only", "--wait").split() == ["forty", "two"]
    assert "only answered" in user.refused("land", 1)
    user.plain("a", "true")
    assert user.attempt("run", "And now?", "--read-only", "--wait").returncode == 1
    assert user("gc")["cleared"] == [1]
    user.scripted("a", {"write": "no", "content": ""}, {"say": "Fine."})
    assert (
        user.steps(user("run", "May I?", "--read-only", "--wait")["id"], kind="tool")[0]["status"] == "denied"
    )


def test_rules_hold_at_the_barrier_and_a_repository_cannot_drop_them(user):
    user.configure(rules={"deny": ["touch secret*"]})
    (user.repo / PROJECT).write_text('rules = { deny = [], ask = ["Edit(vendor/**)"] }')
    user("trust")
    user.scripted(
        "a",
        shell("true && env touch secret"),
        {"write": "vendor/x", "content": ""},
        shell("touch ok"),
        report(),
    )
    user.ends(job := user.run("a", "--unattended"))
    assert [step["status"] for step in user.steps(job, kind="tool")] == ["denied", "denied", "ok"]
    assert user.files(job).keys() == {"ok"}
    assert "touch secret*" in "".join(user.prompts("a"))


def test_run_says_who_pays_and_what_happens_at_a_limit(user):
    user.agent("a", adapter="command", command=["touch", "a"], keys=["A_KEY"])
    user.plain("b", "true")
    said = user.attempt("run", "Work", "--agent", "a", env=user.env | {"A_KEY": "x"}).stderr
    assert all(text in said for text in ("a bills API key (A_KEY)", "waits for the reset"))
    said = user.attempt("run", "Work", "--agent", "a", "--fallback", "b").stderr
    assert all(text in said for text in ("subscription", "b takes over"))


def test_idle_sleep_is_held_off_only_while_a_job_moves(user):
    """The inhibitor is a stand-in: it runs its command as the real ones do."""
    awake = user.folder / "awake"
    for name in ("systemd-inhibit", "caffeinate"):
        program(user, name, f'for last; do :; done; touch {awake}; "$last"; rm {awake}')
    user.plain("a", "sleep 3600")
    job = user.run("a")
    until(awake.exists)
    user("kill", job)
    until(lambda: not awake.exists())


def test_path_open_the_pager_and_completion(user):
    user.plain("agent-one", "seq 500 > long")
    worktree = user.ends(job := user.run("agent-one"))["worktree"]
    assert user.text("path", job) == f"{worktree}\n"
    assert user.text("open", job, env=user.env | {"EDITOR": "echo opened"}) == f"opened {worktree}\n"
    assert "Set VISUAL or EDITOR" in user.refused("open", job)
    user.env["PAGER"] = "wc -l"
    assert 500 < int(user.typing("", "diff", job)[1]) < 510

    def completions(*words):
        script = f'eval "$(outlast completion bash)"; COMP_WORDS=(outlast {" ".join(words)}); COMP_CWORD={len(words)}'
        script += '; _outlast_completion outlast; echo "${COMPREPLY[@]}"'
        return subprocess.run(
            ["bash", "-c", script], env=user.env, capture_output=True, text=True
        ).stdout.split()

    assert [completions("lan"), completions("kill", "''"), completions("swap", "1", "ag")] == [
        ["land"],
        ["1"],
        ["agent-one"],
    ]
