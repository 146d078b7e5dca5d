"""An ACP agent that follows a JSON script and calls no model, for the demo and for tests.

    python -m outlast.adapters.scripted SCRIPT.json [PROMPTS.jsonl]

The script is a list of steps, each named by one key of `ScriptedAgent.steps`. A refused call is skipped.
"""

import itertools
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

Json = dict[str, Any]

INTRODUCTION = {
    "protocolVersion": 1,
    "agentCapabilities": {"loadSession": True},
    "agentInfo": {"name": "scripted", "title": "Scripted agent (no model)", "version": "1"},
}
MOST_STREAMED = 32_000  # bytes
OPTIONS = [{"optionId": kind, "kind": kind, "name": kind} for kind in ("allow_once", "reject_once")]


class RequestError(Exception):
    """Becomes the error of the request in hand."""


class CallCancelled(Exception):
    """The turn was cancelled before a call could begin, so the next prompt makes that call."""


class ScriptedAgent:
    def __init__(self, script: list[Json], log: Path | None) -> None:
        self.script = deque(script)
        self.log = log
        self.prompts: list[str] = []
        self.session: Json = {}
        self.call_id = ""
        self.ids = itertools.count()
        self.requests: queue.Queue[Json] = queue.Queue()
        self.answers: queue.Queue[Json] = queue.Queue()
        self.cancelled = threading.Event()
        self.shell: subprocess.Popen[bytes] | None = None
        self.steps: dict[str, Callable[[Json], object]] = {
            "say": lambda step: self.speak("agent_message_chunk", step["say"]),
            "think": lambda step: self.speak("agent_thought_chunk", step["think"]),
            "shell": lambda step: self.call("execute", step["shell"], {"command": step["shell"]}, self.run),
            "write": self.write,
            "tool": self.tool,
            "todo": self.todo,
            "expect": self.expect,
            "sleep": lambda step: self.cancelled.wait(step["sleep"]),
            "error": self.fail,
            "die": lambda _: os.kill(os.getpid(), signal.SIGKILL),
        }

    def listen(self) -> None:
        """Steps run on another thread, so that a cancel is heard in the middle of a step."""
        for line in sys.stdin.buffer:
            message = json.loads(line)
            if "method" not in message:
                self.answers.put(message)
            elif "id" in message:
                self.cancelled.clear()
                self.requests.put(message)
            elif message["method"] == "session/cancel":
                self.cancel()
        self.cancel()

    def cancel(self) -> None:
        self.cancelled.set()
        if shell := self.shell:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)

    def serve(self) -> None:
        while request := self.requests.get():
            try:
                send(id=request["id"], result=self.answer(request["method"], request["params"]))
            except RequestError as refusal:
                send(id=request["id"], error={"code": refusal.args[0], "message": refusal.args[1]})

    def answer(self, method: str, params: Json) -> Json:
        if method == "initialize":
            return INTRODUCTION
        if method in ("session/new", "session/load"):
            self.session = {"sessionId": f"scripted-{uuid.uuid4().hex}", **params}
            return {"sessionId": self.session["sessionId"]}
        if method == "session/prompt":
            return {"stopReason": self.play("".join(block["text"] for block in params["prompt"]))}
        raise RequestError(-32601, f"no method {method}")

    def play(self, prompt: str) -> str:
        self.prompts.append(prompt)
        if self.log:
            with self.log.open("a") as log:
                log.write(json.dumps(prompt) + "\n")
        while self.script and not self.cancelled.is_set() and "end" not in (step := self.script.popleft()):
            if not (name := next((name for name in self.steps if name in step), None)):
                raise RequestError(-32603, f"the script has an unknown step: {step}")
            try:
                self.steps[name](step)
            except CallCancelled:
                self.script.appendleft(step)
                return "cancelled"
        return "cancelled" if self.cancelled.is_set() else "end_turn"

    def update(self, kind: str, /, **fields: Any) -> None:
        update = {"sessionUpdate": kind, **fields}
        send(method="session/update", params={"sessionId": self.session["sessionId"], "update": update})

    def speak(self, kind: str, text: str) -> None:
        self.update(kind, messageId=uuid.uuid4().hex, content={"type": "text", "text": text})

    def todo(self, step: Json) -> None:
        entries = [{"content": text, "status": status, "priority": "medium"} for text, status in step["todo"]]
        self.update("plan", entries=entries)

    def expect(self, step: Json) -> None:
        if not any(step["expect"] in prompt for prompt in self.prompts):
            raise RequestError(-32603, f"the script expected to be told {step['expect']!r}")

    def fail(self, step: Json) -> None:
        raise RequestError(-32603, step["error"])

    def call(self, kind: str, title: str, given: Json, act: Callable[[Json], tuple[bool, str]]) -> None:
        self.call_id = uuid.uuid4().hex
        call = {"toolCallId": self.call_id, "kind": kind, "title": title, "rawInput": given}
        self.update("tool_call", **call, status="pending")
        params = {"sessionId": self.session["sessionId"], "toolCall": call, "options": OPTIONS}
        send(id=next(self.ids), method="session/request_permission", params=params)
        outcome = self.answers.get()["result"]["outcome"]
        if outcome["outcome"] == "cancelled":
            raise CallCancelled
        allowed = outcome["optionId"] == "allow_once"
        try:
            worked, output = act(given) if allowed and not self.cancelled.is_set() else (False, "Not run.")
        except OSError as error:
            worked, output = False, str(error)
        status = "completed" if worked else "failed"
        self.update(
            "tool_call_update", toolCallId=call["toolCallId"], status=status, content=as_content(output)
        )

    def run(self, given: Json) -> tuple[bool, str]:
        with tempfile.TemporaryFile() as output:  # a pipe would stay open in a background child
            self.shell = subprocess.Popen(
                ["sh", "-c", given["command"]],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            if self.cancelled.is_set():
                self.cancel()
            code, self.shell = self.follow(self.shell, output.fileno()), None
            output.seek(0)
            return code == 0, output.read().decode(errors="replace") + (f"Exit code {code}" if code else "")

    def follow(self, shell: subprocess.Popen[bytes], output: int) -> int:
        """Wait for a command, and meanwhile pass on what it has printed."""
        sent = b""
        ended = threading.Thread(target=shell.wait, daemon=True)
        ended.start()
        while ended.join(0.2) or ended.is_alive():
            printed = os.pread(output, MOST_STREAMED, max(os.fstat(output).st_size - MOST_STREAMED, 0))
            if printed != sent:
                sent = printed
                content = as_content(printed.decode(errors="replace"))
                self.update(
                    "tool_call_update", toolCallId=self.call_id, status="in_progress", content=content
                )
        return shell.returncode

    def write(self, step: Json) -> None:
        def act(given: Json) -> tuple[bool, str]:
            Path(given["path"]).parent.mkdir(parents=True, exist_ok=True)
            return True, f"Wrote {Path(given['path']).write_bytes(given['content'].encode())} bytes."

        self.call("edit", step["write"], {"path": step["write"], "content": step["content"]}, act)

    def tool(self, step: Json) -> None:
        server = self.session["mcpServers"][0]
        name = f"mcp__{server['name']}__{step['tool']}"
        self.call("other", name, step.get("args", {}), lambda given: call_mcp(server, step["tool"], given))


def as_content(text: str) -> list[Json]:
    return [{"type": "content", "content": {"type": "text", "text": text}}]


def call_mcp(server: Json, name: str, arguments: Json) -> tuple[bool, str]:
    """Outlast's server takes a call without the handshake."""
    request = {"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    command = [server["command"], *server["args"]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdin and process.stdout
        print(json.dumps({"jsonrpc": "2.0", **request}), file=process.stdin, flush=True)
        reply = json.loads(process.stdout.readline() or '{"error": {"message": "The server is gone."}}')
    if "error" in reply:
        return False, reply["error"]["message"]
    return not reply["result"]["isError"], reply["result"]["content"][0]["text"]


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def crash(fault: threading.ExceptHookArgs) -> None:
    print(f"the script broke: {fault.exc_value!r}", file=sys.stderr, flush=True)
    os._exit(1)


def main(script: str, log: str | None = None) -> None:
    agent = ScriptedAgent(json.loads(Path(script).read_bytes()), Path(log) if log else None)
    threading.excepthook = crash
    threading.Thread(target=agent.serve, daemon=True).start()
    agent.listen()


if __name__ == "__main__":
    main(*sys.argv[1:])
