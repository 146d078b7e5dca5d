"""Turns GitHub's reviews, comments and failed checks into text for an agent."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from .contract import Comment, Remark
from .gh import Json
from .quoting import cut, normalise, one_line, quoted

LONGEST = 8_000  # characters
HUNK_LINES = 6
VERDICTS = {"CHANGES_REQUESTED": "requested changes", "APPROVED": "approved", "COMMENTED": "reviewed"}


def author(item: Json) -> str:
    """Name an author with their role in the repository, since anyone can comment on a public one."""
    login = item["user"]["login"] if item.get("user") else "a deleted account"
    return f"{login} (association: {item.get('author_association', 'NONE')})"


def review(item: Json, stranger: str | None) -> Remark:
    return _from_person("review", item, stranger, VERDICTS[item["state"]])


def comment(item: Json, stranger: str | None) -> Remark:
    return _from_person("comment", item, stranger, "commented")


def line_comment(item: Json, stranger: str | None) -> Remark:
    verb = "replied" if item.get("in_reply_to_id") else "commented"
    if item.get("subject_type") == "file":
        return _from_person("line", item, stranger, f"{verb} on {one_line(item['path'])}")
    # `line` is null once a later commit has changed the place.
    line = item.get("line") or f"{item.get('original_line')} of an earlier commit"
    hunk = "\n".join(
        f"    {cut(each, 200, '…')}" for each in normalise(item["diff_hunk"]).split("\n")[-HUNK_LINES:]
    )
    return _from_person("line", item, stranger, f"{verb} on {one_line(item['path'])}, line {line}", hunk)


def check_run(run: Json, annotations: Iterable[Json]) -> Remark:
    output = run["output"]
    notes = [
        f"{each['path']}:{each['start_line']}: {cut(normalise(each['message']), 500, '…')}"
        for each in annotations
    ]
    details = [output["title"], cut(normalise(output["summary"]), 2_000), *notes, output["text"]]
    # A run that is repeated has a new id but the same suite; two workflows may each have a job of one name.
    suite = run["check_suite"]["id"] if run.get("check_suite") else 0
    url = run["html_url"] or run["details_url"]
    return _from_check(f"check:{suite}", run["head_sha"], run["name"], run["conclusion"], url, details)


def status(report: Json, commit: str) -> Remark:
    return _from_check(
        "status", commit, report["context"], report["state"], report["target_url"], [report["description"]]
    )


def _from_person(kind: str, item: Json, stranger: str | None, action: str, hunk: str = "") -> Remark:
    heading = f"{author(item)} {action}: {item['html_url']}"
    remark = _remark(f"{kind}:{item['id']}:{_digest(item['body'])}", heading, hunk, quoted(item["body"]))
    return replace(remark, stranger=stranger, written_at=item.get("updated_at"))


def from_tracker_command(comment: Comment) -> Remark:
    """A comment that a tracker's command has marked as a stranger's."""
    author = one_line(comment.author)
    remark = _remark(
        f"tracker:{_digest(author)}:{_digest(comment.text)}", f"{author} commented:", quoted(comment.text)
    )
    return replace(remark, stranger=author)


def _from_check(
    kind: str, commit: str, name: str, end: str, url: str | None, details: list[str | None]
) -> Remark:
    heading = f"The check `{one_line(name)}` ended in {end} on {commit[:12]}" + (f": {url}" if url else "")
    report = quoted("\n".join(detail for detail in details if detail))
    return _remark(f"{kind}:{commit}:{_digest(name)}", one_line(heading), report)


def _remark(id: str, *parts: str) -> Remark:
    return Remark(id, cut("\n\n".join(part for part in parts if part), LONGEST))


def _digest(text: str | None) -> str:
    return hashlib.sha256(normalise(text).encode()).hexdigest()[:12]
