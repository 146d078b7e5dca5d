"""An agent from TOML alone, and what is said of the built-in ones."""

import json
import re
from pathlib import Path

import pytest
from outlast.adapters.contract import Failed, Said
from outlast.adapters.profile import BUILT_IN, Profile, built_in
from pydantic import ValidationError

ROOT = Path(__file__).parents[2]


async def start(bench, script, *arguments, env=None, model=None, **keys):
    profile = Profile(adapter="command", command=["sh", "-c", script, "sh", *arguments], **keys)
    return await bench.launch("command", profile.command, env, recipe=profile, model=model)


async def test_placeholders_are_filled_once_and_an_argument_that_lacks_one_is_dropped(bench):
    (bench.home / "rules").write_text("deny")
    files = {
        "task.json": {"content": {"task": ["{brief_text}"]}},
        "ruled-out": {"content": "", "unless": {"{env:HOME}/r*": "deny"}},
        "kept": {"content": "Kept.", "unless": {"{env:HOME}/r*": "other", "{env:UNSET}/*": ""}},
    }
    arguments = ["{brief}", "--model={model}", "{scratch}/ruled-out", "{scratch}/task.json", "{scratch}/kept"]
    host = await start(bench, 'cat "$@"; echo "${model}"', *arguments, files=files)
    await host.adapter.turn('A "{scratch}"')
    assert "\n".join(host.messages) == 'A "{scratch}"{"task": ["A \\"{scratch}\\""]}Kept.'


async def test_settings_join_the_users_own_or_fail_clearly(bench):
    theirs = json.dumps({"deny": ["rm"], "on": False})
    (bench.home / "theirs.json").write_text(theirs)
    ours = {"deny": ["task"], "on": True, "new": 1}
    keys = {"merge": {"INLINE": ours}, "files": {"ours.json": {"content": ours, "variable": "FILE"}}}
    env = {"INLINE": theirs, "FILE": str(bench.home / "theirs.json")}
    host = await start(bench, 'echo "[$INLINE, $(cat "$FILE")]"', env=env, **keys)
    await host.adapter.turn("Go.")
    assert json.loads(host.messages[0]) == [{"deny": ["rm", "task"], "on": False, "new": 1}] * 2
    (bench.home / "theirs.json").write_text("// A comment\n{}")
    with pytest.raises(Failed, match=r"theirs\.json\. Make it a plain JSON object"):
        await host.adapter.turn("Go.")


async def test_a_built_in_agent_that_is_put_on_another_adapter_goes_without_its_recipe(bench):
    own = {"adapter": "command", "command": ["sh", "-c", 'echo "${OPENCODE_CONFIG_CONTENT-unset}"']}
    host = await bench.launch("command", own["command"], recipe=Profile(**built_in()["opencode"] | own))
    await host.adapter.turn("Go.")
    assert host.messages == ["unset"]


async def test_start_up_text_is_no_message_unless_nothing_else_comes(bench):
    host = await start(bench, "cat", starts_after="Ready\n")
    await host.adapter.turn("Version 1\nReady\nWork.")
    assert (host.raw, host.all(Said)) == ("start-up text: Version 1\nReady", [Said("message", "Work.")])
    await host.adapter.turn("Other words.")
    assert host.messages[-1] == "Other words."


@pytest.mark.parametrize(
    ("agent", "words", "kind"),
    [
        ("aider", "litellm.RateLimitError: 429\nRetrying in 0.2 seconds...\nDone.\nTokens: 5 sent", None),
        (
            "aider",
            "litellm.APIError: x\nRetrying in 32.0 seconds...\nlitellm.RateLimitError: 429",
            "rate_limit",
        ),
        ("mini", "Tool:\nValueError: litellm.x is missing\nExit:\n\nSaved trajectory to 'x'", None),
        ("mini", "Exit:\nLimitsExceeded\nSaved trajectory to 'x'", "crash"),
        ("copilot", "I mended the line that printed Error: no such file", None),
    ],
)
def test_only_an_error_that_ended_the_turn_is_a_failure(agent, words, kind):
    failure = Profile(**built_in()[agent]).failure(words)
    assert (failure and failure.kind) == kind


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"command": ["x", "{brief_text}"]}, "Use {brief}"),
        ({"failures": {"auth": "("}}, "no regular expression"),
    ],
)
def test_a_wrong_recipe_is_refused(wrong, message):
    with pytest.raises(ValidationError, match=re.escape(message)):
        Profile(**built_in()["mini"] | wrong)


def test_doctor_the_docs_and_the_pinned_versions_agree(user):
    user.agent("qwen", command=["qwen", "--another-way"])
    said = {finding["name"]: finding["supports"] for finding in user("doctor")["findings"]}
    assert said["qwen"] == {}
    assert re.search(r"Not installed: .*mini", user.text("doctor"))
    docs = (ROOT / "docs/agents.md").read_text()
    pins = "".join(
        (ROOT / "tests/agents" / name).read_text()
        for name in ("package.json", "more/package.json", "more/constraints.txt")
    )
    for name, tested in BUILT_IN.items():
        cells = [f"`{name}`", f"{tested['program']} {tested['version']}", *tested["supports"].values()]
        assert f"| {' | '.join(cells)} |" in docs
        assert re.search(rf"{name}[\w-]*(\": \"|==){re.escape(tested['version'])}\b", pins)
        assert name == "qwen" or said[name] == {"tested with": tested["version"], **tested["supports"]}
