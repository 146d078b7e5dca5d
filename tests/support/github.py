"""A stand-in for GitHub, for the real `gh` and the real git to talk to. The `github` fixture is one.

    url = github.issue("Fix the total", "It is a cent off.")     # github.edit(url, body="Two cents.")
    github.label(url, "outlast")                                 # then .unlabel, .close or .reopen
    github.comment(url, "Here too.", by="stranger", association="NONE")
    [pull] = github.pulls()     # html_url, number, title, body, state, branch, base, head, merge_commit
    github.review(pull["html_url"], "Not yet.", lines=[("cart.py", 2, "Round this.")])
    github.fail_check(pull["html_url"], "tests", "1 failed")     # then .merge(url), or .close(url)

    github.fail("POST .*/pulls", 502, after=True)   # the next such request takes effect, and then fails
    github.during("POST .*/comments", user.crash)   # called while gh waits for its answer
    github.refuses_duplicates = False               # so that only our own probe prevents a second one

A pattern is a regular expression, searched for in "METHOD /path". `requests` has all that came.

`origin` is https://github.com/acme/shop.git, which `insteadOf` turns into the bare repository `github.bare`.
gh's `http_unix_socket` setting sends its every request here, whatever the host, and it has a dummy token.
"""

import itertools
import re
import shutil
import socketserver
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from .github_api import Api, Handler, actor, failure

TOKEN = "dummy-token-for-the-stand-in"


@dataclass
class Trap:
    pattern: str
    spring: object  # a function, which may return the reply
    after: bool
    times: int


