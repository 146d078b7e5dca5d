"""GitHub's API by way of `gh api`, so that gh's login is the only one."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast
from urllib.parse import urlencode

from .contract import TrackerError
from .external import Directory, NotInstalled, ProgramOutput, run
from .polling import ApiMemory, HttpResponse
from .quoting import cut, one_line

Json = dict[str, Any]
GITHUB = "github.com"
HEADERS = ("Accept: application/vnd.github+json", "X-GitHub-Api-Version: 2022-11-28")
MOST_PAGES, PAGE_SIZE = 50, 100
NOT_MODIFIED = 304
NOT_LOGGED_IN = 4  # gh's exit status
# Each of these puts colour, a pager or a log in gh's answer.
DECORATIONS = {"CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG"}
QUIET = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_PROMPT_DISABLED": "1"}
FIXES = {
    401: "run `gh auth login --hostname {host}`, or renew the token in your environment",
    403: "see whether `gh auth status` shows an account and a token that may do this",
    404: "check the address, and that the account in `gh auth status` has access",
}


class InvalidRequest(TrackerError):
    """GitHub understood the request and refused it, with 422."""


class NotVisible(TrackerError):
    """The account may not see this, or it does not exist: 403, 404 or 410."""


class Gh:
    def __init__(self, cwd: Directory, env: Mapping[str, str], memory: ApiMemory | None = None) -> None:
        self._cwd = cwd
        self._memory = memory or ApiMemory()
        self._env = {name: value for name, value in env.items() if name not in DECORATIONS} | QUIET
        self._known = {GITHUB: True, env.get("GH_HOST", GITHUB).lower(): True}

    def is_known_host(self, host: str) -> bool:
        """Return whether the user chose this host. gh itself sends GH_ENTERPRISE_TOKEN to any that it is given."""
        if host not in self._known:
            self._known[host] = bool(self._run(["config", "get", f"--host={host}", "user"]).output.strip())
        return self._known[host]

    def call(self, host: str, method: str, path: str, body: Json | None = None) -> Json:
        return _require_type(self._request(host, method, path, body).data, dict, host)

    def query(self, host: str, query: str, **variables: object) -> Json:
        """Ask the GraphQL API."""
        answer = self.call(host, "POST", "graphql", {"query": query, "variables": variables})
        return _require_type(answer.get("data"), dict, host)

    def paginate(self, host: str, path: str, under: str = "", **query: str) -> Iterator[Json]:
        """Yield the items of a list, a page at a time. Some lists are `under` a key."""
        for page in range(1, MOST_PAGES + 1):
            address = f"{path}?{urlencode({**query, 'per_page': PAGE_SIZE, 'page': page})}"
            response = self._request(host, "GET", address)
            listed = _require_type(response.data, dict, host).get(under) if under else response.data
            yield from _require_type(listed, list, host)
            if not _has_next_page(response):
                return
        raise TrackerError(f"{path} on {host} has over {MOST_PAGES} pages, which is too large to read")

    def _request(self, host: str, method: str, path: str, body: Json | None = None) -> HttpResponse:
        """What has been read before is asked for only if it has changed, which costs none of the rate limit."""
        if not self.is_known_host(host):
            raise TrackerError(
                f"gh is not logged in to {host}: if that is GitHub Enterprise, run "
                f"`gh auth login --hostname {host}` or set GH_HOST; if not, add [trackers.NAME] for it"
            )
        memory = self._memory
        with memory.turn:
            if method != "GET":
                return self._send(host, method, path, body)
            known = memory.recall(host, path)
            response = self._send(host, method, path, etag=known.headers["etag"] if known else None)
            if known and response.status == NOT_MODIFIED:
                response = known
            memory.keep(host, path, response)
            if _is_full_last_page(response):  # it would be unchanged when the next page begins
                memory.forget(host, path)
            return response

    def _send(
        self, host: str, method: str, path: str, body: Json | None = None, etag: str | None = None
    ) -> HttpResponse:
        self._memory.require_unlimited(host)
        options = [f"--hostname={host}", f"--method={method}", *(f"--header={each}" for each in HEADERS)]
        if etag:
            options.append(f"--header=If-None-Match: {etag}")
        if body:
            options += ["--input=-", "--header=Content-Type: application/json"]
        answer = self._run(["api", "--include", *options, path], json.dumps(body) if body else "")
        if answer.status == NOT_LOGGED_IN:
            raise TrackerError(f"gh is not logged in: run `gh auth login --hostname {host}`")
        if not (response := _parse_response(answer.output)):
            raise TrackerError(f"gh got no answer from {host}; check the network: {answer.stderr}")
        if etag and response.status == NOT_MODIFIED:  # which gh counts as a failure
            self._memory.note_limits(host, response.headers, refused=False)
            return response
        failed = response.status >= 300 or (path == "graphql" and bool(_reason(response.data)))
        limited = failed and (response.status == 429 or "rate limit" in _reason(response.data).lower())
        self._memory.note_limits(host, response.headers, refused=limited)
        if limited:
            self._memory.require_unlimited(host)
        if failed:
            raise _error_for(response, host, f"{method} {path.partition('?')[0]}")
        if answer.status:
            raise TrackerError(f"the answer from {host} was cut short: check the network, and try again")
        return response

    def _run(self, args: Sequence[str], stdin_text: str = "") -> ProgramOutput:
        try:
            return run(["gh", *args], self._env, self._cwd, stdin_text)
        except NotInstalled:
            raise TrackerError(
                "gh is not installed: get it from https://cli.github.com, and run `gh auth login`"
            ) from None


def _parse_response(output: str) -> HttpResponse | None:
    head, _, body = output.partition("\r\n\r\n")
    if not (status := re.match(r"HTTP/\S+ (\d{3})", head)):
        return None
    headers = {
        name.lower(): value for name, value in re.findall(r"^([\w-]+): ([^\r\n]*)", head, re.MULTILINE)
    }
    try:
        return HttpResponse(int(status[1]), headers, json.loads(body), len(body))
    except ValueError:
        return HttpResponse(int(status[1]), headers, None, len(body))


def _has_next_page(response: HttpResponse) -> bool:
    return 'rel="next"' in response.headers.get("link", "")


def _is_full_last_page(response: HttpResponse) -> bool:
    data: object = response.data
    items = cast(list[Json], data) if isinstance(data, list) else []
    return len(items) >= PAGE_SIZE and not _has_next_page(response)


def _require_type(data: Any, kind: type[Any], host: str) -> Any:
    if type(data) is not kind:
        # An old gh breaks the JSON of some texts as it takes out control characters.
        raise TrackerError(f"the answer from {host} is not GitHub's JSON: check your proxy, or update gh")
    return data


def _error_for(response: HttpResponse, host: str, request: str) -> TrackerError:
    reason = _reason(response.data)
    message = f"{host} answered {request} with {response.status}" + (f" ({reason})" if reason else "")
    fix = (
        "the fault is on its side, so try again later"
        if response.status >= 500
        else FIXES.get(response.status)
    )
    kind = {403: NotVisible, 404: NotVisible, 410: NotVisible, 422: InvalidRequest}.get(
        response.status, TrackerError
    )
    return kind(f"{message}: {fix.format(host=host)}" if fix else message)


def _reason(body: object) -> str:
    data = cast(Json, body) if isinstance(body, dict) else {}
    details = [
        each if isinstance(each, str) else each.get("message") or f"{each.get('field')} is {each.get('code')}"
        for each in data.get("errors", ())
    ]
    return cut(one_line("; ".join(details) or data.get("message")), 300, "…")
