"""Our MCP server: tools and resources, as JSON lines on a socket."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from ...adapters.contract import MCP_SERVER, Json, Tool
from ...adapters.json_fields import encode, parse, string, table

LINE_LIMIT = 64 * 1024 * 1024
VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
PARSE_ERROR, NO_METHOD, BAD_PARAMS, INTERNAL_ERROR = -32700, -32601, -32602, -32603


@dataclass(frozen=True)
class Resource:
    uri: str
    name: str
    read: Callable[[], Awaitable[str]]


class _RpcError(Exception):
    """Carries a JSON-RPC error's code and message."""


class McpServer:
    def __init__(self, tools: list[Tool], resources: list[Resource], unlisted: Sequence[Tool] = ()) -> None:
        self._unlisted = {tool.name: tool for tool in unlisted}  # for our own commands, and not for the model
        self._tools = {tool.name: tool for tool in tools}
        self._resources = {resource.uri: resource for resource in resources}

    def offer(self, tool: Tool) -> None:
        (self._tools if tool.listed else self._unlisted)[tool.name] = tool

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """One connection. Its requests run side by side, and are cancelled if the caller goes."""
        running: dict[asyncio.Task[None], object] = {}
        # Python 3.11 logs a traceback for a connection's task that ends cancelled.
        with closing(writer), suppress(ConnectionError, asyncio.CancelledError):
            try:
                while line := await reader.readline():
                    self._dispatch(parse(line.decode(errors="replace")), writer, running)
            except ValueError:
                writer.write(_error(None, PARSE_ERROR, f"a request is limited to {LINE_LIMIT >> 20} MB"))
            finally:
                for task in running:
                    task.cancel()

    def _dispatch(
        self, message: Json | None, writer: asyncio.StreamWriter, running: dict[asyncio.Task[None], object]
    ) -> None:
        if message is None:
            writer.write(_error(None, PARSE_ERROR, "each line must be one JSON object"))
        elif message.get("method") == "notifications/cancelled":
            for task, request in running.items():
                if request == table(message, "params").get("requestId"):
                    task.cancel()
        elif "method" in message and "id" in message:
            task = asyncio.create_task(self._reply(message, writer))
            running[task] = message["id"]
            task.add_done_callback(running.pop)

    async def _reply(self, request: Json, writer: asyncio.StreamWriter) -> None:
        try:
            result = await self._handle(string(request["method"]), table(request, "params"))
            writer.write(encode({"jsonrpc": "2.0", "id": request["id"], "result": result}))
        except _RpcError as refusal:
            writer.write(_error(request["id"], *refusal.args))
        except Exception as error:  # the caller must not wait for ever on a fault of ours
            writer.write(_error(request["id"], INTERNAL_ERROR, repr(error)))

    async def _handle(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                asked = params.get("protocolVersion")
                return {
                    "protocolVersion": asked if asked in VERSIONS else VERSIONS[-1],
                    "capabilities": {"tools": {}, "resources": {}},
                    "serverInfo": {"name": MCP_SERVER, "version": "1"},
                }
            case "ping":
                return {}
            case "tools/list":
                return {"tools": [_describe(tool) for tool in self._tools.values()]}
            case "tools/call":
                return await self._call(string(params.get("name")), table(params, "arguments"))
            case "resources/list":
                return {"resources": [{"uri": one.uri, "name": one.name} for one in self._resources.values()]}
            case "resources/templates/list":
                return {"resourceTemplates": []}
            case "resources/read":
                return await self._read(string(params.get("uri")))
            case _:
                raise _RpcError(NO_METHOD, f"no method {method!r}")

    async def _call(self, name: str, arguments: Json) -> Json:
        tool = self._tools.get(name) or self._unlisted.get(name)
        if tool is None:
            raise _RpcError(BAD_PARAMS, f"no tool {name!r}; there are: {', '.join(self._tools)}")
        try:
            text, refused = await tool.run(arguments), False
        except ValueError as refusal:
            text, refused = str(refusal), True
        return {"content": [{"type": "text", "text": text}], "isError": refused}

    async def _read(self, uri: str) -> Json:
        if uri not in self._resources:
            raise _RpcError(BAD_PARAMS, f"no resource {uri!r}; there are: {', '.join(self._resources)}")
        return {"contents": [{"uri": uri, "text": await self._resources[uri].read()}]}


def _describe(tool: Tool) -> Json:
    return {"name": tool.name, "description": tool.description, "inputSchema": tool.schema}


def _error(request: object, code: int, message: str) -> bytes:
    return encode({"jsonrpc": "2.0", "id": request, "error": {"code": code, "message": message}})