class StandIn:
    def __init__(self, user):
        self.user = user
        self.host, self.repo = "github.com", "acme/shop"
        self.page_size = 2
        self.refuses_duplicates = True
        self.requests = []
        self.headers = {}  # for every answer that is no fault
        self.permissions = {"maintainer": "write", "tester": "admin"}
        self.repos = {}  # by name, whether it is a fork
        self.threads = {}  # issues and pull requests, by number
        self.runs, self.annotations, self.statuses = [], {}, []
        self._traps = []
        self._ids = itertools.count(1000)
        self._lock = threading.RLock()
        self._folder = user.folder / "github"
        self.bare = self._folder / f"{self.repo}.git"
        self.config = self._folder / "config"

    def __enter__(self):
        self._sockets = Path(tempfile.mkdtemp(prefix="gh-"))  # a socket's path must be short
        self._server = socketserver.ThreadingUnixStreamServer(str(self._sockets / "api"), Handler)
        self._server.daemon_threads, self._server.answer = True, self._answer
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        self.config.mkdir(parents=True)
        (self.config / "config.yml").write_text(f'version: "1"\nhttp_unix_socket: {self._sockets}/api\n')
        self.user.env |= {
            "GH_CONFIG_DIR": str(self.config),
            "GH_TOKEN": TOKEN,
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "false",
        }
        self.user.git("config", f"url.{self._folder}/.insteadOf", "https://github.com/")
        self.user.git("remote", "add", "origin", self.repository(self.repo))
        self.user.git("push", "--set-upstream", "origin", "main")
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
        shutil.rmtree(self._sockets)

    # Repositories

    def repository(self, name, fork=False):
        """Make an empty one, and give its URL. Only `self.repo` has issues and pull requests."""
        self.repos[name] = fork
        self.user.git("init", "--bare", "--initial-branch=main", str(self._folder / f"{name}.git"))
        return f"https://github.com/{name}.git"

    def git(self, *args):
        """In the bare repository."""
        return self.user.git(*args, cwd=self.bare)

    def tip(self, branch, owner="acme"):
        """A branch's commit, or None. As on GitHub, that of a fork can then be read in `self.repo`."""
        place, ref = self._folder / owner / self.bare.name, f"refs/heads/{branch}"
        command = ["git", f"--git-dir={place}", "rev-parse", "--verify", "--quiet", ref]
        tip = subprocess.run(command, env=self.user.env, capture_output=True, text=True).stdout.strip()
        if tip and place != self.bare:
            self.git("fetch", str(place), ref)
        return tip or None

    # What people do

    def issue(self, title, body=None, by="reporter", association="MEMBER", label=None):
        with self._lock:
            url = self.thread("issues", title, body, by, association)["html_url"]
            if label:
                self.label(url, label)
        return url

    def edit(self, url, by="maintainer", **fields):
        with self._lock:
            thread = self._at(url)
            thread.update(fields)
            if "title" in fields:
                thread["timeline"].append({"__typename": "RenamedTitleEvent"} | self._act(by))
            if "body" in fields:
                thread["edits"].insert(0, {"editedAt": self._stamp()[1], "editor": actor(by)})

    def label(self, url, name, by="maintainer"):
        with self._lock:
            self._at(url)["labels"].append({"name": name})
            self._at(url)["timeline"].append(
                {"__typename": "LabeledEvent", "label": {"name": name}} | self._act(by)
            )

    def unlabel(self, url, name):
        self._at(url)["labels"].remove({"name": name})

    def _act(self, by):
        return {"createdAt": self._stamp()[1], "actor": actor(by)}

    def comment(self, url, text, by="maintainer", association="MEMBER"):
        """Gives the comment; set its "body" to edit it."""
        return self._say(url, "comments", text, by, association)

    def comments(self, url):
        return [each["body"] for each in self._at(url)["comments"]]

    def review(
        self, url, text="", state="CHANGES_REQUESTED", lines=(), by="maintainer", association="MEMBER"
    ):
        """Each of `lines` is a path, a line number and a comment. Gives the review, and then those."""
        review = self._say(url, "reviews", text, by, association, state=state)
        if state != "PENDING":
            review["submitted_at"] = review["created_at"]
        del review["created_at"], review["updated_at"]
        said = [review]
        for path, line, words in lines:
            hunk = "\n".join([f"@@ -0,0 +1,{line} @@", *(f"+line {n + 1}" for n in range(line))])
            place = {"path": path, "line": line, "original_line": line, "diff_hunk": hunk}
            said.append(
                self._say(url, "lines", words, by, association, pull_request_review_id=review["id"], **place)
            )
        return said

    def fail_check(self, url, name, summary=None, annotations=(), conclusion="failure"):
        """A check run on the head. Each annotation is a path, a line number and a message."""
        id, now = self._stamp()
        self.annotations[id] = [{"path": p, "start_line": n, "message": text} for p, n, text in annotations]
        output = {"title": None, "summary": summary, "text": None, "annotations_count": len(annotations)}
        self.runs.append(
            {"id": id, "name": name, "head_sha": self.follow(self._at(url))["head"], "check_suite": {"id": 1}}
            | {"conclusion": conclusion, "completed_at": conclusion and now, "output": output}
            | {"html_url": f"https://{self.host}/{self.repo}/runs/{id}", "details_url": None}
        )

    def status(self, url, context, state="failure", description=None):
        """A commit status on the head, the older kind of check."""
        told = {"context": context, "state": state, "description": description, "target_url": None}
        self.statuses.append((self.follow(self._at(url))["head"], told | {"updated_at": self._stamp()[1]}))

    def merge(self, url):
        """Squash and merge. Gives the new commit of the base branch."""
        with self._lock:
            pull = self.follow(self._at(url))
            base = self.tip(pull["base"])
            tree = self.git("merge-tree", "--write-tree", base, pull["head"])
            commit = self.git("commit-tree", tree, "-p", base, "-m", f"{pull['title']} (#{pull['number']})")
            self.git("update-ref", f"refs/heads/{pull['base']}", commit)
            pull |= {"state": "merged", "merge_commit": commit}
            return commit

    def close(self, url):
        with self._lock:
            thread = self._at(url)
            (self.follow(thread) if "branch" in thread else thread)["state"] = "closed"

    def reopen(self, url):
        self._at(url)["state"] = "open"

    def pulls(self):
        """Oldest first."""
        with self._lock:
            return [self.follow(each) for each in self.threads.values() if "branch" in each]

    # Faults

    def fail(self, pattern, how=500, times=1, after=False):
        """`how` is a status, "rate limit", "secondary", "hang up", "cut short" or "portal"."""
        self._traps.append(Trap(pattern, lambda: failure(how), after, times))

    def during(self, pattern, hook, times=1, after=True):
        """Call `hook()` before the reply: after the request took effect, or else before it does.

        With `after=False` it still takes effect, unless a `fail` for the same request is set later.
        """

        def spring():
            hook()

        self._traps.append(Trap(pattern, spring, after, times))

    def _answer(self, request):
        self.requests.append(request)
        if request.token != TOKEN:
            return failure(401)
        if reply := self._spring(request, after=False):
            return reply
        with self._lock:
            reply = Api(self).answer(request)
        reply.headers = reply.headers | self.headers
        request.status = reply.status
        return self._spring(request, after=True) or reply

    def _spring(self, request, after):
        for trap in self._traps:
            if trap.times and trap.after == after and re.search(trap.pattern, str(request)):
                trap.times -= 1
                if reply := trap.spring():
                    return reply
        return None

    # The state, which the API shares

    def thread(self, kind, title, body, by, association):
        number = len(self.threads) + 1
        self.threads[number] = (
            {"number": number, "html_url": f"https://{self.host}/{self.repo}/{kind}/{number}"}
            | {"title": title, "body": body, "user": {"login": by}, "author_association": association}
            | {"comments": [], "reviews": [], "lines": [], "labels": [], "timeline": [], "edits": []}
            | {"id": 5000 + number, "state": "open", "created_at": self._stamp()[1]}
        )
        return self.threads[number]

    def follow(self, pull):
        """While it is open, a pull request's head follows its branch."""
        if pull["state"] == "open":
            pull["head"] = self.tip(pull["branch"], pull["owner"]) or pull["head"]
            self.git("update-ref", f"refs/pull/{pull['number']}/head", pull["head"])
        return pull

    def _at(self, url):
        return self.threads[int(url.rpartition("/")[2])]

    def _stamp(self):
        """A new id, and a time that is later than all before it."""
        id = next(self._ids)
        return id, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_800_000_000 + id))

    def _say(self, url, kind, text, by, association, **more):
        id, now = self._stamp()
        said = {
            "id": id,
            "body": text,
            "created_at": now,
            "updated_at": now,
            "html_url": f"{url}#{kind}-{id}",
            **more,
        }
        said |= {"user": by and {"login": by}, "author_association": association}
        self._at(url)[kind].append(said)
        return said
