"""The agent's own tools: `note`, `ask`, `effect`, `report` and `recall`."""

import asyncio
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, Literal, get_args

from ...adapters.contract import Call, Json, Tool
from ..core import comments, lessons, steps, write_access
from ..core import events as e
from ..core.effects import UNDO, Effect, State
from ..core.state import Request
from ..protocol import messages as m
from ..protocol.types import NOTE_LIMIT, NoteKind, Refusal, Verdict, require_size
from ..system.masked_lines import masked_lines
from .attempt import Attempt
from .effects import perform
from .mcp import McpServer, Resource
from .permissions import ANY_EFFECT, Permissions
from .proposals import Proposals
from .write_limits import WriteLimits

KINDS = tuple(kind for kind in get_args(NoteKind) if kind != "feedback")  # that one is for people
VERDICTS = get_args(Verdict)
LONGEST_KEY = 200
LONGEST_QUOTED = 5_000_000  # bytes of a file from which a reviewer's findings get their code
_TEXT = {"type": "string"}


class AgentTools:
    def __init__(
        self, attempt: Attempt, order: m.RunAgent, permissions: Permissions, limits: WriteLimits
    ) -> None:
        self.report: tuple[Verdict, str] | None = None
        self._attempt, self._context = attempt, attempt.context
        self._agent, self._reserved = order.agent.name, order.reserved
        self._writes, self._reviews = order.stage.writes, order.stage.reviews
        self._permissions = permissions
        self._limits = limits
        self._lessons = 0
        self._proposals = None if order.parts is None else Proposals(attempt, self._agent, order.parts)
        self._effects: set[asyncio.Task[tuple[State, str]]] = set()

    def make_server(self) -> McpServer:
        note = (
            "Record a decision, an assumption, an abandoned approach or progress, for whoever works next. "
            "A lesson is a lasting fact about the repository, which later jobs are told."
        )
        report = "End the stage. pass: it is done. fail: you could not do it. halt: a person must decide."
        recall = (
            "Search the steps, notes and lessons of this repository's jobs, best match first. "
            'The query "step 12" or "job 3 step 12" fetches that step.'
        )
        ask = "Ask the job's owner a question, and wait for the answer. It may take hours."
        report_schema = _schema(verdict=_TEXT | {"enum": VERDICTS}, summary=_TEXT)
        if self._writes:
            about = "The commit message for the job's whole change: a subject, a blank line, and a body."
            report_schema["properties"]["message"] = _TEXT | {"description": about}
        write = _TEXT | {
            "description": "To ask for write access: the path. The question is then your reason."
        }
        ask_schema = _schema(question=_TEXT, write=write) | {"required": ["question"]}
        effect = "Run a shell command outside the sandbox, if the owner agrees. A key that is done is never run again."
        tools = [
            Tool("note", note, _schema(kind=_TEXT | {"enum": KINDS}, text=_TEXT), self._note),
            Tool("ask", ask, ask_schema, self._ask),
            Tool("effect", effect, _schema(key=_TEXT, command=_TEXT), self._effect),
            Tool("report", report, report_schema, self._report),
            Tool("recall", recall, _schema(query=_TEXT), self._recall),
        ]
        if self._proposals:
            tools.append(self._proposals.tool)
        resources = [
            Resource("outlast://brief", "The record as a brief", partial(self._query, "brief")),
            Resource("outlast://notes", "Every note, as JSON", partial(self._query, "notes")),
        ]
        # For `outlast show` and `outlast trace` on another machine.
        command = Tool(
            "command", "", {}, lambda arguments: self._query("command", str(arguments.get("words")))
        )
        return McpServer(tools, resources, unlisted=[command])

    async def _note(self, arguments: Json) -> str:
        kind, text = _choice(arguments, "kind", KINDS), self._text(arguments, "text")
        if kind == "lesson":
            self._admit_lesson(text)
        await self._context.recorder.checkpoint(*steps.note(kind, text, self._agent, person=False))
        return "Noted."

    def _admit_lesson(self, text: str) -> None:
        if len(text.encode()) > lessons.LONGEST:
            raise ValueError(lessons.TOO_LONG)
        if self._lessons == lessons.MOST_PROPOSED:
            raise ValueError(f"You have proposed {self._lessons} lessons, which is the most.")
        self._lessons += 1

    async def ask_question(self, question: str, options: Sequence[str] = ()) -> m.Decision:
        mask = self._attempt.mask
        request = Request("question", mask(question), f"{self._agent} asks.", tuple(map(mask, options)))
        return await self._attempt.ask_owner(request)

    async def _ask(self, arguments: Json) -> str:
        question = self._text(arguments, "question")
        if arguments.get("write"):
            return await self._ask_to_write(self._text(arguments, "write"), question)
        return (await self.ask_question(question)).text

    async def _ask_to_write(self, given: str, reason: str) -> str:
        """A running sandbox cannot be widened, so an approval ends the attempt. The next has the same conversation."""
        if not (path := self._limits.path_to_request(given)):
            return "The job can write there already."
        decision = await self._attempt.ask_owner(
            write_access.request(path, f'{self._agent} asks: "{reason}"')
        )
        if not decision.approved:
            raise ValueError(decision.text)
        self._attempt.stop(gently=True)
        await self._attempt.block_if_over()
        return "Approved. You are about to be restarted with that access."

    async def _effect(self, arguments: Json) -> str:
        key = self._text(arguments, "key").strip()
        self._text(arguments, "command")  # only checked: what runs must not be masked
        if key in self._reserved or key.startswith(UNDO) or len(key) > LONGEST_KEY:
            raise ValueError(
                f"That key is a stage's or an undo's, or over {LONGEST_KEY} characters. Choose another."
            )
        command = arguments["command"]
        call = Call(uuid.uuid4().hex, "shell", command, "effect", {}, cwd=str(self._context.worktree))

        async def require_permission() -> None:
            if refusal := await self._permissions.check_effect(call):
                raise ValueError(refusal)

        matched = self._permissions.matching_rule(call)
        effect = Effect(key, command, rule=matched[1] if matched else ANY_EFFECT)
        # Its outcome is recorded even if the caller gives up.
        task = asyncio.create_task(perform(self._attempt, effect, require_permission=require_permission))
        self._effects.add(task)
        task.add_done_callback(self._effects.discard)
        state, output = await asyncio.shield(task)
        if state != "done":
            raise ValueError(f"The effect is {state}.\n{output}")
        return output or "Done."

    async def _report(self, arguments: Json) -> str:
        verdict, summary = _choice(arguments, "verdict", VERDICTS), self._text(arguments, "summary")
        message = self._text(arguments, "message") if self._writes and arguments.get("message") else ""
        if self._proposals and verdict == "pass":
            self._proposals.require_usable()
        events = steps.report(verdict, summary, message, self._agent)
        if self._reviews:
            relative = summary.replace(f"{self._context.worktree}/", "")
            found, rest = await asyncio.to_thread(comments.in_report, relative, cache(self._lines_of))
            events.append(e.Reviewed(comments=tuple(found), agent=self._agent))
            summary = comments.as_feedback(found, rest)
        await self._context.recorder.checkpoint(*events)
        self.report = verdict, summary
        return "Reported. End your turn now."

    def _lines_of(self, path: str) -> Sequence[str]:
        """Of a file that a reviewer names. This process is not confined, so it reads only the worktree."""
        with suppress(OSError, ValueError):
            worktree = self._context.worktree.resolve()
            file = (worktree / path).resolve()
            if file.is_relative_to(worktree) and file.is_file() and file.stat().st_size <= LONGEST_QUOTED:
                return [line.rstrip("\r") for line in masked_lines(file.read_bytes(), self._attempt.mask)]
        return ()

    async def _recall(self, arguments: Json) -> str:
        return await self._query("recall", self._text(arguments, "query"))

    async def _query(self, what: Literal["recall", "brief", "notes", "command"], key: str = "") -> str:
        return (await self._context.supervisor.request(m.Query(what=what, key=key))).decode()

    def _text(self, arguments: Json, name: str) -> str:
        """A text argument, masked. Raises ValueError if it is missing or too long."""
        text = arguments.get(name)
        if not isinstance(text, str):
            raise ValueError(f"Give `{name}` as text.")
        try:
            return require_size(NOTE_LIMIT, name, self._attempt.mask(text))
        except Refusal as refusal:
            raise ValueError(str(refusal)) from None


def _choice(arguments: Json, name: str, choices: Sequence[str]) -> Any:
    chosen = str(arguments.get(name)).strip().lower()
    if chosen not in choices:
        raise ValueError(f"`{name}` must be one of: {', '.join(choices)}.")
    return chosen


def _schema(**properties: object) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}
