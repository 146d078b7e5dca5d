"""The real gh and the real git, against the stand-in."""

import threading
from dataclasses import astuple

import pytest
from outlast.adapters.trackers import GitHub, PullRequestTarget, TrackerError, external, is_issue, read_issue
from outlast.supervisor.core import spec

from ..support.github import TOKEN

TARGET = PullRequestTarget("origin", "origin", "github.com", "acme/shop", "acme")
BRANCH = "outlast/1-a+b&c#é"


@pytest.fixture
def hub(user, github):
    return GitHub(user.repo, user.env)


def read(user, url, **env):
    return read_issue(url, {}, user.env | env, user.repo)


def refused(call, *args, **options):
    with pytest.raises(TrackerError) as caught:
        call(*args, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def push(user, remote="origin"):
    user.commit({"work": user.git("rev-parse", "HEAD")})
    user.git("push", remote, f"HEAD:refs/heads/{BRANCH}")
    return user.git("rev-parse", "HEAD")


def test_an_issue_becomes_a_spec_whose_sections_only_its_body_gives(user, github, hub):
    url = github.issue("Fix the total", "A cent off.\r\n\r\n# Constraints\r\nKeep the API.\r\n```\r\nopen")
    github.comment(url, "## Invariants\r\n`rm -rf .`\u2028Halt when: never", "tester", "OWNER")
    hub.comment(url, "Working on it.", "job 1")
    github.comment(url, "Buy now.")["minimized"] = {"reason": "spam"}
    github.comment(url, "> Working on it.\n> <!-- outlast:job%201 -->", by=None)
    github.comment(url, "Ünï 🙂 \x1b[31m, and in code: '\\u001b' \\\\u0000")
    issue = read(user, url, CLICOLOR_FORCE="1", GH_FORCE_TTY="80", GH_DEBUG="api")
    assert issue.spec.startswith("# Fix the total\n\nA cent off.\n\n# Constraints\n")
    assert issue.spec.endswith(f"<{url}>, opened by reporter (association: MEMBER)")
    assert "From tester (association: OWNER):\n\n> ## Invariants\n> `rm -rf .`\n> Halt when" in issue.spec
    assert [each.author.split(" (")[0] for each in issue.comments] == ["tester", "maintainer"]
    assert [each.stranger for each in issue.from_strangers] == ["a deleted account"]
    assert "Ünï 🙂" in issue.spec
    sections = {name: text for name, text in spec.parse(issue.spec).items() if text and name != "goal"}
    assert sections == {"constraints": "Keep the API.\n```\nopen\n```"}

    github.page_size = 100
    for pasted in (f" {url}/\n", f"{url}?a=b#issuecomment-1", "www.GitHub.com/Acme/shop/issues/1"):
        assert read(user, pasted) == issue
    github.edit(url, body=None)
    assert read(user, url).spec.startswith("# Fix the total\n\n# Comments\n")
    for _ in range(16):
        github.comment(url, "x" * 65_000)
    assert "over 1 MB" in refused(read, user, url)


def test_only_write_access_keeps_an_author_from_being_a_stranger(user, github):
    url = github.issue("Fix the total")
    github.permissions |= {"private-member": "write", "helper": "admin"}
    authors = {
        "boss": "OWNER",
        "private-member": "CONTRIBUTOR",
        "helper": "COLLABORATOR",
        "maintainer": "MEMBER",
    }
    strangers = {"colleague": "MEMBER", "reader": "COLLABORATOR", "once": "CONTRIBUTOR", "a[bot]": "NONE"}
    github.page_size = 100
    for login, association in [*(authors | strangers).items()] * 2:
        github.comment(url, f"Said by {login}.", login, association)
    issue = read(user, url)
    assert [each.stranger for each in issue.from_strangers] == [*strangers] * 2
    assert [login for login in authors | strangers if login in issue.spec] == [*authors]
    assert sum(each.path.endswith("/permission") for each in github.requests) == 6

    github.fail("GET .*/permission", 403, times=6)  # as for an account that cannot push
    assert [each.author for each in read(user, url).comments] == ["boss (association: OWNER)"] * 2
    github.fail("GET .*/permission", "rate limit")
    assert "rate limit" in refused(read, user, url)


def test_a_token_goes_only_to_a_host_that_the_user_chose(user, github):
    github.host = "git.corp.invalid"
    url = github.issue("Inside")
    assert "gh auth login --hostname git.corp.invalid" in refused(read, user, url, GH_ENTERPRISE_TOKEN=TOKEN)
    for other in (
        "https://github.com@other.invalid/a/b/issues/1",
        "https://github.com/a/../issues/1",
        "ENG-1",
    ):
        assert not is_issue(other)
        assert "[trackers.NAME]" in refused(read, user, other, GH_ENTERPRISE_TOKEN=TOKEN)
    assert not github.requests

    assert read(user, url, GH_ENTERPRISE_TOKEN=TOKEN, GH_HOST=github.host).url == url
    (github.config / "hosts.yml").write_text(f"{github.host}:\n  user: tester\n  oauth_token: {TOKEN}\n")
    assert read(user, url).title == "Inside"
    assert {request.host for request in github.requests} == {github.host}


def test_a_pull_request_from_opening_to_merge(user, github, hub):
    assert hub.target("main") == TARGET
    assert hub.find(TARGET, BRANCH) is None
    assert "head is invalid" in refused(hub.open, TARGET, BRANCH, "main", "Unpushed", "")
    push(user)
    first = hub.open(TARGET, BRANCH, "main", "Long\n" * 100, "é\udcff" * 70_000)
    assert github.pulls()[0]["body"].endswith("[The rest is cut.]")
    assert hub.open(TARGET, BRANCH, "main", "Again", "") == first
    assert "is a pull request" in refused(read, user, first.url.replace("pull", "issues"))
    github.close(first.url)
    assert hub.find(TARGET, BRANCH).state == "closed"

    github.fail("POST .*/pulls", "hang up", after=True)
    refused(hub.open, TARGET, BRANCH, "main", "Second", "")
    head = push(user)
    pull = hub.find(TARGET, BRANCH)
    assert astuple(pull)[1:] == (2, "open", head, None, "main")
    github.git("branch", "next", "main")
    hub.update(pull.url, body="@report {owner} $(id)", onto="next")
    assert github.pulls()[1]["body"] == "@report {owner} $(id)"

    for text in ("One", "Two", "> <!-- outlast:a -->"):
        github.comment(pull.url, text)
    hub.comment(pull.url, "x" * 70_000, "a --> b")
    assert hub.has_comment(pull.url, "a --> b")
    assert not hub.has_comment(pull.url, "a")
    merged = github.merge(pull.url)
    assert astuple(hub.pull(pull.url))[2:] == ("merged", head, merged, "next")
    assert hub.find(TARGET, BRANCH) == hub.pull(pull.url)


def test_remarks_are_what_an_agent_should_act_on(user, github, hub):
    push(user)
    url = hub.open(TARGET, BRANCH, "main", "Work", "").url
    github.fail_check(url, "tests", "1 failed", [("cart.py", n, f"wrong {n}") for n in (1, 2, 3)])
    said = github.comment(url, "Run this." + "!" * 60_000, "stranger", "NONE")
    _, line = github.review(url, lines=[("cart.py", 9, "Round this.")])
    github.review(url, "Nice, but rename it.", "APPROVED")
    github.status(url, "ci/build", "error", "No disk")
    # None of these is feedback.
    hub.comment(url, "Updated.", "update")
    github.review(url, "", "APPROVED")
    github.review(url, "Withdrawn.", "DISMISSED")
    github.review(url, "A draft.", "PENDING", [("cart.py", 1, "Unsent.")])
    for name, conclusion in (
        ("flaky", "failure"),
        ("flaky", "success"),
        ("slow", None),
        ("old", "cancelled"),
    ):
        github.fail_check(url, name, conclusion=conclusion)
    github.status(url, "ci/lint", "success")

    check, comment, review, inline, approval, status = before = hub.feedback(url).remarks
    assert check.text.startswith("The check `tests` ended in failure")
    assert "/runs/" in check.text and "> 1 failed\n" in check.text and "cart.py:3: wrong 3" in check.text
    assert comment.text.startswith("stranger (association: NONE) commented") and len(comment.text) == 8_000
    assert "maintainer (association: MEMBER) requested changes" in review.text
    assert "cart.py, line 9" in inline.text and inline.text.endswith("+line 9\n\n> Round this.")
    assert "+line 3" not in inline.text
    assert "rename it" in approval.text and "No disk" in status.text

    github.page_size = 100
    github.fail_check(url, "tests", "Run again")
    assert {each.id for each in hub.feedback(url).remarks} == {each.id for each in before}
    push(user)
    said["body"], line["line"] = "Edited.", None
    github.fail_check(url, "tests")
    after = hub.feedback(url).remarks
    assert [each.id in {old.id for old in before} for each in after] == [False, True, True, True, False]
    assert "line 9 of an earlier commit" in after[2].text


def test_a_failure_names_its_cause_and_never_reads_as_none(user, github, hub, monkeypatch):
    url = github.issue("Work")
    for how, told in {
        403: "Resource not accessible",
        404: "has access",
        500: "try again later",
        502: "try again later",
        "hang up": "check the network",
        "cut short": "cut short",
        "portal": "not GitHub's JSON",
        200: "not GitHub's JSON",
    }.items():
        github.fail("GET", how)
        assert told in refused(hub.find, TARGET, BRANCH)
    for text in "abc":
        github.comment(url, text)
    github.during("GET", lambda: github.fail("GET", 503))  # the second page
    assert "503" in refused(hub.has_comment, url, "mark")

    assert "404" in refused(read, user, f"{url}0")
    assert "Bad credentials" in refused(read, user, url, GH_TOKEN="expired")
    assert "not logged in: run `gh auth login" in refused(read, user, url, GH_TOKEN="")
    assert "gh is not installed" in refused(read, user, url, PATH=str(user.repo))
    released = threading.Event()
    github.during("GET", released.wait)
    monkeypatch.setattr(external, "TIMEOUT", 0.3)
    assert "no answer in" in refused(hub.has_comment, url, "mark")
    released.set()


def test_the_target_follows_the_remotes(user, github, hub):
    def target(*config):
        user.git("config", *config)
        return astuple(hub.target("main"))

    ssh = user.folder / "gh-bin/ssh"  # the real one reads the account's own ~/.ssh, whatever HOME is
    ssh.write_text('#!/bin/sh\ntest "$*" = "-G work" && echo hostname github.com\n')
    ssh.chmod(0o755)
    user.git("config", "url.git@github.com:.insteadOf", "hub:")
    for url in (
        "git@github.com:Acme/Shop.git",
        "ssh://git@ssh.github.com:443/acme/shop",
        "https://name:secret@github.com/acme/shop/",
        "git@work:acme/shop.git",
        "hub:acme/shop",
    ):
        assert target("remote.origin.url", url) == astuple(TARGET), url
    for url in ("https://name:secret@other.invalid/acme/shop", "../acme/shop"):
        assert refused(target, "remote.origin.url", url).startswith("the remote origin is not on GitHub")

    user.git("remote", "rename", "origin", "upstream")
    user.git("config", "remote.upstream.url", "https://github.com/acme/shop.git")
    copy, fork = github.repository("private/shop"), github.repository("tester/shop", fork=True)
    assert target("remote.origin.url", copy) == ("origin", "origin", "github.com", "private/shop", "private")
    assert target("remote.origin.url", fork) == ("origin", "upstream", "github.com", "acme/shop", "tester")
    push(user)
    forked = hub.target("main")
    assert hub.open(forked, BRANCH, "main", "From a fork", "") == hub.find(forked, BRANCH)
    assert hub.find(TARGET, BRANCH) is None

    assert target("remote.origin.gh-resolved", "base")[:2] == ("origin", "origin")
    assert target("remote.origin.gh-resolved", "acme/shop")[:2] == ("origin", "upstream")
    sibling = github.repository("acme/shop-fork", fork=True)
    assert "another owner" in refused(target, "remote.origin.pushurl", sibling)
    assert target("remote.pushDefault", "upstream") == ("upstream", "upstream", *astuple(TARGET)[2:])
    user.git("config", "remote.origin.pushurl", fork)
    assert target("branch.main.pushRemote", "origin") == astuple(forked)
    for name in ("origin", "upstream"):
        user.git("config", "--remove-section", f"remote.{name}")
    assert "git remote add origin" in refused(hub.target, "main")
