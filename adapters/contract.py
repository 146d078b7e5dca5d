"""What an adapter is given, what it reports, and the four things that it can do."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    from .child import Child
    from .write_policy import WritePolicy

Json = dict[str, Any]
CallKind = Literal["shell", "read", "edit", "search", "fetch", "mcp", "agent", "other"]
FailureKind = Literal[
    "rate_limit",
    "auth",
    "no_credit",
    "unknown_model",
    "prompt_blocked",  # by a hook of the user's
    "not_installed",
    "too_old",
    "context_full",
    "provider",
    "crash",
]
RuleAction = Literal["allow", "ask", "deny", "unreadable"]  # the last stands for a file that may hold any

MCP_SERVER = "outlast"
OUR_TOOLS = f"mcp__{MCP_SERVER}__"


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    worktree: Path
    checkout: Path  # the user's, which the worktree stands for
    env: Mapping[str, str]  # the agent's whole environment, to which the adapter may add
    scratch: Path  # a private folder outside the worktree
    mcp_command: Sequence[str]  # starts our MCP server on stdio, and needs no environment
    model: str | None = None
    goal: str = ""  # as it was typed, for an agent that may know it as one of the user's slash commands
    spent: float | None = None  # the cost reported so far for the conversation that will be reopened
    subfolder: Path = Path()  # where the agent starts; it may work anywhere in the worktree
    write_policy: "WritePolicy | None" = None  # for the agent's commands; None with the sandbox off
    own_sandbox: bool = False  # the agent's own sandbox must enforce that, since Outlast's is not round it
    bwrap_fails: bool = False  # so an agent's sandbox that needs the system's bubblewrap cannot start

    @property
    def cwd(self) -> Path:
        return self.worktree / self.subfolder


@dataclass(frozen=True)
class Call:
    id: str
    kind: CallKind
    title: str  # a shell call's command, an edit's paths (relative to the worktree), else a short phrase
    tool: str  # the agent's own name for it; `mcp__SERVER__TOOL` for MCP
    input: Json
    parent: str | None = None  # the call that started the subagent which makes this one
    paths: tuple[str, ...] = ()  # what a read, edit or search names: absolute, or from the agent's folder
    cwd: str = ""  # where it runs, if the agent has moved from its folder
    own: tuple[str, ...] = ()  # the folders that the agent keeps for itself, such as its memory
    vetted: bool = False  # the agent's own settings will judge it next, and ask through `Host.permit`
    name: str = ""  # an ACP agent's own name for the tool, where `tool` is only its kind


@dataclass(frozen=True)
class AgentRule:
    """A permission rule from an agent program's own settings."""

    action: RuleAction
    text: str  # as the person would know it
    tools: tuple[str, ...] = ("*",)  # globs, one of which matches the call's kind, tool or name
    pattern: str = ""  # in the syntax of Outlast's rules
    unless: tuple[str, ...] = ()  # patterns for what that one leaves out
    regex: str = ""  # in place of a pattern: is searched for in the call's arguments, as JSON


@dataclass(frozen=True)
class Unheld:
    """A call that began without passing the barrier."""

    call: Call


@dataclass(frozen=True)
class Result:
    """The end of a call. It comes at most once, after the barrier or an `Unheld`."""

    call: str
    status: Literal["ok", "failed", "denied"]
    output: str


@dataclass(frozen=True)
class OutsideResult:
    """What came of a call that the worker carried out in the agent's place."""

    code: int
    output: str


@dataclass(frozen=True)
class BackgroundCommand:
    """A command that runs on after its call has ended. Its end wakes the agent."""

    title: str
    moved: bool  # the program put it there for being slow, and the model had meant to wait


@dataclass(frozen=True)
class Said:
    """A whole message or thought, never a chunk: a secret could straddle two."""

    kind: Literal["message", "thought"]
    text: str


@dataclass(frozen=True)
class Todo:
    """The agent's whole to-do list."""

    items: Sequence[tuple[str, Literal["pending", "in_progress", "completed"]]]


