"""GitHub's issues and pull requests. Whatever cannot be found out is an error, and never "none"."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from urllib.parse import quote

from . import remarks
from .access import WriteAccess
from .authorship import QUERY, Authorship, read_authorship
from .contract import (
    Comment,
    Feedback,
    Issue,
    ListedIssue,
    PullRequest,
    PullRequestTarget,
    Remark,
    TrackerError,
    refuse_past_limit,
)
from .external import Directory
from .gh import Gh, InvalidRequest, Json, NotVisible
from .polling import ApiMemory
from .quoting import cut, normalise, one_line
from .remotes import Remotes, plain_host

LONGEST_BODY, LONGEST_TITLE = 65_536, 256  # GitHub's limits, in characters
MOST_ANNOTATIONS = 20
LONGEST_REQUEST = 10  # seconds, after which GitHub ends one
FAILED = {"failure", "error", "timed_out", "action_required"}
_URL = re.compile(
    r"(?:https?://)?(?P<host>\w[\w.-]*)/(?P<repo>\w[\w.-]*/(?!(?:\.\.?|-)/)[\w.-]+)"
    r"/(?P<kind>issues|pull)/(?P<number>\d+)(?:[/?#]\S*)?",
    re.ASCII | re.IGNORECASE,
)
# Only as the last line: a reply that quotes our comment is somebody's own.
_MARK = re.compile(r"^<!-- outlast:(\S*) -->\s*\Z", re.MULTILINE)

Dated = tuple[str, Remark]


@dataclass(frozen=True)
class Address:
    """Where an issue or a pull request is. The two share their numbers and their conversation."""

    host: str
    repo: str
    number: str

    @classmethod
    def of(cls, url: str) -> "Address":
        if not (found := _URL.fullmatch(url)):
            raise TrackerError(f"{url!r} is not the URL of a GitHub issue or pull request")
        return cls(plain_host(found["host"]), found["repo"], found["number"])

    def path(self, kind: str) -> str:
        return f"repos/{self.repo}/{kind}/{self.number}"


def is_issue(url: str) -> bool:
    """Return whether a URL looks like a GitHub issue's. Whether gh may talk to its host is asked at each request."""
    found = _URL.fullmatch(url)
    return found is not None and found["kind"].lower() == "issues"


