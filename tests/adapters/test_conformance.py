"""What every adapter must do, with the real programs. OpenCode stands for ACP."""

import asyncio
import time

import pytest
from outlast.adapters.contract import Call, ConversationLost, Failed, Raw, Result, Said, Todo, Unheld, Usage

from ..support import model as m
from .host import is_running, until

REAL = ["claude", "codex", "opencode"]
every = pytest.mark.parametrize("agent", [*REAL, "command"])
real = pytest.mark.parametrize("agent", REAL)

WAITS = "touch begun; until [ -e go ]; do sleep 0.05; done; touch ended"
TODO = m.call(
    claude=("TaskCreate", {"subject": "Mend it", "description": "Soon"}),
    codex=("update_plan", {"plan": [{"step": "Mend it", "status": "pending"}]}),
    opencode=("todowrite", {"todos": [{"content": "Mend it", "status": "pending", "priority": "high"}]}),
)


async def running(bench, agent, script):
    """An agent that runs a shell script and then says "Done."."""
    if agent == "command":
        return await bench.launch("command", ["sh", "-c", f"cat > ../heard; {script}; echo Done."])
    return await bench.start(agent, m.shell(script))


def heard(bench, agent):
    return (bench.folder / "heard").read_text() if agent == "command" else bench.model.heard(agent)


async def failure(host):
    with pytest.raises(Failed) as raised:
        await host.adapter.turn("Go.")
    return raised.value.failure


@every
async def test_takes_a_long_prompt_and_then_another(bench, agent):
    host = await running(bench, agent, "pwd -P > here")
    prompt = "/help is no command here: 'é' \u2028 " + "many words " * 13_000 + "end"
    await host.adapter.turn(prompt)
    assert prompt in heard(bench, agent)
    assert (bench.worktree / "here").read_text() == f"{bench.worktree.resolve()}\n"
    assert not await host.adapter.steer("Too late.")
    await host.adapter.turn("A lone \ud800 surrogate.")
    assert "A lone ? surrogate." in heard(bench, agent)
    assert host.messages == ["Done.", "Done."]
    assert host.raw == ""


@every
async def test_a_missing_program_is_not_installed(bench, agent):
    with pytest.raises(Failed, match="no-such-agent") as raised:
        host = await bench.launch("acp" if agent == "opencode" else agent, ["no-such-agent"])
        await host.adapter.turn("Go.")
    assert raised.value.failure.kind == "not_installed"


@every
async def test_a_stale_conversation_is_lost(bench, agent):
    stale = "ses_000000000000000000000000" if agent == "opencode" else "11111111-1111-4111-8111-111111111111"
    with pytest.raises(ConversationLost):
        if agent == "command":
            await bench.launch("command", ["true"], conversation=stale)
        await bench.start(agent, conversation=stale)


@every
async def test_death_in_a_call_is_a_crash_and_the_conversation_goes_on(bench, agent):
    host = await running(bench, agent, WAITS)
    turn = asyncio.create_task(failure(host))
    await until((bench.worktree / "begun").exists)
    if agent == "claude":  # it notes the call at once, but writes its conversation a moment later
        await until(
            lambda: any(
                '"type":"assistant"' in path.read_text()
                for path in bench.home.glob(".claude/projects/*/*.jsonl")
            )
        )
    await host.kill()
    assert (await turn).kind == "crash"
    assert "SIGKILL" in (await turn).message
    assert (host.adapter.conversation is None) == (agent == "command")
    if agent != "command":
        again = await bench.start(agent, m.say("Back."), conversation=host.adapter.conversation)
        await again.adapter.turn("Carry on.")
        assert "Go." in heard(bench, agent)
        assert [entry for entry in again.log if not isinstance(entry, Usage)] == [Said("message", "Back.")]


@real
async def test_each_call_is_held_once_and_ends_once_in_order(bench, agent):
    host = await bench.start(
        agent,
        m.think("Where?") + m.say("Looking.") + m.shell("sleep 0.2; echo out; touch a"),
        m.write("b", "B\n"),
        m.shell("sh -c 'exit 3'"),
        m.mcp("note", text="kept"),
        TODO,
    )
    await host.adapter.turn("Go.")
    story = host.all(Said, Call, Result, Unheld, Raw)
    assert story[:2] == [Said("thought", "Where?"), Said("message", "Looking.")]
    assert story[-1] == Said("message", "Done.")
    assert [type(entry) for entry in story[2:-1]] == [Call, Result] * 5
    calls, results = host.all(Call), host.all(Result)
    assert [call.id for call in calls] == [result.call for result in results]
    assert [(call.kind, call.title) for call in calls[:4]] == [
        ("shell", "sleep 0.2; echo out; touch a"),
        ("edit", "b"),
        ("shell", "sh -c 'exit 3'"),
        ("mcp", "outlast note"),
    ]
    assert [[bench.worktree / path for path in call.paths] for call in calls[:2]] == [
        [],
        [bench.worktree / "b"],
    ]
    assert host.statuses == ["ok", "ok", "failed", "ok", "ok"]
    assert (results[0].output.strip(), results[3].output) == ("out", "Noted.")
    seen = [host.files[when, call.id] for call in calls[:2] for when in ("before", "after")]
    assert seen == [set(), {"a"}, {"a"}, {"a", "b"}]
    assert (calls[3].tool, calls[3].input) == ("mcp__outlast__note", {"text": "kept"})
    assert host.notes == [{"text": "kept"}]
    assert host.all(Todo) == [Todo([("Mend it", "pending")])]
    assert host.permits == []


