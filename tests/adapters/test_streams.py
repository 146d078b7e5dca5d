"""The stream readers, on recordings of the real programs that are cut, reordered and mangled."""

import asyncio
import json
import sys
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from outlast.adapters.child import OUTPUT_LIMIT
from outlast.adapters.contract import Call, ConversationLost, Failed, Raw, Result, Unheld
from outlast.adapters.stream import LINE_LIMIT

from .host import Host
from .replay import WAIT

HERE = Path(__file__).parent
every = pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
WRONG = [None, True, -1, 1e308, float("nan"), "", "\ud800", [], [[]], [None, "x"], {}, {"type": {}}]


def recording(agent):
    return (HERE / "recordings" / f"{agent}.jsonl").read_bytes().splitlines(keepends=True)


async def replay(agent, lines, patience=30):
    """The host, and whether the turn finished. Checks what must hold of any stream."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lines").write_bytes(b"".join(lines))
        command = [sys.executable, "-I", "-S", str(HERE / "replay.py"), str(folder / "lines"), str(patience)]
        host = Host(folder, folder / "scratch")
        await host.start("acp" if agent == "opencode" else agent, command, {})
        try:
            async with asyncio.timeout(60):
                await host.adapter.open(None)
                await host.adapter.turn("Go.")
            finished = True
        except (Failed, ConversationLost):
            finished = False
        finally:
            await host.stop()
    json.dumps([asdict(entry) for entry in host.log], ensure_ascii=False).encode()  # all valid Unicode
    begun = Counter(getattr(entry, "call", entry).id for entry in host.all(Call, Unheld))
    assert Counter(result.call for result in host.all(Result)) <= begun <= Counter(set(begun))
    return host, finished


def places(value):
    """Every (container, key) within a message."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def mangle(line, chance):
    message = json.loads(line)
    if found := list(places(message)):
        container, key = chance.choice(found)
        container[key] = chance.choice(WRONG)
    return json.dumps(message).encode() + b"\n"


@every
async def test_a_whole_recording_finishes(agent):
    host, finished = await replay(agent, recording(agent))
    assert (finished, host.messages, host.statuses, host.raw) == (True, ["Looking.", "Done."], ["ok"] * 3, "")


@every
@given(data=st.data())
def test_a_cut_stream_never_looks_finished(agent, data):
    whole = b"".join(recording(agent)).rstrip()
    lost = data.draw(st.integers(1, 600) | st.integers(1, len(whole)))
    assert not asyncio.run(replay(agent, [whole[:-lost]]))[1]


@every
@given(chance=st.randoms(use_true_random=True))
def test_a_mangled_stream_ends_in_a_true_outcome(agent, chance):
    lines = recording(agent)
    start = chance.choice([0, *[len(lines) - lines[::-1].index(WAIT + b"\n")] * 3])  # mostly within the turn
    lines[start:] = [mangle(line, chance) if chance.random() < 0.5 else line for line in lines[start:]]
    for _ in range(chance.randrange(6)):
        if len(lines) - start < 2:  # one must be left, to put the copies beside
            break
        line = lines.pop(chance.randrange(start, len(lines)))
        for copy in chance.choice([[], [line], [line, line], [line[: len(line) // 2] + b"\xff\n"]]):
            lines.insert(chance.randrange(start, len(lines)), copy)
    asyncio.run(replay(agent, lines, patience=0.05))


@every
async def test_odd_lines_are_kept_and_the_turn_goes_on(agent):
    odd = [
        b"plain text \xff here",
        '{"novel": "one\u2028line"}'.encode(),
        rb'{"type": "novel", "method": "novel", "text": "lone \ud800"}',
        b'{"type": "assistant", "message": 7, "method": "session/update", "params": []}',
        b"[" * 100_000,
        b'{"big": "' + b"word " * 4_000_000 + b'end"}',
    ]
    *lines, last = [line.replace(b'"Done."', rb'"Done \udc00."') for line in recording(agent)]
    host, finished = await replay(agent, [*lines, *(line + b"\n" for line in odd), last])
    assert (finished, host.messages[-1]) == (True, "Done ?.")
    texts = [raw.text for raw in host.all(Raw)]
    for text, part in zip(
        texts, ["text \ufffd here", "one\u2028line", "lone ?", "7", "[[[", 'end"}'], strict=True
    ):
        assert part in text
    assert len(texts[-1]) <= OUTPUT_LIMIT


async def test_a_line_past_the_limit_is_a_marked_cut():
    *lines, last = recording("claude")
    host, finished = await replay("claude", [*lines, b'{"big": "' + b"x" * LINE_LIMIT + b'"}\n', last])
    (raw,) = host.all(Raw)
    assert finished
    assert "bytes cut]" in raw.text
    assert len(raw.text) <= OUTPUT_LIMIT
