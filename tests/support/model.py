"""A scripted model on loopback, for the real agent programs to talk to.

    with Model() as model:
        model.play("claude", say("Looking.") + shell("ls"), write("a.txt", "A\\n"), say("Done."))

Each request takes one step of its agent's script, and `+` joins steps into one reply.
Past the end of its script the model says "Done."
"""

import asyncio
import json
import threading
import uuid
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50  # of every reply
AGENT_AT = {"messages": "claude", "responses": "codex", "completions": "opencode"}


@dataclass(frozen=True)
class Step:
    thought: str = ""
    text: str = ""
    calls: tuple = ()  # each is {agent: (tool, input)}
    error: tuple | None = None  # status, body, headers
    holds: bool = False
    repeats: bool = False
    reached: threading.Event = field(default_factory=threading.Event, init=False)
    released: threading.Event = field(default_factory=threading.Event, init=False)

    def __add__(self, other):
        return Step(self.thought + other.thought, self.text + other.text, self.calls + other.calls)

    def release(self):
        self.released.set()

    async def asked(self):
        """Wait until the agent has asked for this step."""
        while not self.reached.is_set():
            await asyncio.sleep(0.01)


def say(text):
    return Step(text=text)


def think(text):
    return Step(thought=text)


def empty():
    return Step()


def call(**by_agent):
    """A call by the agent's own names: call(claude=("Read", {...}))."""
    return Step(calls=(by_agent,))


def shell(command):
    return call(
        claude=("Bash", {"command": command}),
        codex=("exec_command", {"cmd": command, "login": False}),
        opencode=("bash", {"command": command, "description": "A command"}),
    )


def write(path, content):
    """Make a new file. Claude Code refuses to write over one that it has not read: use `shell` there."""
    added = "".join(f"+{line}\n" for line in content.splitlines())
    return call(
        claude=("Write", {"file_path": path, "content": content}),
        codex=("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"),
        opencode=("write", {"filePath": path, "content": content}),
    )


def mcp(tool, /, **arguments):
    """A call to a tool of Outlast's MCP server."""
    named = (f"mcp__outlast__{tool}", arguments)
    return call(claude=named, codex=named, opencode=(f"outlast_{tool}", arguments))


def parallel(*steps):
    return sum(steps, Step())


def hang(then=None):
    """Say nothing until `.release()`, and then `then`."""
    return replace(then or say("Done."), holds=True)


def http_error(status, message="Scripted error", kind="api_error", headers=None, **details):
    """Repeats, since agents retry, until the next `play`."""
    body = {"type": "error", "error": {"type": kind, "code": kind, "message": message, **details}}
    return Step(error=(status, body, {"retry-after-ms": 1, **(headers or {})}), repeats=True)


def usage_limit(resets_at):
    """A subscription's limit. Claude Code reads the reset only with `subscription=True`."""
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-reset": int(resets_at),
        "x-codex-primary-used-percent": 100,
        "x-codex-primary-window-minutes": 300,
        "x-codex-primary-reset-at": int(resets_at),
    }
    return http_error(429, "Usage limit reached", "usage_limit_reached", headers, resets_at=int(resets_at))


def context_full():
    message = "prompt is too long: 2000000 tokens > 1000000 maximum"
    return http_error(400, message, "context_length_exceeded")


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def _messages(step, calls, model):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": model, "usage": usage}
    yield {"type": "message_start", "message": {**message, "content": []}}
    blocks = []
    if step.thought:
        start = {"type": "thinking", "thinking": "", "signature": "scripted"}
        blocks.append((start, {"type": "thinking_delta", "thinking": step.thought}))
    if step.text:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}))
    for name, arguments in calls:
        start = {"type": "tool_use", "id": _id("toolu"), "name": name, "input": {}}
        blocks.append((start, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
    for index, (start, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


def _codex_call(name, arguments):
    """Codex's default model reaches tools from JavaScript. `functions.NAME` calls one directly."""
    if name.startswith("functions."):
        return {
            "type": "function_call",
            "name": name.removeprefix("functions."),
            "arguments": json.dumps(arguments),
        }
    cell = arguments if name == "exec" else f"text(await tools.{name}({json.dumps(arguments)}));"
    return {"type": "custom_tool_call", "name": "exec", "input": cell}


def _responses(step, calls, model):
    items = []
    if step.thought:
        items.append({"type": "reasoning", "summary": [{"type": "summary_text", "text": step.thought}]})
    if step.text:
        content = [{"type": "output_text", "text": step.text}]
        items.append({"type": "message", "role": "assistant", "content": content})
    items += [{"call_id": _id("call"), **_codex_call(name, arguments)} for name, arguments in calls]
    response = {"id": _id("resp"), "model": model}
    yield {"type": "response.created", "response": response}
    for index, item in enumerate(items):
        item["id"] = _id("item")
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def _completions(step, calls, model):
    functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in calls]
    delta = {"role": "assistant", "reasoning_content": step.thought or None, "content": step.text or None}
    delta["tool_calls"] = [
        {"index": index, "id": _id("call"), "type": "function", "function": function}
        for index, function in enumerate(functions)
    ]
    chunk = {"id": _id("chat"), "model": model}
    yield {**chunk, "choices": [{"index": 0, "delta": delta}]}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    yield {**chunk, "choices": [end], "usage": usage}


WIRE = {"claude": _messages, "codex": _responses, "opencode": _completions}


class Model(ThreadingHTTPServer):
    """Scripts and requests go by the agent whose wire format they use: claude, codex or opencode."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = defaultdict(list)
        self._scripts = defaultdict(deque)
        self._taken = []
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        for step in self._taken:
            step.release()
        self.server_close()

    def play(self, agent, *steps):
        """Replace the agent's script."""
        self._scripts[agent] = deque(steps)

    def extend(self, agent, *steps):
        self._scripts[agent].extend(steps)

    def heard(self, agent, request=-1):
        """Every string in one request, the latest by default: what the model has been told."""
        return "\n".join(_strings(self.requests[agent][request]))

    def take(self, agent, body):
        with self._lock:
            script = self._scripts[agent]
            step = script[0] if script else say("Done.")
            if not (step.repeats or _offers_tools(body)):
                return say("A title")
            if script and not step.repeats:
                script.popleft()
            self.requests[agent].append(body)
            self._taken.append(step)
            return step


def _offers_tools(body):
    return bool(body.get("tools")) or any(item.get("tools") for item in body.get("input", []))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # tests kill agents at any moment
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if agent := AGENT_AT.get(self.path.partition("?")[0].rpartition("/")[2]):
                self._perform(self.server.take(agent, body), agent, body["model"])
            else:
                self.send_error(404)

    def _perform(self, step, agent, model):
        step.reached.set()
        if step.holds:
            step.released.wait()
        if step.error:
            status, body, headers = step.error
            return self._send(status, json.dumps(body), {"Content-Type": "application/json", **headers})
        events = WIRE[agent](step, [call[agent] for call in step.calls], model)
        stream = "".join(
            f"event: {one.get('type', 'message')}\ndata: {json.dumps(one)}\n\n" for one in events
        )
        return self._send(200, stream, {"Content-Type": "text/event-stream"})

    def _send(self, status, text, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())