@dataclass(frozen=True)
class Usage:
    """What was spent since the last `Usage`."""

    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0
    cost_usd: float | None = None  # None is unknown, which is not zero


@dataclass(frozen=True)
class Raw:
    """Something worth keeping that is not the agent at work: a retry, a stray line, an unknown event."""

    title: str
    text: str = ""


Event = Unheld | Result | Said | Todo | Usage | Raw


@dataclass(frozen=True)
class Failure:
    kind: FailureKind
    message: str
    resets_at: float | None = None  # Unix time, for a rate limit
    offline: bool = False  # the provider could not be reached at all


class Failed(Exception):
    """The agent cannot go on."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


class WrongSandbox(Failed):
    """`Launch.own_sandbox` does not suit the agent as it is set up. The caller starts it again, the other way."""

    def __init__(self) -> None:
        super().__init__(Failure("crash", "the settings of the agent's own sandbox changed as it started"))


class ConversationLost(Exception):
    """The conversation cannot be reopened. The caller closes this adapter and starts a fresh one."""


@dataclass(frozen=True)
class Tool:
    """A tool of our MCP server. `run` refuses by raising ValueError, whose text the agent sees."""

    name: str
    description: str
    schema: Json
    run: Callable[[Json], Awaitable[str]]
    listed: bool = True  # or else the model is not told of it


class Host(Protocol):
    """The worker, as an adapter sees it. Await each call, so that steps keep the agent's order."""

    async def start_program(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str], *, merge_stderr: bool = False
    ) -> "Child":
        """Start the agent's program. An adapter starts nothing in any other way. Raises Failed."""
        ...

    async def barrier(self, call: Call) -> str | None:
        """Hold the call, perhaps for ever. None lets it run; text refuses it, and the agent is told why."""
        ...

    async def permit(self, call: Call, why: str) -> str | None:
        """The agent's own settings or sandbox want a person's word on this call. Answers like `barrier`."""
        ...

    def belongs_outside(self, call: Call) -> bool:
        """Whether a call that has been let through is approved to act outside the sandbox."""
        ...

    async def run_outside(self, call: Call) -> OutsideResult | None:
        """Carry out such a call, which the agent must then not make. None leaves the call to the agent."""
        ...

    async def ask(self, question: str, options: Sequence[str] = ()) -> str:
        """The agent's own question to a person, from inside a call. Gives the answer, perhaps after days."""
        ...

    async def ask_for_value(self, question: str, options: Sequence[str]) -> str | None:
        """Like `ask`, for a program to read. A bare approval gives an empty text, and a rejection None."""
        ...

    async def waits_for(self, commands: Sequence[BackgroundCommand]) -> bool:
        """The agent has stopped with these running. Whether its turn is to last until one of them wakes it."""
        ...

    async def emit(self, event: Event) -> None: ...

    def alive(self, chunk: str = "") -> None:
        """The model is making progress that is no event yet, such as a chunk of a message. Retries are not."""
        ...

    def printed(self, call: str, text: str, *, whole: bool = False) -> None:
        """More of a running call's output, or the `whole` of it so far. It is only shown: a `Result` has it all."""
        ...

    def offer(self, tool: Tool) -> None:
        """Add a tool to our MCP server, before the agent starts."""
        ...


class Adapter(Protocol):
    """One conversation with one agent program. The host ends its processes; `close` only asks."""

    conversation: str | None  # set by the time of the first event; None if it cannot be reopened

    async def open(self, conversation: str | None) -> None:
        """Start the program, on an earlier conversation if given. Raises Failed or ConversationLost."""
        ...

    async def turn(self, prompt: str) -> None:
        """Return when the agent has truly finished. Raises Failed, or ConversationLost before any work."""
        ...

    async def steer(self, text: str) -> bool:
        """Tell a running turn. True means that `turn` does not return before the model has had the text."""
        ...

    async def close(self) -> None:
        """Cancel any turn through the protocol and let go of the program. Takes a second at most."""
        ...
