"""The part of a review that has not been sent: comments, viewed marks and an edited commit message."""

import json
from dataclasses import dataclass, field

from ..protocol.review import LineComment
from ..protocol.types import Refusal
from . import drafts
from .client import Client


@dataclass(frozen=True)
class ReviewDraft:
    comments: tuple[LineComment, ...] = ()
    viewed: dict[str, str] = field(default_factory=dict[str, str])  # the version of each file, by its path
    message: str = ""


def load(client: Client, job: int) -> ReviewDraft:
    try:
        stored = json.loads(drafts.load(client, _name(job)) or "{}")
        comments = tuple(LineComment(**each) for each in stored.get("comments", ()))
    except (ValueError, TypeError, AttributeError):
        raise Refusal(
            f"The draft {_name(job)} in {client.home.drafts} is damaged. Mend or remove it."
        ) from None
    return ReviewDraft(comments, stored.get("viewed", {}), stored.get("message", ""))


def save(client: Client, job: int, repo: str, draft: ReviewDraft) -> None:
    mask = drafts.mask_for(client, repo)
    comments = [{**vars(each), "text": mask(each.text)} for each in draft.comments]
    stored = {"comments": comments, "viewed": draft.viewed, "message": mask(draft.message)}
    drafts.save(client, _name(job), json.dumps(stored) if draft != ReviewDraft() else "")


def _name(job: int) -> str:
    return f"{drafts.of_job(job)}.review"
