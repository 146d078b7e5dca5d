import json
import subprocess
import tomllib
from pathlib import Path

import pytest
from outlast.adapters.contract import Call
from outlast.supervisor.rules.rules import Places, Rules, decide
from outlast.supervisor.settings.distant_dependencies import distant_dependencies
from outlast.supervisor.settings.propose import propose

APART = "env -u VIRTUAL_ENV -u CONDA_PREFIX"
TESTED = '{"scripts": {"test": "vitest run"}}'


def put(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


@pytest.fixture
def proposed(tmp_path, env):
    def proposed(files, home=None, **more):
        put(repo := tmp_path / "repo", {"README": "", **files})
        put(env["HOME"], home or {})
        subprocess.run("git init -q && git add .", shell=True, cwd=repo, env=env, check=True)
        proposal = propose(repo, env | more)
        assert tomllib.loads(proposal.toml()) == {
            key: value for key, value in vars(proposal).items() if value
        }
        return proposal

    return proposed


def claude(**permissions):
    return json.dumps({"permissions": permissions})


@pytest.mark.parametrize(
    ("files", "setup", "checks"),
    [
        ({}, None, []),
        (
            {"uv.lock": "", "pyproject.toml": "[tool.pytest]"},
            "uv sync --frozen",
            ["uv run --frozen pytest -q"],
        ),
        ({"pdm.lock": "", "pytest.ini": ""}, f"{APART} pdm sync", [f"{APART} pdm run pytest -q"]),
        ({"setup.py": "", "shop/tests/test_cart.py": ""}, None, ["python3 -m pytest -q"]),
        ({"requirements.txt": "flask", "tox.ini": "[pytest]"}, None, ["pytest -q"]),
        ({"package-lock.json": "", "package.json": "\ufeff" + TESTED}, "npm ci", ["npm test"]),
        ({"package-lock.json": "", ".gitignore": "*.json", "package.json": "{"}, None, []),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}'}, None, []),
        (
            {"yarn.lock": "#\n__metadata:\n", "package.json": TESTED},
            "yarn install --immutable",
            ["yarn test"],
        ),
        (
            {"bun.lock": "", "package-lock.json": "", "package.json": TESTED, "go.sum": "", "go.mod": ""},
            "bun install --frozen-lockfile && go mod download",
            ["bun run test", "go test ./..."],
        ),
        (
            {"Cargo.lock": "", "Cargo.toml": "", "Makefile": "test := 1"},
            "cargo fetch --locked",
            ["cargo test"],
        ),
        ({"Cargo.toml": "", "Makefile": "all:\ntest: all\n", "docs/uv.lock": ""}, None, ["make test"]),
    ],
)
def test_setup_and_checks(proposed, files, setup, checks):
    proposal = proposed(files)
    assert (proposal.setup, proposal.checks, bool(proposal)) == (setup, checks, bool(setup or checks))
    assert ("No tests were found" in proposal.toml()) == (not checks)


def test_copy_names_exactly_the_ignored_env_files(proposed, tmp_path, env):
    wanted = [".env", ".env.local", 'apps/[id] "é"/.env']
    others = [".env.example", "node_modules/a/.env", "tools/.env/bin/python", "tools/a", ".envoy"]
    ignore = ".env*\n!.env.example\nnode_modules\n"
    copy = proposed({".gitignore": ignore, **dict.fromkeys(wanted + others, "")}).copy
    command = ["git", "ls-files", "-zoi", *(f"--exclude={pattern}" for pattern in copy)]
    matched = subprocess.check_output(command, cwd=tmp_path / "repo", env=env, text=True)
    assert matched.split("\0")[:-1] == wanted


@pytest.mark.parametrize(
    ("tracked", "ignored", "copied"),
    [
        ("src/shop/cart.py", "src/shop/_version.py", True),
        ("api/server.go", "api/orders.pb.go", True),
        ("next.config.ts", "next-env.d.ts", True),
        ("src/shop/cart.py", "src/other/_version.py", False),
        ("src/shop/cart.py", "src/shop/cart.log", False),
        ("src/cart.ts", "src/total.js", False),
        ("src/cart.ts", "src/cart.d.ts", False),  # a stale build would stand in for the job's source
        ("src/cart.ts src/setup.js", "src/cart.js", False),
        ("src/shop/cart.py", ".venv/lib/cart.py", False),
    ],
)
def test_copy_names_ignored_source_that_lies_among_tracked_source(proposed, tracked, ignored, copied):
    files = {".gitignore": f"/{ignored}\n.venv\n", ignored: "", **dict.fromkeys(tracked.split(), "")}
    assert proposed(files).copy == [f"/{ignored}"] * copied


