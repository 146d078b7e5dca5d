"""The Review view's keys, and those of them that the last row offers."""

from ....supervisor.protocol.views import JobView
from ..view import Key
from .job_review import JobReview

MORE_CONTEXT = 10  # lines

KEYS = [
    Key("right_curly_bracket", "file(1)", "}", "The next file"),
    Key("left_curly_bracket", "file(-1)", "{", "The file before"),
    Key("right_square_bracket", "hunk(1)", "]", "The next hunk"),
    Key("left_square_bracket", "hunk(-1)", "[", "The hunk before"),
    Key("right_parenthesis", "to_comment(1)", ")", "The next comment"),
    Key("left_parenthesis", "to_comment(-1)", "(", "The comment before"),
    Key("f", "names", "f", "List only the files, with their counts"),
    Key("enter", "open", "Enter", "Fold or unfold a file, or show the lines of a gap"),
    Key("plus", f"context({MORE_CONTEXT})", "+", "More context in this file"),
    Key("minus", f"context(-{MORE_CONTEXT})", "-", "Less context"),
    Key("d", "other_diff", "d", "What changed since your review, or the whole change"),
    Key("vertical_line", "split", "|", "Side by side, or one above the other"),
    Key("space", "viewed", "Space", "Mark the file as viewed, and go to the next that is not"),
    Key("slash", "search", "/", "Find in what is shown"),
    Key("n", "find(1)", "n", "The next hit, while there is a search"),
    Key("N", "find(-1)", "N", "The hit before"),
    Key("v", "select", "v", "Select lines, for c, y or X"),
    Key("y", "act('copy')", "y", "Copy the line or the selection; at a gate, approve"),
    Key("c", "act('comment')", "c", "Comment here, or edit your comment; an empty one is removed"),
    Key("S", "act('send')", "S", "Send all comments to the agent"),
    Key("X", "act('drop')", "X", "Drop the hunk or the selection; on a heading, the file"),
    Key("e", "act('edit')", "e", "Edit the file at this line"),
    Key("b", "act('blame')", "b", "Go to the step, and the words, that wrote this line"),
    Key("L", "act('land')", "L", "Edit the commit message, and land"),
    Key(
        "C",
        "act('close')",
        "C",
        "Close a job that has nothing to land, or the rivals of one that has landed",
    ),
]


def offered(
    review: JobReview, job: JobView, *, at_gate: bool, searching: bool, listed: bool
) -> list[tuple[str, str]]:
    """Each key with its label, likeliest first. `listed` says that the files stand beside the diff."""
    document = review.document
    if document.anchor is not None:
        return [("c", "comment"), ("y", "copy"), ("X", "drop these lines"), ("Esc", "unselect")]
    unsent = len(review.unsent)
    applying = {
        ("n N", "next hit"): searching,
        ("S", f"send {unsent}"): unsent,
        ("y", "approve"): at_gate,
        ("S", "send back"): at_gate and not unsent,
        ("C", "close"): review.has_nothing_to_land,
        ("L", "land"): "land" in job.can and review.change.whole,
    }
    if document.sections:
        is_folded = document.names_only or document.section.folded
        applying |= {
            ("Enter", "open"): is_folded or document.row.kind == "gap",
            ("c", "comment"): True,
            ("Space", "viewed"): True,
            ("{ }", "file"): True,
            ("f", "files"): not listed,
            ("[ ]", "hunk"): True,
            ("X", "drop"): "drop" in job.can,
            ("d", "whole" if review.since_review else review.news): review.change.reviewed_at,
            ("b", "why"): True,
            ("e", "edit"): "take_over" in job.can,
            ("v", "select"): True,
            ("/", "find"): True,
        }
    return [key for key, applies in applying.items() if applies]
