"""One job as it is being reviewed: its two diffs, the place in each, and what has not been sent yet."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ....supervisor.client import review, review_draft
from ....supervisor.client.client import Client
from ....supervisor.client.review_draft import ReviewDraft
from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.review import ChangeToReview, FileDiff, LineComment
from ....supervisor.protocol.types import Refusal
from ....supervisor.protocol.views import JobView
from . import placing
from .document import Document
from .placing import ShownComment
from .section import Section


class Reading(NamedTuple):
    """What the store says of a job, made ready to draw."""

    job: JobView
    change: ChangeToReview
    message: str  # of the commit that would land it
    draft: ReviewDraft
    whole: list[Section]
    since_review: list[Section]


def read(snapshot: Snapshot, client: Client, job: int, last: Reading | None, *, wide: bool) -> Reading:
    """For a thread. A file that has not changed keeps its section, with what is unfolded in it."""
    change = review.change_to_review(snapshot, job, last.change if last else None)
    draft = review_draft.load(client, change.job)
    comments = [*(each.comment for each in change.comments), *draft.comments]

    def sections(files: Sequence[FileDiff], known: Sequence[Section], *, since_review: bool) -> list[Section]:
        kept = {section.file: section for section in known}
        files = _with_commented(files, change.whole, comments)
        return [kept.get(file) or Section(file, wide=wide, since_review=since_review) for file in files]

    whole = sections(change.whole, last.whole if last else (), since_review=False)
    since: list[Section] = []
    if change.reviewed_at is not None:
        since = sections(change.since_review, last.since_review if last else (), since_review=True)
    return Reading(snapshot.job(job), change, review.commit_message(snapshot, job), draft, whole, since)


def _with_commented(
    files: Sequence[FileDiff], whole: Sequence[FileDiff], comments: Sequence[LineComment]
) -> list[FileDiff]:
    """A comment stays in view even if its file does not differ, as when the agent has passed over it."""
    shown = {path for file in files for path in (file.path, file.old_path)}
    lines = {file.path: file.new for file in whole}
    more = [
        FileDiff(path=path, kind="unchanged", old=lines.get(path, ()), new=lines.get(path, ()))
        for path in {comment.path for comment in comments} - shown
    ]
    return sorted([*files, *more], key=lambda file: file.path)


class JobReview:
    def __init__(self, client: Client, reading: Reading) -> None:
        self._client, self.reading = client, reading
        self.draft = reading.draft
        self.unsaved = ""  # why the draft is not on disk
        self._sending: Sequence[LineComment] = ()  # the store may have them before the supervisor answers
        self.document = Document()
        self.since_review = False  # which of the two diffs is shown
        self._opened_at: int | None = None  # the last reviewed step on whose news it has opened
        self._show(reading, may_turn=True)

    @property
    def job(self) -> int:
        return self.reading.job.id

    @property
    def change(self) -> ChangeToReview:
        return self.reading.change

    @property
    def counted(self) -> list[Section]:
        """The files that differ."""
        return [section for section in self.document.sections if section.file.kind != "unchanged"]

    @property
    def unsent(self) -> list[LineComment]:
        return [each for each in self.draft.comments if each not in self._sending]

    @property
    def news(self) -> str:
        """The name of the diff that is not the whole."""
        return "since the merge" if self.change.bounced else "since my review"

    @property
    def has_nothing_to_land(self) -> bool:
        job = self.reading.job
        return job.status == "completed" and not (self.change.whole or job.landed or job.pr_url)

    def update(self, reading: Reading) -> None:
        """While the agent works on the comments, the diff that they were written on stays in view."""
        self._show(reading, may_turn=not reading.job.active)

    def turn(self, *, since_review: bool) -> None:
        """To the other diff, at the same place."""
        self.since_review = since_review and self.change.reviewed_at is not None
        self._show(self.reading, may_turn=False)

    # The draft. It is read again before each change, since another screen may have added to it.

    def keep_comment(self, comment: LineComment, in_place_of: LineComment | None) -> None:
        """One without text only removes the other."""
        kept = [each for each in self._stored().comments if each != in_place_of]
        comments = sorted(
            [*kept, comment] if comment.text else kept, key=lambda each: (each.path, each.first)
        )
        self._save(replace(self.draft, comments=tuple(comments)))

    def set_sending(self, comments: Sequence[LineComment]) -> None:
        self._sending = comments
        with self.document.keeping_place():
            self._mark(self.document)

    def forget_comments(self, sent: Sequence[LineComment]) -> None:
        kept = tuple(each for each in self._stored().comments if each not in sent)
        self._save(replace(self.draft, comments=kept))

    def toggle_viewed(self, section: Section) -> None:
        viewed = {path: each for path, each in self._stored().viewed.items() if path != section.file.path}
        if not section.viewed:
            viewed[section.file.path] = section.file.version
        self._save(replace(self.draft, viewed=viewed))

    def keep_message(self, text: str) -> None:
        """Only one that was edited, so that the agent's next proposal is not hidden by its last."""
        self._save(replace(self._stored(), message="" if text == self.reading.message.strip() else text))

    def as_sent(self, comments: Sequence[LineComment]) -> tuple[LineComment, ...]:
        files = {file.path: file for file in self.change.whole}
        return tuple(placing.renumbered(each, files.get(each.path)) for each in comments)

    def _stored(self) -> ReviewDraft:
        if not self.unsaved:
            with suppress(Refusal, OSError):  # the one in hand then takes its place
                self.draft = review_draft.load(self._client, self.change.job)
        return self.draft

    def _save(self, draft: ReviewDraft) -> None:
        self.draft, self.unsaved = draft, ""
        try:
            review_draft.save(self._client, self.change.job, self.reading.job.repo, draft)
        except OSError as error:
            self.unsaved = str(error)
        self._stored()  # as it was masked
        with self.document.keeping_place():
            self._mark(self.document)

    def _show(self, reading: Reading, *, may_turn: bool) -> None:
        self.reading, change, place = reading, reading.change, self.document
        if (
            may_turn
            and change.reviewed_at != self._opened_at
            and change.since_review
            and not reading.job.landed
        ):
            self._opened_at, self.since_review, place = change.reviewed_at, True, Document()
        self.document = Document(reading.since_review if self.since_review else reading.whole)
        standing = place.standing()
        self._mark(self.document)
        self.document.stand(standing)

    def _mark(self, document: Document) -> None:
        sent = [ShownComment(comment, sent=True, agent=agent) for comment, agent in self.change.comments]
        unsent = [ShownComment(comment, sent=False) for comment in self.unsent]
        document.mark([*sent, *unsent], self.draft.viewed)