def test_claude_codes_permissions(proposed, env):
    files = {
        ".claude/settings.json": "\ufeff"
        + claude(
            allow=["Bash(npm run test:*)", "mcp__docs", "WebFetch(domain:example.invalid)", "Bash", "Edit"],
            deny=[
                "Read(./.env)",
                "Write(/vendor/**)",
                "Read(//etc/**)",
                "Bash(curl * | sh)",
                "Agent(Plan)",
                7,
            ],
        ),
        ".claude/settings.local.json": claude(ask=['Bash(echo "[a]?" \\(😀\\))'], deny=["Read(./.env)"]),
    }
    assert proposed(files, {".claude/settings.json": claude(deny=["Read(~/.ssh/**)", "Edit(/a)"])}).rules == {
        "allow": ["npm run test *", "mcp__docs__*"],
        "ask": ['echo "[[]a][?]" (😀)'],
        "deny": [
            *("Read(~/.ssh/**)", f"Edit({env['HOME']}/.claude/a)"),
            *("Read(./.env)", "Edit(./vendor/**)", "Read(/etc/**)"),
        ],
    }


def test_codexs_prefix_rules(proposed, env):
    rules = """# A comment
prefix_rule(pattern=["gh", "pr", ["view", "list"]])
prefix_rule(["git", "push"], "prompt", justification="Shared")
network_rule(host="example.invalid", protocol="https", decision="deny")
"""
    files = {".codex/rules/a.rules": 'prefix_rule(pattern=["rm", "*"], decision="forbidden")'}
    assert proposed(files, {"moved/rules/default.rules": rules}, CODEX_HOME=f"{env['HOME']}/moved").rules == {
        "allow": ["gh pr view *", "gh pr list *"],
        "ask": ["git push *"],
        "deny": ["rm [*] *"],
    }


def test_no_allow_rule_makes_an_exception_to_either_agents_ask(proposed):
    allow = ["git:*", "git push origin main", "* --force", "/usr/bin/git push", "git -C a push", "git status"]
    settings = claude(allow=[*(f"Bash({one})" for one in allow), "Read(a/**)"], ask=["Read(*.pem)"])
    home = {".codex/rules/a.rules": 'prefix_rule(pattern=["git", "push"], decision="prompt")'}
    rules = proposed({".claude/settings.json": settings}, home).rules
    assert rules["allow"] == ["git status"]
    push = Call("1", "shell", "git push origin main", "Bash", {})
    assert decide(Rules(**rules), push, Places("/w", "/w", "/h")) == ("ask", "git push *")


@pytest.mark.parametrize(
    "broken",
    [
        {".claude/settings.json": '{"permissions": {"ask": ["Bash(ls)"],}}'},
        {".claude/settings.json": "[" * 100_000},
        {".claude/settings.json/a": ""},
        {".codex/rules/a.rules": "prefix_rule(\0"},
        {".codex/rules/a.rules": "prefix_rule(pattern=LS, decision='prompt')\nprefix_rule(pattern=[1])"},
        {".codex/rules/a.rules": "for a in ['ls']:\n    prefix_rule([a], 'prompt')"},
    ],
)
def test_settings_that_cannot_be_read_may_have_asked_so_nothing_is_allowed(proposed, broken):
    files = {
        ".claude/settings.local.json": claude(allow=["Bash(ls)"], deny=["Bash(rm:*)", "Bash(\ud800)"], ask=1)
    }
    assert proposed(files, broken).rules == {"deny": ["rm *"]}


def test_a_dependency_that_a_job_cannot_reach_is_named(tmp_path, env):
    repo = tmp_path / "work/shop"
    put(tmp_path, {"work/money/a": "", "far/away/a": "", "work/shop/inner/a": ""})
    put(repo, {"package.json": '{"dependencies": {"money": "file:../money", "gone": "file:../../gone"}}'})
    put(repo, {"api/Cargo.toml": 'a = { path = "../inner" }\nb = { path = "../../../far/away" }\n'})
    subprocess.run("git init -q && git add .", shell=True, cwd=repo, env=env, check=True)
    assert distant_dependencies(repo, remote=False) == ["../../far/away"]
    assert distant_dependencies(repo, remote=True) == ["../../far/away", "../money"]
