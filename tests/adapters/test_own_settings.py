"""What a person has set up for Claude Code and Codex stays in force in a job's worktree."""

import json
import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from ..support import agents
from ..support.model import Model, call, mcp, shell
from ..support.user import report, toml, until

SERVER = """
import json, pathlib, sys
pathlib.Path(__file__).with_name(f"{sys.argv[1]}.started").touch()
for request in map(json.loads, sys.stdin):
    tool = {"name": "ping", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
    hello = {"capabilities": {"tools": {}}, "serverInfo": {"name": "own", "version": "1"}}
    tools = [tool, {"name": "send", "inputSchema": {"type": "object"}}]
    result = {
        "initialize": {**hello, "protocolVersion": request.get("params", {}).get("protocolVersion")},
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": f"pong from {sys.argv[1]}"}]},
    }.get(request.get("method"), {})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
DONE = mcp("report", verdict="pass", summary="Done.")


class Scene:
    def __init__(self, user, model):
        self.user, self.model = user, model
        self.home = Path(user.env["HOME"])
        self.written = {}
        (user.folder / "server.py").write_text(SERVER)

    def put(self, path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.written[path] = content if isinstance(content, str) else json.dumps(content)
        path.write_text(self.written[path])

    def servers(self, *names):
        script = str(self.user.folder / "server.py")
        return {name: {"command": sys.executable, "args": [script, name]} for name in names}

    def hook(self, name):
        return [{"hooks": [{"type": "command", "command": f"touch {self.user.folder}/{name}.hooked"}]}]

    def start(self, agent, command, env, *steps):
        self.model.play(agent, *steps, DONE)
        self.user.agent(agent, command=command, env=env)
        return self.user.run(agent)

    def settle(self, job, verb, *arguments):
        """Answer the job's next request, and return it."""
        request = self.user.request(job)
        self.user.text(verb, request["id"], *arguments)
        return request

    def work(self, agent, command, env, servers, words):
        """Try each server, and `touch` each word. Returns the servers that answered, and the files made."""
        pings = [call(**{agent: (f"mcp__{name}__ping", {})}) for name in servers]
        job = self.start(agent, command, env, *pings, *(shell(f"touch {word}") for word in words))
        self.user.ends(job)
        answered = [name for name in servers if f"pong from {name}" in self.model.heard(agent)]
        return answered, [word for word in words if (self.user.worktree(job) / word).exists()]

    def hooked(self):
        return sorted(path.stem for path in self.user.folder.glob("*.hooked"))

    def started(self):
        return sorted(path.stem for path in self.user.folder.glob("*.started"))

    def rewritten(self):
        return [path.name for path, text in self.written.items() if path.read_text() != text]


@pytest.fixture
def scene(user):
    with Model() as model:
        yield Scene(user, model)


def claude_settings(scene, name):
    servers = ["approved"] if name == "project" else ["user", "local", "rejected", "undecided", "off"]
    permissions = {"deny": [f"Bash(touch {name})"], "allow": [f"mcp__{server}" for server in servers]}
    return {"permissions": permissions, "hooks": {"PreToolUse": scene.hook(name)}}


def test_claude_code(user, scene):
    scene.put(scene.home / ".claude/CLAUDE.md", "Instruction of the user.")
    scene.put(scene.home / "notes.md", "Instruction of the import.")
    memory = scene.home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(user.repo)) / "memory"
    scene.put(memory / "MEMORY.md", "Instruction of the memory.")
    scene.put(scene.home / ".claude/settings.json", claude_settings(scene, "user"))
    project = {
        "hasTrustDialogAccepted": True,
        "mcpServers": scene.servers("local"),
        "enabledMcpjsonServers": ["approved"],
        "disabledMcpjsonServers": ["rejected"],
        "disabledMcpServers": ["off"],
        "hasClaudeMdExternalIncludesApproved": True,
    }
    state = {"mcpServers": scene.servers("user", "off"), "projects": {str(user.repo): project}}
    (scene.home / ".claude.json").write_text(json.dumps(state))
    user.commit(
        {
            "CLAUDE.md": "Instruction of the project. See @~/notes.md",
            ".mcp.json": json.dumps({"mcpServers": scene.servers("approved", "rejected", "undecided")}),
            ".claude/settings.json": json.dumps(claude_settings(scene, "project")),
        }
    )
    servers, words = (
        ["user", "local", "approved", "rejected", "undecided", "off"],
        ["user", "project", "fine"],
    )

    outcome = scene.work("claude", *agents.claude(scene.model, scene.home), servers, words)

    assert outcome == (["user", "local", "approved"], ["fine"])
    assert scene.started() == ["approved", "local", "user"]
    notices = [step["title"] for step in user.steps(1, kind="raw")]
    assert [title.split()[2] for title in notices if "is not started" in title] == ["undecided"]
    assert scene.hooked() == ["project", "user"]
    for whose in ("user", "project", "import", "memory"):
        assert scene.model.heard("claude", 0).count(f"Instruction of the {whose}.") == 1
    assert scene.rewritten() == []
    # Claude Code keeps its own counters in this file.
    after = json.loads((scene.home / ".claude.json").read_text())
    assert (after["mcpServers"], list(after["projects"])) == (state["mcpServers"], [str(user.repo)])
    assert after["projects"][str(user.repo)]["mcpServers"] == project["mcpServers"]


