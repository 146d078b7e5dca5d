"""The agent's tool `propose`, with which it plans the parts of a split job."""

from collections.abc import Iterable
from typing import cast

from ...adapters.contract import Json, Tool
from ..core import parts_plan
from ..core.state import Part
from ..protocol.types import NOTE_LIMIT, Refusal, require_size
from .attempt import Attempt

DESCRIPTION = (
    "Propose one part of the goal, which another agent will do as a job of its own. `after` has the keys of the parts "
    "whose work it needs. The same key again replaces that part, and with an empty task withdraws it."
)
_TEXT = {"type": "string"}
SCHEMA = {
    "type": "object",
    "properties": {"key": _TEXT, "title": _TEXT, "task": _TEXT, "after": {"type": "array", "items": _TEXT}},
    "required": ["key", "title", "task"],
}


class Proposals:
    def __init__(self, attempt: Attempt, agent: str, parts: Iterable[Part]) -> None:
        self._attempt, self._agent = attempt, agent
        self._parts = {part.key: part for part in parts}
        self.tool = Tool("propose", DESCRIPTION, SCHEMA, self._propose)

    def require_usable(self) -> None:
        """Raises ValueError, so that the agent can mend its plan in the same turn."""
        if problem := parts_plan.problem(list(self._parts.values())):
            raise ValueError(f"The plan cannot be used. {problem} Use the tool `propose`, then report again.")

    async def _propose(self, arguments: Json) -> str:
        try:
            part, task = self._read(arguments)
        except Refusal as refusal:
            raise ValueError(str(refusal)) from None
        if not task:
            if not self._parts.pop(part.key, None):
                raise ValueError("The task is empty. Say what the part must do.")
            await self._attempt.context.recorder.checkpoint(*parts_plan.withdraw_part(part.key, self._agent))
        elif part.key in self._parts or len(self._parts) < parts_plan.MOST_PARTS:
            self._parts[part.key] = part
            await self._attempt.context.recorder.checkpoint(*parts_plan.propose(part, task, self._agent))
        else:
            raise ValueError(f"A plan has {parts_plan.MOST_PARTS} parts at most. Make some of them one.")
        return f"The plan has these parts: {', '.join(self._parts) or 'none'}."

    def _read(self, arguments: Json) -> tuple[Part, str]:
        after: object = arguments.get("after", [])
        given = [arguments.get(name) for name in ("key", "title", "task")]
        given += cast(list[object], after) if isinstance(after, list) else [None]
        if not all(isinstance(each, str) for each in given):
            raise Refusal("Give `key`, `title` and `task` as text, and `after` as a list of keys.")
        key, title, task, *keys = (self._attempt.mask(str(each)).strip() for each in given)
        return parts_plan.make_part(key, title, keys), task and require_size(NOTE_LIMIT, "task", task)
