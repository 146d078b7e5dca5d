"""The rows above the diff: which diff this is, how far it is read, and what must be known before it lands."""

from collections.abc import Iterator

from textual.content import Content

from ....supervisor.protocol.text import count
from ....supervisor.protocol.views import RequestView
from ...present import wording
from ...present.wording import line
from .. import theme
from .job_review import JobReview

NOTHING_TO_LAND = "Done, nothing to land."
MOST_LEFT_OUT = 6  # that are named


def ends(review: JobReview) -> tuple[Content, Content]:
    """The two ends of the first row."""
    document, counted = review.document, review.counted
    parts: list[Content] = []
    if review.change.reviewed_at is not None:
        names = {review.news: review.since_review, "whole": not review.since_review}
        choices = (
            Content.styled(f"[{name}]", theme.KEY) if shown else Content.styled(name, theme.MUTED)
            for name, shown in names.items()
        )
        parts += [Content(f"round {review.change.round}"), Content(" ").join(choices)]
    viewed = sum(section.viewed for section in counted)
    parts.append(
        Content.styled(f"{viewed:,} of {len(counted):,} viewed", "$success" if viewed == len(counted) else "")
    )
    added, removed = sum(each.file.added for each in counted), sum(each.file.removed for each in counted)
    parts.append(Content.assemble((f"+{added:,} ", "$success"), (f"-{removed:,}", "$error")))
    if not document.sections:
        return theme.DOT.join(parts), Content()
    hunk = document.row.hunk
    place = [f"file {document.cursor.file + 1:,}/{len(document.sections):,}"]
    if hunk is not None:
        place.insert(0, f"hunk {hunk + 1}/{document.section.hunks}")
    return theme.DOT.join(parts), Content.styled(" · ".join(place), theme.MUTED)


def rivals(review: JobReview) -> str:
    jobs = review.change.rivals
    return f"The same work is still open in job{'s' if jobs[1:] else ''} {', '.join(map(str, jobs))}."


def notes(review: JobReview, gate: RequestView | None) -> Iterator[Content]:
    change = review.change
    if review.has_nothing_to_land:
        yield Content.assemble((f"{NOTHING_TO_LAND}  ", "bold $success"), theme.key("C", "closes it"))
    elif not review.counted and not gate:
        since = "since your review" if review.since_review else "so far" if review.reading.job.active else ""
        yield Content.styled(wording.joined(" ", "No file has changed", since) + ".", theme.MUTED)
    if gate and review.document.sections:  # else the request is shown in full
        lead = "Approve it if: " if gate.about == "gate" else "The landing queue asks: "
        yield Content.assemble((lead, "bold $warning"), line(gate.text, 600))
    if review.unsaved:
        yield Content.styled(
            f"Your comments and marks are not on disk: {line(review.unsaved)}", "bold $error"
        )
    if change.rivals:
        yield Content.assemble((f"{rivals(review)}  ", "$warning"), theme.key("C", "cancels that"))
    if change.left_out:
        names = [line(str(each)) for each in change.left_out[:MOST_LEFT_OUT]]
        if more := len(change.left_out[MOST_LEFT_OUT:]):
            names.append(count(more, "other"))
        yield Content.assemble(("Left out: ", "bold $error"), ", ".join(names))
    yield from (Content.styled(wording.proposed_lesson(note), theme.MUTED) for note in change.lessons)