@real
async def test_a_held_call_waits_and_a_refused_one_never_runs(bench, agent):
    steps = (
        m.shell("touch held"),
        m.shell("touch refused"),
        m.parallel(m.shell("touch x"), m.write("y", "Y\n")),
    )
    host = await bench.start(agent, *steps)
    host.refusals["refused"] = "Not on a Friday."
    turn = asyncio.create_task(host.adapter.turn("Go."))
    await until(lambda: host.all(Call))
    await asyncio.wait([turn], timeout=0.5)  # time for a barrier that does not hold to show it
    assert not (bench.worktree / "held").exists()
    host.gate.set()
    await turn
    assert {path.name for path in bench.worktree.iterdir()} == {".git", "held", "x", "y"}
    assert host.statuses == ["ok", "denied", "ok", "ok"]
    assert len(host.all(Call)) == 4
    assert "Not on a Friday" in heard(bench, agent)


@real
async def test_a_barrier_that_breaks_lets_nothing_through(bench, agent):
    async def broken(call):
        raise OSError("the disk is full")

    host = await bench.start(agent, m.shell("touch a"))
    host.barrier = broken
    with pytest.raises(OSError, match="the disk is full"):
        await host.adapter.turn("Go.")
    await host.stop()
    assert not (bench.worktree / "a").exists()


@real
async def test_steering_reaches_the_model_before_the_turn_ends(bench, agent):
    last = m.hang(m.say("Finished."))
    host = await bench.start(agent, m.shell(WAITS))
    turn = asyncio.create_task(host.adapter.turn("Go."))
    await until((bench.worktree / "begun").exists)
    assert await host.adapter.steer("Use tabs.")
    assert await host.adapter.steer("And be brief.")
    (bench.worktree / "go").touch()
    await turn
    assert "Use tabs." in heard(bench, agent)
    assert "And be brief." in heard(bench, agent)
    assert (host.statuses, (bench.worktree / "ended").exists()) == (["ok"], True)

    bench.model.play(agent, last)
    turn = asyncio.create_task(host.adapter.turn("Again."))
    await last.asked()
    assert await host.adapter.steer("One more thing.")
    last.release()
    await turn
    assert heard(bench, agent).count("One more thing.") == 1
    assert host.raw == ""


@real
async def test_usage_counts_each_reply_once_across_turns_and_reopening(bench, agent):
    host = await bench.start(agent)
    await host.adapter.turn("One.")
    one = host.cost
    await host.adapter.turn("Two.")
    await host.stop()
    again = await bench.start(agent, conversation=host.adapter.conversation, spent=host.cost)
    await again.adapter.turn("Three.")
    assert one > 0
    assert (host.cost, again.cost) == pytest.approx((2 * one, one))
    spent = host.all(Usage) + again.all(Usage)
    assert sum(usage.input_tokens for usage in spent) == 3 * m.INPUT_TOKENS
    assert sum(usage.output_tokens for usage in spent) == 3 * m.OUTPUT_TOKENS


@real
async def test_errors_are_named_and_never_spoken(bench, agent):
    host = await bench.start(agent)
    for kind, step in [
        ("auth", m.http_error(401, "Incorrect API key", "authentication_error")),
        ("provider", m.http_error(500)),
        ("rate_limit", m.http_error(429, "Rate limit reached", "rate_limit_error")),
        ("context_full", m.context_full()),
    ]:
        bench.model.play(agent, step)
        failed = await failure(host)
        assert failed.kind == kind, failed
    assert host.messages == []


@pytest.mark.parametrize(("agent", "options"), [("claude", {"subscription": True}), ("codex", {})])
async def test_a_usage_limit_says_when_it_resets(bench, agent, options):
    resets_at = int(time.time()) + 7200
    host = await bench.start(agent, m.shell("true"), m.usage_limit(resets_at), **options)
    failed = await failure(host)
    assert (failed.kind, failed.resets_at) == ("rate_limit", resets_at)
    assert host.messages == []
    assert sum(usage.input_tokens for usage in host.all(Usage)) == m.INPUT_TOKENS
    await host.stop()
    again = await bench.start(
        agent, m.usage_limit(resets_at), conversation=host.adapter.conversation, **options
    )
    assert (await failure(again)).kind == "rate_limit"
    assert again.all(Usage) == []


@pytest.mark.parametrize(
    ("agent", "model"), [("claude", "claude-sonnet-4-5"), ("codex", "gpt-5"), ("opencode", "scripted/second")]
)
async def test_the_chosen_model_is_asked_and_an_empty_reply_says_nothing(bench, agent, model):
    host = await bench.start(agent, *[m.empty()] * 4, model=model)
    await host.adapter.turn("Go.")
    assert bench.model.requests[agent][0]["model"] == model.removeprefix("scripted/")
    assert host.all(Said, Call) == []


@real
async def test_close_stops_a_cancelled_turn(bench, agent):
    host = await bench.start(agent, m.shell("touch held"))
    turn = asyncio.create_task(host.adapter.turn("Go."))
    await until(lambda: host.all(Call))
    turn.cancel()
    await asyncio.wait([turn])
    await host.adapter.close()
    await until(lambda: not is_running(host.processes[0]))
    assert not (bench.worktree / "held").exists()
    assert len(bench.model.requests[agent]) == 1