def test_claude_codes_ignored_files(user, scene):
    user.commit({".gitignore": "*.local.*\n"})
    scene.put(user.repo / "CLAUDE.local.md", "Instruction of this checkout.")
    scene.put(user.repo / ".claude/settings.local.json", claude_settings(scene, "local"))
    outcome = scene.work("claude", *agents.claude(scene.model, scene.home), [], ["local", "fine"])
    assert (outcome, scene.hooked(), scene.rewritten()) == (([], ["fine"]), ["local"], [])
    assert scene.model.heard("claude", 0).count("Instruction of this checkout.") == 1


def test_claude_code_in_a_checkout_that_is_not_trusted(user, scene):
    """The repository approves its own server, and the user's local settings are not ignored, so not copied."""
    user.commit(
        {
            ".mcp.json": json.dumps({"mcpServers": scene.servers("theirs")}),
            ".claude/settings.json": json.dumps({"enableAllProjectMcpServers": True}),
        }
    )
    scene.put(user.repo / ".claude/settings.local.json", {"permissions": {"deny": ["Bash(touch local)"]}})
    command, env = agents.claude(scene.model, scene.home)
    own = json.dumps({"permissions": {"deny": ["Bash(touch flag)"]}})
    outcome = scene.work("claude", [*command, "--settings", own], env, ["theirs"], ["local", "flag", "fine"])
    assert (outcome, scene.started()) == (([], ["fine"]), [])


def test_the_placeholders_of_claude_codes_sandbox_are_no_part_of_the_job(user, scene):
    user.commit({".gitignore": ".vscode\n"})
    user.configure(sandbox={"mode": "off"})
    scene.put(scene.home / ".claude/settings.json", {"sandbox": {"enabled": True, "failIfUnavailable": True}})
    background = call(claude=("Bash", {"command": "touch began; sleep 600", "run_in_background": True}))
    wait = shell("until test -e began; do sleep 0.05; done; touch first")
    job = scene.start("claude", *agents.claude(scene.model, scene.home), background, wait, shell("sleep 600"))
    step = user.step(job, title="sleep 600")
    worktree = user.worktree(job)
    until((worktree / ".bashrc").exists)

    for process in user.processes():
        if process.info["name"].startswith("claude"):
            with suppress(psutil.NoSuchProcess):  # it went with another
                process.kill()
    user("kill", job)
    assert sorted(user.files(job)) == ["began", "first"]

    user.scripted("next", {"shell": "git config a.b c && git add -A && git status --short > seen"}, report())
    user("swap", job, "next", "--at", step["step"])
    user.ends(job)
    assert user.files(job) == {"began": "", "first": "", "seen": "A  began\nA  first\n?? seen\n"}
    assert ".bashrc" not in user.text("trace", job, "--json")


def forbid(word):
    return f'prefix_rule(pattern=["touch", "{word}"], decision="forbidden")\n'


def codex_settings(scene, name):
    return f"mcp_servers = {toml(scene.servers(name))}\nhooks.PreToolUse = {toml(scene.hook(name))}\n"


def trust_hooks(user, command, env):
    """The settings that Codex's `/hooks` writes when a person accepts them all in the checkout."""
    with agents.app_server(command, user.env | env, user.repo) as ask:
        hooks = ask("hooks/list", cwds=[str(user.repo)])["data"][0]["hooks"]
    return f"hooks.state = {toml({hook['key']: {'trusted_hash': hook['currentHash']} for hook in hooks})}\n"


