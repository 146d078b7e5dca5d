"""A host for one adapter: it records what it is told, serves the MCP tools, and ends what was started."""

import asyncio
import sys
from contextlib import suppress

import psutil
from outlast.adapters.child import Child
from outlast.adapters.contract import Call, Launch, Raw, Result, Said, Tool, Usage
from outlast.adapters.profile import make_adapter
from outlast.supervisor.system import sockets
from outlast.supervisor.worker.mcp import LINE_LIMIT, McpServer


def relay_command(socket_path):
    return [sys.executable, "-E", "-P", "-m", "outlast.supervisor.worker.relay", str(socket_path)]


async def until(reached):
    async with asyncio.timeout(60):
        while not reached():
            await asyncio.sleep(0.01)


def is_running(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Host:
    def __init__(self, worktree, scratch):
        self.worktree, self.scratch = worktree, scratch
        self.log = []  # calls at the barrier and events, in order
        self.files = {}  # the worktree's names at each call and each result
        self.processes, self.permits, self.notes = [], [], []
        self.refusals = {}  # by a word of the call's title
        self.gate = (
            asyncio.Event()
        )  # calls, notes and questions that say "held" wait for it, and "slow" permits
        self.permission = "Nobody is here to allow that."
        self.questions, self.chunks, self.outputs = [], [], {}
        self.values = []  # the answers to a form; after them, it is rejected
        schema = {"type": "object", "properties": {"text": {"type": "string"}}}
        self.mcp = McpServer([Tool("note", "Keep a note.", schema, self._note)], [])
        self.offer = self.mcp.offer

    async def start(self, kind, command, env, checkout=None, **options):
        self.scratch.mkdir()
        path = self.scratch / "socket"
        listener = sockets.listen(str(path))
        self.server = await asyncio.start_unix_server(self.mcp.serve, sock=listener, limit=LINE_LIMIT)
        launch = Launch(
            command,
            self.worktree,
            checkout or self.worktree,
            env,
            self.scratch,
            relay_command(path),
            **options,
        )
        self.adapter = make_adapter(kind, launch, self)

    async def stop(self):
        self._find_descendants()
        await self.adapter.close()
        await self.kill()
        self.server.close()

    async def kill(self):
        """kill -9 to every process that this host started, and to what was seen below them."""
        self._find_descendants()
        for process in self.processes:
            with suppress(psutil.Error):
                process.kill()
        await until(lambda: not any(map(is_running, self.processes)))

    def _find_descendants(self):
        for process in list(filter(is_running, self.processes)):
            with suppress(psutil.Error):
                self.processes += [
                    one for one in process.children(recursive=True) if one not in self.processes
                ]

    async def start_program(self, command, cwd, env, *, merge_stderr=False):
        child = await Child.start(command, cwd, env, merge_stderr=merge_stderr)
        with suppress(psutil.NoSuchProcess):
            self.processes.append(psutil.Process(child.pid))
        return child

    async def barrier(self, call):
        self._record(call)
        if "held" in call.title:
            await self.gate.wait()
        return next((why for word, why in self.refusals.items() if word in call.title), None)

    async def permit(self, call, why):
        self.permits.append((call, why))
        if "slow" in call.title:
            try:
                await self.gate.wait()
            except asyncio.CancelledError:
                self.permits.pop()
                raise
        return self.permission

    def belongs_outside(self, call):
        return False

    async def run_outside(self, call):
        return None

    async def ask(self, question, options=()):
        self.questions.append((question, list(options)))
        if "held" in question:
            await self.gate.wait()
        return f"Answer number {len(self.questions)}."

    async def ask_for_value(self, question, options):
        self.questions.append((question, list(options)))
        return self.values.pop(0) if self.values else None

    async def waits_for(self, commands):
        return False

    async def emit(self, event):
        self._record(event)

    def alive(self, chunk=""):
        self.chunks.append(chunk)

    def printed(self, call, text, *, whole=False):
        self.outputs[call] = text if whole else self.outputs.get(call, "") + text

    def _record(self, entry):
        self.log.append(entry)
        if isinstance(entry, Call | Result):
            key = ("before", entry.id) if isinstance(entry, Call) else ("after", entry.call)
            self.files[key] = {path.name for path in self.worktree.iterdir()} - {".git"}

    async def _note(self, arguments):
        self.notes.append(arguments)
        if "held" in str(arguments):
            await self.gate.wait()
        return "Noted."

    def all(self, *kinds):
        return [entry for entry in self.log if isinstance(entry, kinds)]

    @property
    def messages(self):
        return [said.text for said in self.all(Said) if said.kind == "message"]

    @property
    def statuses(self):
        return [result.status for result in self.all(Result)]

    @property
    def cost(self):
        return sum(usage.cost_usd for usage in self.all(Usage))

    @property
    def raw(self):
        return "\n".join(f"{raw.title}: {raw.text}" for raw in self.all(Raw))