class GitHub:
    def __init__(self, cwd: Directory, env: Mapping[str, str], memory: ApiMemory | None = None) -> None:
        self._cwd, self._env = cwd, env
        self._gh = Gh(cwd, env, memory)

    def issue(self, url: str) -> Issue:
        address = Address.of(url)
        found = self._gh.call(address.host, "GET", address.path("issues"))
        if "pull_request" in found:
            raise TrackerError(f"{url} is a pull request: give the URL of an issue")
        access = WriteAccess(self._gh, address.host, address.repo)
        comments: list[Comment] = []
        from_strangers: list[Remark] = []
        size = 0
        for each in filter(_is_feedback, self._conversation(address)):
            if stranger := access.stranger(each):
                from_strangers.append(remarks.comment(each, stranger))
                continue
            comments.append(Comment(remarks.author(each), normalise(each["body"])))
            size += len(comments[-1].text)
            refuse_past_limit(url, size)
        return Issue(
            found["html_url"],
            found["title"],
            found.get("body"),
            tuple(comments),
            remarks.author(found),
            tuple(from_strangers),
        )

    # Queues

    def labelled(self, target: PullRequestTarget, label: str) -> list[ListedIssue]:
        """List the open issues that have a label, oldest first. GitHub counts pull requests among its issues."""
        path = f"repos/{target.repo}/issues"
        found = self._gh.paginate(
            target.host, path, state="open", labels=label, sort="created", direction="asc"
        )
        return [
            ListedIssue(f"{target.host}/{each['id']}", each["html_url"])
            for each in found
            if "pull_request" not in each
        ]

    def why_unlisted(self, url: str, label: str) -> str | None:
        """None if the issue belongs in that list. One can slip between two pages when an earlier one closes."""
        address = Address.of(url)
        try:
            found = self._gh.call(address.host, "GET", address.path("issues"))
        except NotVisible:
            return "is gone"
        if found["state"] != "open":
            return "is closed"
        labels = [each["name"].lower() for each in found["labels"]]
        return None if label.lower() in labels else f"no longer has the label {label}"

    def authorship(self, url: str, label: str | None) -> Authorship:
        """Ask this after the text was read, so that it covers every edit that the text has."""
        address = Address.of(url)
        owner, name = address.repo.split("/")
        found = self._gh.query(address.host, QUERY, owner=owner, name=name, number=int(address.number))
        access = WriteAccess(self._gh, address.host, address.repo)
        return read_authorship(found["repository"]["issue"], label, access)

    def default_branch(self, target: PullRequestTarget) -> str:
        return self._gh.call(target.host, "GET", f"repos/{target.repo}")["default_branch"]

    # Pull requests

    def target(self, onto: str) -> PullRequestTarget:
        return Remotes(self._gh, self._cwd, self._env).target(onto)

    def find(self, target: PullRequestTarget, branch: str) -> PullRequest | None:
        """Return the branch's open pull request, or else its newest."""
        head = f"{target.head_owner}:{branch}"
        listed = self._gh.paginate(target.host, f"repos/{target.repo}/pulls", state="all", head=head)
        pulls = [_pull(each) for each in listed if each["head"]["ref"] == branch]
        return max(pulls, key=lambda pull: (pull.state == "open", pull.number), default=None)

    def pull(self, url: str) -> PullRequest:
        address = Address.of(url)
        return _pull(self._gh.call(address.host, "GET", address.path("pulls")))

    def open(self, target: PullRequestTarget, branch: str, onto: str, title: str, body: str) -> PullRequest:
        wanted = {
            "head": f"{target.head_owner}:{branch}",
            "base": onto,
            "title": cut(one_line(title), LONGEST_TITLE, "…"),
            "body": cut(normalise(body), LONGEST_BODY),
        }
        try:
            return _pull(self._gh.call(target.host, "POST", f"repos/{target.repo}/pulls", wanted))
        except InvalidRequest as error:
            if (pull := self.find(target, branch)) and pull.state == "open":
                return pull
            raise TrackerError(
                f"{error}: {target.base_remote} must have {onto}, and {target.remote} a {branch} that adds to it"
            ) from None

    def update(self, url: str, *, body: str, onto: str) -> None:
        address = Address.of(url)
        self._gh.call(
            address.host,
            "PATCH",
            address.path("pulls"),
            {"body": cut(normalise(body), LONGEST_BODY), "base": onto},
        )

    # Comments

    def comment(self, url: str, text: str, mark: str) -> None:
        address, hidden = Address.of(url), f"\n\n<!-- outlast:{_encode_mark(mark)} -->"
        body = cut(normalise(text), LONGEST_BODY - len(hidden)) + hidden
        self._gh.call(address.host, "POST", f"{address.path('issues')}/comments", {"body": body})

    def has_comment(self, url: str, mark: str) -> bool:
        return any(_mark_of(each) == _encode_mark(mark) for each in self._conversation(Address.of(url)))

    def await_comment(self, url: str, mark: str) -> bool:
        """Like `has_comment`, after a request that got no answer, and that GitHub may still be carrying out."""
        for _ in range(LONGEST_REQUEST // 2):
            if self.has_comment(url, mark):
                return True
            time.sleep(2)
        return self.has_comment(url, mark)

    def _conversation(self, address: Address) -> Iterator[Json]:
        return self._gh.paginate(address.host, f"{address.path('issues')}/comments")

    # Feedback

    def feedback(self, url: str) -> Feedback:
        """List what people said on a pull request, and the checks that fail on its head."""
        address, head = Address.of(url), self.pull(url).head
        dated = list(self._human_remarks(address))
        notices: list[str] = []
        for what, read in (("checks", self._failed_runs), ("commit statuses", self._failed_statuses)):
            try:
                dated.extend(read(address, head))
            except NotVisible:  # a fine-grained token has a permission for each, or none at all
                notices.append(
                    f"This token may not read the {what} of {url}, so the job is not told of any that fail. "
                    "Use a token that may, such as that of `gh auth login`."
                )
        return Feedback([remark for _, remark in sorted(dated, key=lambda pair: pair[0])], notices)

    def _human_remarks(self, address: Address) -> Iterator[Dated]:
        access = WriteAccess(self._gh, address.host, address.repo)
        unsent: set[int] = set()
        for each in self._gh.paginate(address.host, f"{address.path('pulls')}/reviews"):
            state = each["state"]
            if state == "PENDING":
                unsent.add(each["id"])
            elif state == "CHANGES_REQUESTED" or (state in remarks.VERDICTS and normalise(each["body"])):
                yield each["submitted_at"], remarks.review(each, access.stranger(each))
        for each in self._gh.paginate(address.host, f"{address.path('pulls')}/comments"):
            if each["pull_request_review_id"] not in unsent:
                yield each["created_at"], remarks.line_comment(each, access.stranger(each))
        for each in self._conversation(address):
            if _is_feedback(each):
                yield each["created_at"], remarks.comment(each, access.stranger(each))

    def _failed_runs(self, address: Address, head: str) -> Iterator[Dated]:
        commit = f"repos/{address.repo}/commits/{head}"
        for run in self._gh.paginate(
            address.host, f"{commit}/check-runs", under="check_runs", filter="latest"
        ):
            if run["conclusion"] in FAILED:
                notes = self._gh.paginate(
                    address.host, f"repos/{address.repo}/check-runs/{run['id']}/annotations"
                )
                wanted = MOST_ANNOTATIONS if run["output"]["annotations_count"] else 0
                yield run["completed_at"] or "", remarks.check_run(run, islice(notes, wanted))

    def _failed_statuses(self, address: Address, head: str) -> Iterator[Dated]:
        commit = f"repos/{address.repo}/commits/{head}"
        for each in self._gh.paginate(address.host, f"{commit}/status", under="statuses"):
            if each["state"] in FAILED:
                yield each["updated_at"], remarks.status(each, head)


def _pull(found: Json) -> PullRequest:
    merged = bool(found["merged_at"])
    return PullRequest(
        url=found["html_url"],
        number=found["number"],
        state="merged" if merged else found["state"],
        head=found["head"]["sha"],
        merge_commit=found.get("merge_commit_sha") if merged else None,  # until then, it is a trial merge
        base=found["base"]["ref"],
    )


def _encode_mark(mark: str) -> str:
    return quote(mark, safe=":/")


def _mark_of(comment: Json) -> str | None:
    return found[1] if (found := _MARK.search(comment["body"] or "")) else None


def _is_feedback(comment: Json) -> bool:
    """Return whether a comment is neither ours nor hidden on GitHub."""
    return _mark_of(comment) is None and not comment.get("minimized")