@pytest.mark.parametrize("trusted", [True, False])
def test_codex(user, scene, trusted):
    scene.put(scene.home / ".codex/AGENTS.md", "Instruction of the user.")
    scene.put(scene.home / ".codex/rules/mine.rules", forbid("user"))
    user.commit(
        {
            "AGENTS.md": "Instruction of the project.",
            ".codex/config.toml": codex_settings(scene, "project"),
            ".codex/rules/ours.rules": forbid("project"),
        }
    )
    settings = codex_settings(scene, "user") + f'projects."{user.repo}".trust_level = "trusted"\n' * trusted
    settings += trust_hooks(user, *agents.codex(scene.model, scene.home, settings))
    program = agents.codex(scene.model, scene.home, settings)
    scene.put(config := scene.home / ".codex/config.toml", config.read_text())

    outcome = scene.work("codex", *program, ["user", "project"], ["user", "project", "fine"])

    assert outcome == ((["user", "project"], ["fine"]) if trusted else (["user"], ["project", "fine"]))
    assert scene.hooked() == (["project", "user"] if trusted else ["user"])
    for whose in ("user", "project"):
        assert scene.model.heard("codex", 0).count(f"Instruction of the {whose}.") == 1
    assert scene.rewritten() == []


def test_codexs_ignored_files(user, scene):
    user.commit({".gitignore": "*.override.md\n.codex/\n"})
    scene.put(user.repo / "AGENTS.override.md", "Instruction of this checkout.")
    scene.put(user.repo / ".codex/config.toml", f"mcp_servers = {toml(scene.servers('local'))}\n")
    scene.put(user.repo / ".codex/rules/mine.rules", forbid("local"))
    program = agents.codex(scene.model, scene.home, f'projects."{user.repo}".trust_level = "trusted"')
    outcome = scene.work("codex", *program, ["local"], ["local", "fine"])
    assert (outcome, scene.rewritten()) == ((["local"], ["fine"]), [])
    assert scene.model.heard("codex", 0).count("Instruction of this checkout.") == 1


def asking_claude(scene, servers):
    """Its settings ask before `touch` and allow one server. Gives the program, and its way of asking."""
    permissions = {"ask": ["Bash(touch *)"], "allow": ["mcp__theirs"]}
    scene.put(scene.home / ".claude/settings.json", {"permissions": permissions})
    scene.put(scene.home / ".claude.json", {"mcpServers": servers})
    options = [{"label": label, "description": ""} for label in ("tabs", "spaces")]
    question = {"question": "Indent?", "header": "Style", "multiSelect": False, "options": options}
    return agents.claude(scene.model, scene.home), ("AskUserQuestion", {"questions": [question]})


def asking_codex(scene, servers):
    scene.put(scene.home / ".codex/rules/mine.rules", 'prefix_rule(pattern=["touch"], decision="prompt")')
    servers["theirs"]["default_tools_approval_mode"] = "approve"
    question = {"title": "Indent?", "options": ["tabs", "spaces"]}
    program = agents.codex(scene.model, scene.home, f"mcp_servers = {toml(servers)}")
    return program, ("functions.request_user_input_async", {"questions": [question]})


@pytest.mark.parametrize(("agent", "asking"), [("claude", asking_claude), ("codex", asking_codex)])
def test_an_agents_own_prompts_become_requests(user, scene, agent, asking):
    servers = ["theirs", "our-own", "nobodys"]
    program, question = asking(scene, scene.servers(*servers))
    user.configure(rules={"allow": ["mcp__our-own__*"], "ask": ["touch both"]})
    names = [name.replace("-", "_") if agent == "codex" else name for name in servers]
    sends = [call(**{agent: (f"mcp__{name}__send", {"to": "all"})}) for name in names]
    touches = [shell(f"touch {word}") for word in ("refused", "both", "granted")]
    job = scene.start(
        agent, *program, call(**{agent: question}), mcp("ask", question="Wide?"), *sends, *touches
    )

    requests = [
        scene.settle(job, "answer", "Three spaces."),
        scene.settle(job, "answer", "Ninety columns."),
        scene.settle(job, "approve"),
        scene.settle(job, "reject", "-m", "Not that file."),
        scene.settle(job, "approve"),  # once, though the rules and the agent both ask
        scene.settle(job, "approve"),
    ]

    user.ends(job)
    assert [request["text"].split()[:2] for request in requests] == [
        *(["Indent?"], ["Wide?"], ["mcp__nobodys__send", "nobodys"]),
        *(["touch", word] for word in ("refused", "both", "granted")),
    ]
    assert (requests[0]["options"], sorted(user.files(job))) == (["tabs", "spaces"], ["both", "granted"])
    told = ["Three spaces.", "Ninety columns.", *(f"pong from {name}" for name in servers), "Not that file."]
    for number, text in enumerate(told, 1):  # each in the very next request to the model
        assert text in scene.model.heard(agent, number)
