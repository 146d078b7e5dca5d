"""The selected job at a glance."""

from typing import NamedTuple

from textual.content import Content
from textual.widget import Widget

from ...supervisor.core.words import Json
from ...supervisor.service.client import Client
from ...supervisor.store.reader import Reader
from .. import wording
from ..wording import line
from . import look
from .background import Feed


class Plan(NamedTuple):
    goal: str
    stages: list[str]


class JobHeader(Widget):
    def __init__(self, client: Client) -> None:
        super().__init__()
        self._job: Json | None = None
        self._plan: Plan | None = None
        self._feed = Feed(self, client, _read_plan, self._show_plan)

    def show(self, job: Json | None) -> None:
        if job and job["id"] != (self._job and self._job["id"]):
            self._plan = None
            self._feed.want(job["id"])
        if job != self._job:
            self._job = job
            self.border_title = Content(f"Job {job['id']}") if job else None
            self.refresh(layout=True)

    def _show_plan(self, plan: Plan) -> None:
        self._plan = plan
        self.refresh()

    def render(self) -> Content:
        if not (job := self._job):
            return Content.assemble("Press ", ("n", look.KEY), " to give an agent a goal.")
        goal, stages = self._plan or Plan(line(job["title"]), [job["stage"]])
        width = max(self.size.width, 1)
        agent = line(" ".join(filter(None, [job["agent"], job["model"]])), 40)
        cost = "" if job["cost_usd"] is None else f"  {wording.cost(job['cost_usd'])}"
        standing = Content.assemble(look.status(job["status"]), "   ", _stages(job, stages))
        rows = [
            Content.styled(goal, "bold").truncate(width, ellipsis=True),
            look.spread(standing, Content.assemble((agent, "$secondary"), cost), width),
        ]
        if why := wording.reason(job) or (job["status"] == "completed" and line(job["result"] or "")):
            rows.append(Content.styled(why, look.MUTED if job["status"] == "completed" else "$warning"))
        return Content("\n").join(rows)

    def on_resize(self) -> None:
        self.refresh(layout=True)


def _read_plan(reader: Reader, job: int) -> Plan:
    plan = reader.plan(job)
    return Plan(line(plan["goal"], 400), [stage["name"] for stage in plan["workflow"]["stages"]])


def _stages(job: Json, stages: list[str]) -> Content:
    current = None if job["status"] == "completed" else job["stage"]
    return Content.styled(" → ", look.MUTED).join(
        Content.styled(f"[{line(name)}]", "bold")
        if name == current
        else Content.styled(line(name), look.MUTED)
        for name in stages
    )
