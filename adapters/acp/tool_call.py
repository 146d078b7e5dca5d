"""A call of an ACP agent, pieced together from its updates. Each agent leaves out something else."""

import re

from ..contract import MCP_SERVER, Call, CallKind, Json, Launch
from ..json_fields import string, table, tables, text_of
from ..recipe import Recipe
from ..titles import paths_title, tool_title

KINDS: dict[str, CallKind] = {
    **dict.fromkeys(("edit", "delete", "move"), "edit"),
    "execute": "shell",
    "read": "read",
    "search": "search",
    "fetch": "fetch",
}
PATH_FIELDS = ("path", "file_path", "filePath")  # for a call that gives no locations
FOLDER_FIELDS = ("workdir", "directory", "cwd")
OUTSIDE_FIELDS = {"filepath", "parentDir"}  # all that OpenCode gives when it asks to leave the worktree
FOLDER_TEXT = re.compile(r"\[in (.+?)\]")  # Gemini CLI gives no arguments, and a command as its title
NAME_IN_ID = re.compile(r"(\w+?)__")  # and the tool's name only in the call's id
MCP_TOOLS = (r"^mcp__(\S+?)__(\S+) \S*$", rf"^(?:mcp_)?({MCP_SERVER})[_-]+(\w+) \S*$")


class ToolCall:
    def __init__(self, name: str, launch: Launch, recipe: Recipe) -> None:
        self.input: Json = {}
        self._id = name
        self._launch = launch
        self._mcp_tools = [pattern for pattern in (*MCP_TOOLS, recipe.mcp_tools) if pattern]
        self._command_result = recipe.command_result
        self._fields: Json = {}
        self._gives_input = False
        self._lacks_command = False
        self._tool = ""
        self._kind: CallKind = "other"
        self._locations: dict[str, None] = {}

    def merge(self, update: Json) -> None:
        """Add an update. The first title is often the tool's name, and a later one may cover only part of the call."""
        self._tool = self._tool or string(table(update, "_meta").get("toolName") or update.get("title"))
        if self._kind == "other":
            self._kind = KINDS.get(string(update.get("kind")), "other")
        self._gives_input |= "rawInput" in update
        if "sessionUpdate" in update and (given := table(update, "rawInput")):
            self._lacks_command = self._kind == "shell" and "command" not in given
        self.input = self.input | table(update, "rawInput")
        locations = [*tables(update.get("locations")), *tables(update.get("content"))]  # the latter, of diffs
        self._locations |= dict.fromkeys(string(location.get("path")) for location in locations)
        self._fields |= {key: value for key, value in update.items() if value or value == []}

    def has_arguments(self) -> bool:
        """Return whether the arguments, which the rules need, have come. OpenCode can ask just before it gives them."""
        if self.input.keys() == OUTSIDE_FIELDS:
            return False
        needed = {"shell": not self._lacks_command, "read": self._paths(), "edit": self._paths()}
        return bool(needed.get(self._kind, self.input)) or not self._gives_input

    def argument_timeout(self) -> float:
        """Return the seconds to wait for them. Only a tool of no known kind may well have none."""
        return 0.25 if self._kind == "other" else 5

    def call(self) -> Call:
        kind, title, paths = self._kind, string(self._fields.get("title")), self._paths()
        has_name = kind == "other" and self._tool.isidentifier()  # else it may be any text
        tool = self._tool if has_name else kind
        if kind not in ("shell", "edit") and not paths and (mcp := self._mcp_tool()):
            kind, tool, title = "mcp", mcp, tool_title(mcp)
        elif kind == "shell":
            title = string(self.input.get("command")) or title
        elif kind in ("edit", "read"):
            title = paths_title(paths or [title], self._launch.worktree)
        in_id = NAME_IN_ID.match(self._id)
        name = in_id[1] if in_id else self._tool
        return Call(self._id, kind, title or tool, tool, self.input, paths=paths, cwd=self._cwd(), name=name)

    def failed(self) -> bool:
        raw = table(self._fields, "rawOutput")
        codes = [
            table(raw, "metadata").get("exit"),
            *(one.get("exitCode") for one in tables(raw.get("contents"))),
        ]
        result = self._parsed_result()
        return self._fields.get("status") == "failed" or any(codes) or bool(result.get("failure"))

    def output(self) -> str:
        if result := self._parsed_result():
            return f"{result.get('output', '')}{result.get('failure', '')}".removeprefix("\n")
        return self._text()

    def _parsed_result(self) -> dict[str, str]:
        """For an agent that tells a command's exit code only in the text."""
        found = (
            self._kind == "shell" and self._command_result and re.match(self._command_result, self._text())
        )
        return found.groupdict("") if found else {}

    def _text(self) -> str:
        raw = self._fields.get("rawOutput")
        text = text_of([part.get("content") for part in tables(self._fields.get("content"))])
        return text or string(raw) or string(table(raw).get("content") or table(raw).get("message"))

    def _paths(self) -> tuple[str, ...]:
        given = [string(self.input.get(field)) for field in PATH_FIELDS]
        located = [path for path in self._locations if path and path != self.input.get("parentDir")]
        named = located or [path for path in given if path]
        # One update may give a path as the model wrote it, and another in full.
        paths = tuple({self._launch.cwd / path: path for path in named}.values())
        return paths if self._kind in ("edit", "read", "search") else ()

    def _cwd(self) -> str:
        in_output = FOLDER_TEXT.match(self.output())
        given = [
            *(string(self.input.get(field)) for field in FOLDER_FIELDS),
            in_output[1] if in_output else "",
        ]
        return next((folder for folder in given if folder), "") if self._kind == "shell" else ""

    def _mcp_tool(self) -> str:
        for pattern in self._mcp_tools:
            if found := re.search(pattern, f"{self._tool} {self._id}"):
                return "__".join(["mcp", *found.groups("")])
        return ""
