"""The agent's own tools: `note`, `report` and `recall`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, get_args

from ...adapters.contract import Json, Tool
from ..core import events as e
from ..core import steps
from ..core.text import headline
from ..core.words import NOTE_LIMIT, NoteKind, Refusal, Verdict, within
from . import messages as m
from .mcp import McpServer, Resource
from .site import Site

KINDS = tuple(kind for kind in get_args(NoteKind) if kind != "feedback")  # that one is for people
VERDICTS = get_args(Verdict)
_TEXT = {"type": "string"}


class Tools:
    def __init__(self, site: Site, agent: str, clean: Callable[[str], str]) -> None:
        self.report: tuple[Verdict, str] | None = None
        self._site = site
        self._agent = agent
        self._clean = clean

    def server(self) -> McpServer:
        note = "Record a decision, an assumption, an abandoned approach or progress, for whoever works next."
        report = "End the stage. pass: it is done. fail: you could not do it. halt: a person must decide."
        recall = 'Search the earlier steps and notes of this job. The query "step 12" fetches that step.'
        tools = [
            Tool("note", note, _schema(kind=_TEXT | {"enum": KINDS}, text=_TEXT), self._note),
            Tool("report", report, _schema(verdict=_TEXT | {"enum": VERDICTS}, summary=_TEXT), self._report),
            Tool("recall", recall, _schema(query=_TEXT), self._recall),
        ]
        resources = [
            Resource("outlast://brief", "The record as a brief", partial(self._ask, "brief")),
            Resource("outlast://notes", "Every note, as JSON", partial(self._ask, "notes")),
        ]
        return McpServer(tools, resources)

    async def _note(self, arguments: Json) -> str:
        kind, text = _choice(arguments, "kind", KINDS), self._text(arguments, "text")
        await self._site.recorder.checkpoint(*steps.note(kind, text, self._agent, person=False))
        return "Noted."

    async def _report(self, arguments: Json) -> str:
        verdict, summary = _choice(arguments, "verdict", VERDICTS), self._text(arguments, "summary")
        title = headline(f"report {verdict}: {summary}")
        await self._site.recorder.checkpoint(
            e.Opened(kind="note", title=title, text=summary, agent=self._agent)
        )
        self.report = verdict, summary
        return "Reported. End your turn now."

    async def _recall(self, arguments: Json) -> str:
        return await self._ask("recall", self._text(arguments, "query"))

    async def _ask(self, what: Literal["recall", "brief", "notes"], key: str = "") -> str:
        return (await self._site.link.ask(m.Ask(what=what, key=key))).decode()

    def _text(self, arguments: Json, name: str) -> str:
        if not isinstance(text := arguments.get(name), str):
            raise ValueError(f"Give `{name}` as text.")
        try:
            return within(NOTE_LIMIT, name, self._clean(text))
        except Refusal as refusal:
            raise ValueError(str(refusal)) from None


def _choice(arguments: Json, name: str, choices: Sequence[str]) -> Any:
    chosen = str(arguments.get(name)).strip().lower()
    if chosen not in choices:
        raise ValueError(f"`{name}` must be one of: {', '.join(choices)}.")
    return chosen


def _schema(**properties: object) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}
