"""Reads an issue from whichever tracker has it, and the list that a queue's command prints."""

import json
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, cast

from .contract import Comment, Issue, ListedIssue, Remark, Tracker, TrackerError
from .external import Directory, NotInstalled, run
from .github import GitHub, is_issue
from .polling import ApiMemory
from .quoting import cut, one_line
from .remarks import from_tracker_command

JSON_TYPES: dict[type, str] = {str: "a string", list: "a list", bool: "true or false"}


def read_issue(
    url: str,
    trackers: Mapping[str, Tracker],
    env: Mapping[str, str],
    cwd: Directory,
    memory: ApiMemory | None = None,
) -> Issue:
    """Read an issue with the first configured tracker that matches, or else from GitHub."""
    url = url.strip()
    if not url or url.startswith("-") or not url.isprintable():  # a command would take "-x" for an option
        raise TrackerError(f"{url!r} is no issue: give its URL or its key")
    if (name := tracker_of(url, trackers)) is not None:
        return _run_tracker(f"[trackers.{name}]", trackers[name], url, env, cwd)
    if is_issue(url):
        return GitHub(cwd, env, memory).issue(url)
    raise TrackerError(
        f"no tracker reads {url}: give a GitHub issue as https://github.com/OWNER/REPO/issues/N, "
        "or add [trackers.NAME] with `match` and `command` to the configuration"
    )


def tracker_of(url: str, trackers: Mapping[str, Tracker]) -> str | None:
    """Name the configured tracker that reads an issue. None leaves it to GitHub."""
    matching = (name for name, each in trackers.items() if any(fnmatchcase(url, glob) for glob in each.match))
    return next(matching, None)


def list_issues(command: Sequence[str], env: Mapping[str, str], cwd: Directory) -> list[ListedIssue]:
    """Run a queue's command. Only `[]` means that there are none, so that a broken one pauses no job."""
    answer = run(command, env, cwd)
    if answer.status:
        raise TrackerError(f"its command exited with {answer.status}: {answer.stderr or 'it gave no reason'}")
    try:
        printed: object = json.loads(answer.output.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        printed = None
    items = cast(list[object], printed) if isinstance(printed, list) else [None]
    names = [one_line(each) if isinstance(each, str) else "" for each in items]
    if not all(names):
        raise TrackerError(
            'its command must print a JSON list of URLs or keys, such as ["ENG-7"], '
            f"but it printed {cut(one_line(answer.output[:1000]), 80, '…')!r}"
        )
    return [ListedIssue(name, name) for name in dict.fromkeys(names)]


def _run_tracker(table: str, tracker: Tracker, url: str, env: Mapping[str, str], cwd: Directory) -> Issue:
    try:
        answer = run([*tracker.command, url], env, cwd)
    except NotInstalled as error:
        raise TrackerError(f"{error}; check `command` in {table}") from None
    if answer.status:
        reason = answer.stderr or "it gave no reason"
        raise TrackerError(f"the command of {table} exited with {answer.status} on {url}: {reason}")
    try:
        return _issue(json.loads(answer.output), url)
    except (ValueError, RecursionError) as error:
        raise TrackerError(
            f'the command of {table} must print JSON with "title", "body" and "comments" ({error}), '
            f"but it printed {cut(one_line(answer.output[:1000]), 80, '…')!r}"
        ) from None


def _issue(printed: object, url: str) -> Issue:
    if not (title := _field(printed, "title", str).strip()):
        raise ValueError('there is no "title"')
    comments: list[Comment] = []
    from_strangers: list[Remark] = []
    for each in _field(printed, "comments", list):
        author = _field(each, "author", str) or "an unknown author"
        comment = Comment(author, _field(each, "text", str, required=True))
        if _field(each, "stranger", bool):
            from_strangers.append(from_tracker_command(comment))
        else:
            comments.append(comment)
    body = _field(printed, "body", str, required=True)
    return Issue(
        _field(printed, "url", str) or url, title, body, tuple(comments), from_strangers=tuple(from_strangers)
    )


def _field(table: object, key: str, kind: type[Any], required: bool = False) -> Any:
    """Return a field of this type; null is empty. A required key must be there, so that a misspelt one shows."""
    if not isinstance(table, dict):
        raise ValueError(f'"{key}" must be in an object')
    if required and key not in table:
        raise ValueError(f'there is no "{key}"')
    value = cast(dict[str, object], table).get(key)
    if not isinstance(value, kind | None):
        raise ValueError(f'"{key}" must be {JSON_TYPES[kind]}')
    return value or kind()
