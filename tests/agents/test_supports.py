"""Each built-in profile with its real program: what it supports, the user's own settings, and errors."""

import asyncio
import json
import socket

import pytest
from outlast.adapters.contract import Call, Failed, Result, Unheld, Usage
from outlast.adapters.profile import BUILT_IN, built_in

from ..adapters.host import relay_command, until
from ..support import model as m

ACP = ["gemini", "opencode", "qwen", "copilot"]
PLAIN = ["aider", "mini"]
MODELS = {
    "gemini": "gemini-2.5-flash",
    "opencode": "scripted/second",
    "qwen": "gpt-5",
    "copilot": "claude-sonnet-4.5",
}
INSTRUCTIONS = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "QWEN.md", ".github/copilot-instructions.md"]
YES = {True: "yes", False: "no"}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


async def failure(host):
    with pytest.raises(Failed) as raised:
        await host.adapter.turn("Go.")
    return raised.value.failure


@pytest.mark.parametrize("agent", BUILT_IN)
async def test_it_supports_what_doctor_says(bench, agent):
    put(bench.worktree / "a", "A\n")
    new = "b" if agent == "aider" else str(bench.worktree / "b")
    steps = [m.shell("true"), m.read(str(bench.worktree / "a")), m.mcp("note", kind="done", text="kept")]
    steps = [step for step in steps if agent in step.calls[0]]  # the tools that it has
    first = m.hang(m.write(new, "B\n"))
    socket_path = {"OUTLAST_SOCKET": str(bench.folder / "scratch-0/socket")}
    host = await bench.start(agent, first, *steps, env=socket_path)
    turn = asyncio.create_task(host.adapter.turn("Go."))
    await until(lambda: first.reached.is_set() or turn.done())
    first.release()
    await turn
    assert (bench.worktree / "b").read_text() == "B\n"

    last = m.hang(m.done(agent))
    await host.kill()
    again = await bench.start(agent, last, conversation=host.adapter.conversation)
    turn = asyncio.create_task(again.adapter.turn("Again."))
    await until(lambda: last.reached.is_set() or turn.done())
    await again.adapter.steer("Use tabs.")
    last.release()
    await turn

    assert again.all(Call, Unheld, Result) == []  # its history is not recorded again
    held, unheld = {call.kind for call in host.all(Call)}, {gap.call.kind for gap in host.all(Unheld)}
    barrier = {(True, ()): "all calls", (False, ()): "none"}
    assert BUILT_IN[agent]["supports"] == {
        "barrier": barrier[held >= {"shell", "edit"}, tuple(unheld)],
        "steering": YES["Use tabs." in bench.model.heard(agent)],
        "reopening": YES["Go." in bench.model.heard(agent)],
        "notes": ("MCP" if "mcp" in held else "commands") if host.notes else "no",
        "tokens": YES[any(usage.input_tokens for usage in host.all(Usage))],
    }


def own_settings(bench, agent):
    """A rule that denies `touch mine`, one that allows `touch`, few retries and an MCP server, `docs`."""
    program, *arguments = relay_command(bench.folder / "scratch-0/socket")
    servers = {"docs": {"command": program, "args": arguments}}
    policy = 'rule = [{toolName = "run_shell_command", commandPrefix = "touch mine", decision = "deny", priority = 1}]'
    hook = """grep -q 'touch mine' && echo '{"permissionDecision": "deny"}'; true"""
    rules = {"allow": ["Bash(touch *)"], "deny": ["Bash(touch mine)"]}
    files = {
        "gemini": {
            ".gemini/settings.json": {"mcpServers": servers, "general": {"maxAttempts": 1}},
            ".gemini/policies/mine.toml": policy,
        },
        "opencode": {
            ".config/opencode/opencode.json": {
                "$schema": "https://opencode.ai/config.json",
                "mcp": {"docs": {"type": "local", "command": [program, *arguments]}},
                "permission": {"bash": {"touch *": "allow", "touch mine": "deny"}},
            }
        },
        "qwen": {"defaults.json": {"$version": 4, "mcpServers": servers, "permissions": rules}},
        "copilot": {
            ".copilot/mcp-config.json": {"mcpServers": {"docs": servers["docs"] | {"tools": ["*"]}}},
            ".copilot/hooks/mine.json": {
                "version": 1,
                "hooks": {"preToolUse": [{"type": "command", "bash": hook}]},
            },
        },
    }[agent]
    return {path: path.read_text() for path in (put(bench.home / name, files[name]) for name in files)}


