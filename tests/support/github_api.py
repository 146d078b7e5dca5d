"""The stand-in's side of the wire: GitHub's REST API, as its documentation gives it. See github.py."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

RESET = 2_000_000_000  # when the primary rate limit ends
SPENT = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": RESET}
MESSAGES = {401: "Bad credentials", 403: "Resource not accessible by personal access token", 404: "Not Found"}


@dataclass
class Request:
    method: str
    host: str
    path: str  # with no /api/v3
    query: dict
    body: dict | None
    token: str
    etag: str | None  # from If-None-Match
    status: int | None = None  # of its answer, unless that was a fault

    def __str__(self):
        return f"{self.method} {self.path}"


@dataclass
class Reply(Exception):
    status: int  # 0 hangs up without a word
    body: object = None  # bytes go as they are
    headers: dict = field(default_factory=dict)


def failure(how):
    """An HTTP status, or one of the names below."""
    return {
        "rate limit": Reply(403, {"message": "API rate limit exceeded for user ID 1."}, SPENT),
        "secondary": Reply(
            403, {"message": "You have exceeded a secondary rate limit."}, {"Retry-After": 30}
        ),
        "graphql limit": Reply(
            200, {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}, SPENT
        ),
        "hang up": Reply(0),
        "cut short": Reply(200, b"[]", {"Content-Length": 100}),
        "portal": Reply(200, b"<html>Sign in to this network</html>"),
        502: Reply(502, b"<html>Bad Gateway</html>"),
    }.get(how) or Reply(how, {"message": MESSAGES.get(how, "Server Error")})


def actor(login):
    """As GraphQL shows one."""
    kind = "Bot" if login and login.endswith("[bot]") else "User"
    return login and {"__typename": kind, "login": login.removesuffix("[bot]")}


def invalid(**error):
    return Reply(422, {"message": "Validation Failed", "errors": [{"code": "custom", **error}]})


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        url, sent = urlsplit(self.path), self._read()
        token = self.headers.get("Authorization", "").rpartition(" ")[2]
        path, query = url.path.removeprefix("/api/v3"), dict(parse_qsl(url.query))
        request = Request(
            self.command,
            self.headers["Host"],
            path,
            query,
            json.loads(sent or "null"),
            token,
            self.headers["If-None-Match"],
        )
        reply = self.server.answer(request)
        if not reply.status:
            return
        raw = isinstance(reply.body, bytes)
        body = reply.body if raw else json.dumps(reply.body, ensure_ascii=False).encode()
        kind = "text/html" if raw else "application/json; charset=utf-8"
        with suppress(ConnectionError):  # a test may have killed gh
            self.send_response(reply.status)
            for name, value in ({"Content-Type": kind, "Content-Length": len(body)} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_PATCH = serve

    def _read(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *args):
        pass


class Api:
    """Each endpoint reads or changes the state of a `StandIn`."""

    def __init__(self, hub):
        self.hub = hub

    def answer(self, request):
        reply = self.history(request) if request.path.endswith("/graphql") else self._route(request)
        if request.method != "GET" or reply.status != 200:
            return reply
        # An ETag is of the body alone. Only the tests' short pages, which GitHub never has, add their links.
        links = reply.headers.get("Link") if self.hub.page_size < 100 else None
        etag = f'W/"{hashlib.sha256(json.dumps([reply.body, links]).encode()).hexdigest()}"'
        if request.etag == etag:
            return Reply(304, b"", {"ETag": etag})
        return Reply(200, reply.body, reply.headers | {"ETag": etag})

    def history(self, request):
        """The answer to the one GraphQL query. Its text is not read."""
        thread = self.hub.threads[request.body["variables"]["number"]]
        edits, timeline = thread["edits"], thread["timeline"]
        issue = {
            "createdAt": thread["created_at"],
            "author": actor(thread["user"]["login"]),
            "userContentEdits": {"nodes": edits[:100], "pageInfo": {"hasNextPage": len(edits) > 100}},
            "timelineItems": {"nodes": timeline[-100:], "pageInfo": {"hasPreviousPage": len(timeline) > 100}},
        }
        return Reply(200, {"data": {"repository": {"issue": issue}}})

    def _route(self, request):
        routes = {
            "GET ": self.repository,
            "GET /issues": self.issues,
            r"GET /issues/(\d+)": self.issue,
            r"GET /issues/(\d+)/(comments)": self.listed,
            r"POST /issues/(\d+)/comments": self.comment,
            r"GET /collaborators/([^/]+)/permission": self.permission,
            "GET /pulls": self.pulls,
            "POST /pulls": self.open,
            r"GET /pulls/(\d+)": self.pull,
            r"PATCH /pulls/(\d+)": self.update,
            r"GET /pulls/(\d+)/(reviews)": self.listed,
            r"GET /pulls/(\d+)/comments": lambda request, number: self.listed(request, number, "lines"),
            r"GET /commits/(\w+)/check-runs": self.check_runs,
            r"GET /check-runs/(\d+)/annotations": self.annotations,
            r"GET /commits/(\w+)/status": self.status,
        }
        repo, rest = re.fullmatch(r"(?:/repos/([^/]+/[^/]+))?(.*)", request.path.lower()).groups()
        if repo in self.hub.repos and (repo == self.hub.repo or not rest):
            for pattern, endpoint in routes.items():
                if found := re.fullmatch(pattern, f"{request.method} {rest}"):
                    try:
                        return endpoint(request, *found.groups())
                    except Reply as refusal:
                        return refusal
        return failure(404)

    def repository(self, request):
        name = request.path.lower().removeprefix("/repos/")
        owner = {"login": name.split("/")[0]}
        return Reply(
            200, {"full_name": name, "owner": owner, "fork": self.hub.repos[name], "default_branch": "main"}
        )

    def permission(self, request, login):
        """Everybody can read a public repository. The maintain role is shown as write, and triage as read."""
        return Reply(200, {"permission": self.hub.permissions.get(login, "read"), "user": {"login": login}})

    def issue(self, request, number):
        thread = self._thread(number)
        keys = ("id", "number", "title", "body", "html_url", "user", "author_association", "labels")
        shown = {key: thread[key] for key in keys} | {
            "state": "open" if thread["state"] == "open" else "closed"
        }
        return Reply(200, shown | ({"pull_request": {}} if "branch" in thread else {}))

    def issues(self, request):
        wanted = set(request.query["labels"].lower().split(","))
        issues = [
            each
            for each in (self.issue(request, number).body for number in self.hub.threads)
            if each["state"] == request.query["state"]
            and wanted <= {label["name"].lower() for label in each["labels"]}
        ]
        return self._page(request, issues if request.query.get("direction") == "asc" else issues[::-1])

    def listed(self, request, number, kind):
        return self._page(request, self._thread(number)[kind])

    def comment(self, request, number):
        self._check_lengths(request)
        return Reply(201, self.hub.comment(self._thread(number)["html_url"], request.body["body"], "tester"))

    def pulls(self, request):
        state, head = request.query.get("state", "open"), request.query.get("head", "")
        pulls = [self._shown(each) for each in reversed(self.hub.pulls())]
        pulls = [each for each in pulls if state in ("all", each["state"])]
        return self._page(
            request, [each for each in pulls if ":" not in head or head == each["head"]["label"]]
        )

    def open(self, request):
        self._check_lengths(request)
        hub, wanted = self.hub, request.body
        owner, _, branch = wanted["head"].rpartition(":")
        owner = owner or hub.repo.split("/")[0]
        tips = {"base": hub.tip(wanted["base"]), "head": hub.tip(branch, owner)}
        for name, tip in tips.items():
            if not tip:
                raise invalid(resource="PullRequest", field=name, code="invalid")
        same = {"owner": owner, "branch": branch, "base": wanted["base"], "state": "open"}
        if hub.refuses_duplicates and any(same.items() <= each.items() for each in hub.pulls()):
            raise invalid(message=f"A pull request already exists for {owner}:{branch}.")
        if hub.git("merge-base", *tips.values()) == tips["head"]:
            raise invalid(message=f"No commits between {wanted['base']} and {branch}")
        pull = hub.thread("pull", wanted["title"], wanted.get("body"), "tester", "MEMBER")
        pull |= same | {"head": tips["head"], "merge_commit": None}
        return Reply(201, self._shown(pull))

    def pull(self, request, number):
        return Reply(200, self._shown(self._pull(number)))

    def update(self, request, number):
        self._check_lengths(request)
        pull = self._pull(number)
        if "base" in request.body and pull["state"] != "open":
            raise invalid(field="base", message="Cannot change the base branch of a closed pull request.")
        if not self.hub.tip(base := request.body.get("base", pull["base"])):
            raise invalid(field="base", message=f"Proposed base branch '{base}' was not found")
        pull |= request.body
        return Reply(200, self._shown(pull))

    def check_runs(self, request, commit):
        latest = {run["name"]: run for run in self.hub.runs if run["head_sha"] == commit}
        return self._page(request, list(latest.values()), "check_runs")

    def annotations(self, request, run):
        return self._page(request, self.hub.annotations[int(run)])

    def status(self, request, commit):
        latest = {each["context"]: each for sha, each in self.hub.statuses if sha == commit}
        return self._page(request, list(latest.values()), "statuses")

    def _thread(self, number):
        if int(number) not in self.hub.threads:
            raise failure(404)
        return self.hub.threads[int(number)]

    def _pull(self, number):
        if "branch" not in (thread := self._thread(number)):
            raise failure(404)
        return self.hub.follow(thread)

    def _shown(self, pull):
        return {key: pull[key] for key in ("number", "title", "body", "html_url")} | {
            "state": "open" if pull["state"] == "open" else "closed",
            "merged_at": "2030-01-01T00:00:00Z" if pull["state"] == "merged" else None,
            "merge_commit_sha": pull["merge_commit"] or "f" * 40,  # GitHub's trial merge
            "head": {
                "label": f"{pull['owner']}:{pull['branch']}",
                "ref": pull["branch"],
                "sha": pull["head"],
            },
            "base": {"ref": pull["base"]},
        }

    def _check_lengths(self, request):
        for name, most in {"title": 256, "body": 65_536}.items():
            if len(request.body.get(name) or "") > most:
                raise invalid(field=name, message=f"{name} is too long (maximum is {most} characters)")

    def _page(self, request, items, under=None):
        page = int(request.query.get("page", 1))
        size = min(int(request.query.get("per_page", 30)), self.hub.page_size)
        last = -(-len(items) // size)
        pages = ({"prev": page - 1} if page > 1 else {}) | (
            {"next": page + 1, "last": last} if page < last else {}
        )
        links = ", ".join(
            f'<https://{request.host}{request.path}?{urlencode(request.query | {"page": to})}>; rel="{name}"'
            for name, to in pages.items()
        )
        shown = items[(page - 1) * size : page * size]
        body = {"total_count": len(items), under: shown} if under else shown
        return Reply(200, body, {"Link": links} if links else {})
