"""A scripted model on loopback, for the real agent programs to talk to.

    with Model() as model:
        model.play("claude", say("Looking.") + shell("ls"), write("a.txt", "A\\n"), say("Done."))

Each request takes one step of its agent's script, and `+` joins steps into one reply.
Past the end of its script the model says "Done.", or what else ends that agent's turn.
"""

import asyncio
import json
import shlex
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
        codex=("exec_command", {"cmd": command}),
        opencode=("bash", {"command": command, "description": "A command"}),
        gemini=("run_shell_command", {"command": command, "description": "A command"}),
        qwen=("run_shell_command", {"command": command, "description": "A command"}),
        copilot=("bash", {"command": command, "description": "A command"}),
        mini=("bash", {"command": command}),
    )


def read(path):
    return call(
        claude=("Read", {"file_path": path}),
        opencode=("read", {"filePath": path}),
        gemini=("read_file", {"file_path": path}),
        qwen=("read_file", {"file_path": path}),
        copilot=("view", {"path": path}),
    )


def write(path, content):
    """Make a new file. Claude Code refuses to write over one that it has not read: use `shell` there.

    Qwen Code and Copilot CLI want an absolute path, and aider a relative one.
    """
    added = "".join(f"+{line}\n" for line in content.splitlines())
    return call(
        claude=("Write", {"file_path": path, "content": content}),
        codex=("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"),
        opencode=("write", {"filePath": path, "content": content}),
        gemini=("write_file", {"file_path": path, "content": content}),
        qwen=("write_file", {"file_path": path, "content": content}),
        copilot=("create", {"path": path, "file_text": content}),
        aider=f"\n{path}\n```\n{content}```\n",  # it has no tools, and finds whole files in the reply
        mini=("bash", {"command": f"printf %s {shlex.quote(content)} > {shlex.quote(path)}"}),
    )


def mcp(tool, server="outlast", /, **arguments):
    """A call to an MCP tool. mini-swe-agent has the command of the same name instead."""
    named = (f"mcp__{server}__{tool}", arguments)
    return call(
        claude=named,
        codex=named,
        opencode=(f"{server}_{tool}", arguments),
        gemini=(f"mcp_{server}_{tool}", arguments),
        qwen=named,
        copilot=(f"{server}-{tool}", arguments),
        mini=("bash", {"command": shlex.join([server, tool, *map(str, arguments.values())])}),
    )


def done(agent):
    ending = shell("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT") if agent == "mini" else Step()
    return say("Done.") + ending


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


def _whole_completion(step, calls, model):
    first, last = _completions(step, calls, model)
    return {**last, "choices": [{**last["choices"][0], "message": first["choices"][0]["delta"]}]}


def _contents(step, calls, model):
    parts = [{"text": step.thought, "thought": True}] * bool(step.thought)
    parts += [{"text": step.text}] * bool(step.text)
    parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls]
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    yield {"candidates": [candidate], "usageMetadata": usage}


WIRE = {"claude": _messages, "codex": _responses, "opencode": _completions}
MORE_WIRE = {"gemini": _contents, **dict.fromkeys(("qwen", "copilot", "aider", "mini"), _completions)}


class Model(ThreadingHTTPServer):
    """Scripts and requests go by agent: the one that the URL's path begins with, else by the wire format."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = defaultdict(list)
        self.authorizations = set()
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
            step = script[0] if script else done(agent)
            if not (step.repeats or _offers_tools(body) or agent == "aider"):
                return say("A title")
            if script and not step.repeats:
                script.popleft()
            self.requests[agent].append(body)
            self._taken.append(step)
            return step


def _offers_tools(body):
    return bool(body.get("tools")) or any(item.get("tools") for item in body.get("input", []))


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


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
            self.server.authorizations.add(self.headers.get("Authorization"))
            parts = self.path.partition("?")[0].split("/")
            body.setdefault("model", parts[-1].partition(":")[0])  # Gemini's API has it in the path
            if agent := parts[1] if parts[1] in MORE_WIRE else AGENT_AT.get(parts[-1]):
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
        calls = [call[agent] for call in step.calls]
        if agent == "aider":
            step, calls = replace(step, text=step.text + "".join(calls)), []
        if agent == "mini":  # the one that does not stream
            whole = _whole_completion(step, calls, model)
            return self._send(200, json.dumps(whole), {"Content-Type": "application/json"})
        events = (WIRE | MORE_WIRE)[agent](step, calls, model)
        stream = "".join(map(_event, events))
        return self._send(200, stream, {"Content-Type": "text/event-stream"})

    def _send(self, status, text, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())