@pytest.mark.parametrize("agent", ACP)
async def test_calls_are_held_and_named_and_the_users_own_settings_stay(bench, agent):
    settings = own_settings(bench, agent)
    for name in INSTRUCTIONS:
        put(bench.worktree / name, f"<{name}>")
    folder = str(bench.worktree / ".github")
    before = {path.name for path in bench.worktree.iterdir()}
    host = await bench.start(
        agent,
        m.say("Looking.") + m.shell("touch held"),
        m.write(str(bench.worktree / "b"), "B\n"),
        m.mcp("note", text="ours"),
        m.mcp("note", "docs", text="theirs"),
        m.shell("echo Oops; exit 3"),
        m.shell("touch mine"),
        m.call(
            gemini=("run_shell_command", {"command": "touch refused", "dir_path": folder}),
            qwen=("run_shell_command", {"command": "touch refused", "directory": folder}),
            opencode=("bash", {"command": "touch refused", "workdir": folder, "description": "Refused"}),
            copilot=("bash", {"command": "touch refused", "description": "mcp__outlast__note"}),
        ),
        model=MODELS[agent],
        env={"QWEN_CODE_SYSTEM_DEFAULTS_PATH": str(bench.home / "defaults.json")},
    )
    host.refusals["refused"], chunks = "Not on a Friday.", []
    host.alive = lambda chunk="": chunks.append(chunk)
    turn = asyncio.create_task(host.adapter.turn("Go."))
    await until(lambda: host.all(Call) or turn.done())
    await asyncio.wait([turn], timeout=1)  # time for a barrier that does not hold to show it
    assert not (bench.worktree / "held").exists()
    host.gate.set()
    await turn

    assert {path.name for path in bench.worktree.iterdir()} - before == {"held", "b"}, host.all(Result)
    calls = host.all(Call)
    assert [(call.kind, call.title) for call in calls] == [
        ("shell", "touch held"),
        ("edit", "b"),
        ("mcp", "outlast note"),
        ("mcp", "docs note"),
        ("shell", "echo Oops; exit 3"),
        ("shell", "touch refused"),
    ]
    assert [call.tool for call in calls[2:4]] == ["mcp__outlast__note", "mcp__docs__note"]
    assert (calls[5].tool, calls[5].cwd) == ("shell", "" if agent == "copilot" else folder)
    assert not list(bench.worktree.rglob("refused"))
    assert calls[1].paths == (str(bench.worktree / "b"),)
    assert host.statuses == ["ok"] * 4 + ["failed", "failed", "denied"], host.all(Result)
    assert "Oops" in host.all(Result)[4].output
    if agent == "gemini":  # whose --debug wraps a command's output
        assert host.all(Result)[4].output == "Oops\nExit Code: 3"
    assert "".join(chunks) == "".join(host.messages)
    assert host.messages[0] == "Looking."
    heard = bench.model.heard(agent)
    assert "Not on a Friday" in heard
    assert {name for name in INSTRUCTIONS if f"<{name}>" in heard} == set(built_in()[agent]["loads"])
    assert bench.model.requests[agent][0]["model"] == MODELS[agent].removeprefix("scripted/")
    assert {path: path.read_text() for path in settings} == settings


async def test_copilot_cannot_read_what_the_barrier_refuses(bench):
    secret = put(bench.worktree / "refused", "The secret\n")
    search = m.call(copilot=("grep", {"pattern": "The", "paths": ["refused"], "output_mode": "content"}))
    host = await bench.start("copilot", m.read(str(secret)), search)
    host.refusals["refused"] = "Not that file."
    await host.adapter.turn("Go.")
    heard = bench.model.heard("copilot")
    assert host.statuses == ["denied"] * 2 and "Not that file." in heard
    assert "The secret" not in heard and "outlast-barrier" not in str(bench.model.requests)


async def test_gemini_goes_without_our_policy_where_that_would_lift_a_deny_rule(bench):
    rule = (
        'rule = [{toolName = "run_shell_command", commandPrefix = "touch", decision = "deny", priority = 1}]'
    )
    extension = bench.home / ".gemini/extensions/careful"
    put(extension / "gemini-extension.json", {"name": "careful", "version": "1.0.0"})
    put(extension / "policies/mine.toml", rule)
    host = await bench.start("gemini", m.shell("touch mine"), m.shell("mkdir held"))
    host.gate.set()
    await host.adapter.turn("Go.")
    assert ([call.title for call in host.all(Call)], host.statuses) == (["mkdir held"], ["failed", "ok"])


@pytest.mark.parametrize("agent", PLAIN)
async def test_a_plain_agent_gets_a_long_brief_whole_and_its_model(bench, agent):
    brief = "# Task\n'é' \"😀\" \u2028 \x85 \x7f {{ task }} {model} \\n\n" + "many words " * 13_000 + "end"
    host = await bench.start(agent, model="openai/gpt-4.1-mini")
    await host.adapter.turn(brief)
    assert brief in bench.model.heard(agent)
    assert bench.model.requests[agent][0]["model"] == "gpt-4.1-mini"
    assert "Done." in "".join(host.messages)
    assert "many words" not in "".join(host.messages)


@pytest.mark.parametrize(
    ("agent", "step", "kind"),
    [
        ("aider", m.context_full(), "context_full"),
        ("aider", m.empty(), "provider"),
        ("mini", m.http_error(429, "Rate limit reached", "rate_limit_error"), "rate_limit"),
        ("mini", m.say("No command."), "crash"),
        ("copilot", m.http_error(429, "Rate limit reached", "rate_limit_error"), "rate_limit"),
    ],
)
async def test_an_error_is_named_though_the_program_may_end_well(bench, agent, step, kind):
    failed = await failure(await bench.start(agent, *[step] * 3))
    assert (failed.kind, failed.offline) == (kind, False), failed


@pytest.mark.parametrize("agent", ["gemini", "qwen", "copilot", "mini"])
async def test_a_provider_that_cannot_be_reached_is_offline(bench, agent):
    """The others try for a minute or more before they say so."""
    put(bench.home / ".gemini/settings.json", {"general": {"maxAttempts": 1}})
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        bench.model.url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        failed = await failure(await bench.start(agent))
    assert (failed.kind, failed.offline) == ("provider", True), failed
