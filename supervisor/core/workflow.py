"""A job's plan: stages, and the routes between them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

StageKind = Literal["agent", "check", "gate", "wait", "effect", "parts"]
END = "end"  # as a stage's `next`
EXTRA_REVIEW = "extra review"  # the name of a stage that every workflow has, and only a person sends work to
REVIEW = (
    "Review the change below against the goal. Another agent wrote it, so take nothing on trust: read the code "
    "around it, and run what helps. Report `pass` if it is right and complete. Else report `fail`, with each "
    "fault and its place in the summary."
)


@dataclass(frozen=True)
class Stage:
    name: str
    kind: StageKind
    prompt: str = ""  # what an agent must do here, or a gate's criteria
    run: tuple[str, ...] = ()  # shell commands: the checks, the effect, or what is waited for
    folder: str = ""  # where they run, inside the worktree
    read_only: bool = False
    on_fail: str | None = None  # without a route, a failure blocks the job
    max_rounds: int = 3  # how often it may fail before the job blocks
    next: str | None = None  # by default, the one below it
    invariants: tuple[str, ...] = ()  # commands that must hold when its agent has finished
    probe: str | None = None
    undo: str | None = None
    seconds: float | None = (
        None  # a wait is over after this long; for a file or a command, it has then failed
    )
    until: float | None = None  # or at this Unix time
    file: str | None = None
    every: float = 30.0  # seconds between tries of the command

    @property
    def writes(self) -> bool:
        return self.kind == "agent" and not self.read_only

    @property
    def reviews(self) -> bool:
        return self.read_only and self.on_fail is not None

    @property
    def brings_work(self) -> bool:
        """Whether the job's change is made here: by an agent, or by joining the parts."""
        return self.writes or self.kind == "parts"

    @property
    def timer(self) -> bool:
        return self.kind == "wait" and not (self.file or self.run)


@dataclass(frozen=True)
class Workflow:
    name: str
    stages: tuple[Stage, ...]

    @property
    def read_only(self) -> bool:
        return all(stage.read_only for stage in self.stages)

    @property
    def has_agent(self) -> bool:
        return any(stage.kind == "agent" for stage in self.stages)

    @property
    def splits(self) -> bool:
        return any(stage.kind == "parts" for stage in self.stages)

    @property
    def tail(self) -> list[Stage]:
        """What follows the last stage that writes, when every stage passes."""
        path = list(self.path(self.stages[0]))
        return path[max((at + 1 for at, stage in enumerate(path) if stage.brings_work), default=0) :]

    @property
    def final_checks(self) -> list[Stage]:
        """What must pass again when the files change."""
        return [stage for stage in self.tail if stage.kind == "check"]

    @property
    def extra_review(self) -> Stage | None:
        """The stage of `outlast review --agent`. None if no agent could act on what it finds."""
        *_, last = self.path(self.stages[0])
        writer = self.writer(last)
        if not writer or not writer.writes:
            return None
        return Stage(EXTRA_REVIEW, "agent", REVIEW, read_only=True, on_fail=writer.name, next=END)

    @property
    def all_stages(self) -> list[Stage]:
        return [*self.stages, extra] if (extra := self.extra_review) else list(self.stages)

    def stage(self, name: str) -> Stage:
        if name == EXTRA_REVIEW and (extra := self.extra_review):
            return extra
        return next(stage for stage in self.stages if stage.name == name)

    def after(self, stage: Stage) -> Stage | None:
        if stage.next:
            return None if stage.next == END else self.stage(stage.next)
        return next(iter(self.stages[self.stages.index(stage) + 1 :]), None)

    def path(self, stage: Stage | None) -> Iterator[Stage]:
        while stage:
            yield stage
            stage = self.after(stage)

    def writer(self, stage: Stage) -> Stage | None:
        """Where feedback sends the work from this stage. None if no agent has had it yet."""
        if stage.name == EXTRA_REVIEW and stage.on_fail:
            return self.stage(stage.on_fail)
        earlier = [each for each in self.stages[self.stages.index(stage) :: -1] if each.kind == "agent"]
        routed = [self.stage(stage.on_fail)] if stage.on_fail and not stage.writes else []
        candidates = [*routed, *(each for each in earlier if each.writes), *earlier]
        return next((each for each in candidates if each.kind == "agent"), None)

    def has_stages_of(self, other: "Workflow") -> bool:
        """Whether it is the other one, but for its checks."""

        def outline(workflow: Workflow) -> list[tuple[str, str, bool, tuple[str, ...]]]:
            stages = (stage for stage in workflow.stages if stage.kind != "check")
            return [
                (stage.name, stage.kind, stage.read_only, (*stage.run, *stage.invariants)) for stage in stages
            ]

        names = {stage.name for stage in self.stages}
        return outline(self) == outline(other) and all(stage.name in names for stage in other.stages)

    def plans_parts(self, stage: Stage) -> bool:
        """Whether this stage's agent proposes the parts of a split job."""
        ahead = [each for each in self.path(self.after(stage)) if each.kind in ("agent", "parts")]
        return stage.kind == "agent" and bool(ahead) and ahead[0].kind == "parts"

    def agent_stage(self, stage: Stage) -> Stage | None:
        """Where a swap takes effect."""
        return stage if stage.kind == "agent" else self.writer(stage)

    def problem(self) -> tuple[str, str] | None:
        """A stage that is wrong, and how to fix it."""
        names = [stage.name for stage in self.stages]
        for stage in self.stages:
            if names.count(stage.name) > 1 or stage.name in (END, EXTRA_REVIEW, "set-up", "land"):
                return stage.name, "that name is taken. Choose another"
            for key, target in (("on_fail", stage.on_fail), ("next", stage.next)):
                if target not in (None, *names) and (key, target) != ("next", END):
                    return stage.name, f"`{key}` names no stage: {target!r}. Choose from {', '.join(names)}"
        for stage in self.stages:
            if stage in [each for each, _ in zip(self.path(self.after(stage)), names, strict=False)]:
                return stage.name, f'passing leads back to it for ever. Give one stage `next = "{END}"`'
        reached = [self.stages[0]]
        for stage in reached:
            onward = [self.after(stage), self.stage(stage.on_fail) if stage.on_fail else None]
            reached += [each for each in onward if each and each not in reached]
        if lost := next((stage for stage in self.stages if stage not in reached), None):
            return lost.name, "no route leads to it. Name it in a `next` or an `on_fail`, or remove it"
        return self._parts_problem()

    def _parts_problem(self) -> tuple[str, str] | None:
        joins = [stage for stage in self.stages if stage.kind == "parts"]
        if len(joins) > 1:
            return joins[1].name, "a workflow splits only once. Remove this stage"
        if joins and not any(self.plans_parts(stage) and stage.read_only for stage in self.stages):
            return joins[0].name, "nothing plans its parts. Put a read-only agent stage before it"
        if joins and not (joins[0].on_fail and self.stage(joins[0].on_fail).writes):
            return joins[
                0
            ].name, "nobody resolves its conflicts. Let `on_fail` name an agent stage that writes"
        return None
