"""What a client may ask of the supervisor. Clients send these as plain JSON, so that they need no pydantic."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from ..core.words import NoteKind


class Request(BaseModel):
    env: dict[str, str]
    user: str


class Run(Request):
    command: Literal["run"]
    goal: str
    repo: str
    base: str
    instructions: dict[str, str]
    agent: str | None = None
    model: str | None = None
    fallback: list[str] = []
    checks: list[str] = []
    owner: str | None = None
    task_class: str | None = None


class Stop(Request):
    command: Literal["kill", "pause"]
    job: int


class Tell(Request):
    command: Literal["tell"]
    job: int
    text: str
    kind: NoteKind = "feedback"


class Redirect(Request):
    """Resume, swap and rewind differ only in which of these they set."""

    command: Literal["resume", "swap", "rewind"]
    job: int
    at: int | None = None
    agent: str | None = None
    model: str | None = None
    message: str | None = None
    fresh: bool = False


class Fork(Request):
    command: Literal["fork"]
    job: int
    at: int | None = None
    agents: list[str] = []
    message: str | None = None


class Plain(Request):
    command: Literal["resume_all", "ping"]


AnyRequest = Run | Stop | Tell | Redirect | Fork | Plain
REQUEST: TypeAdapter[AnyRequest] = TypeAdapter(Annotated[AnyRequest, Field(discriminator="command")])


class Reply(BaseModel):
    jobs: list[int] = []
    notices: list[str] = []
    error: str | None = None
