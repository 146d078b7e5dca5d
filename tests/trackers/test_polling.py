"""What a poll asks of GitHub, through the real gh: conditional requests, rate limits and who wrote an issue."""

import sys
import time

import pytest
from outlast.adapters.trackers import ApiMemory, GitHub, PullRequestTarget, TrackerError, list_issues
from outlast.adapters.trackers.authorship import UNKNOWN

from ..support.github_api import RESET, SPENT

TARGET = PullRequestTarget("origin", "origin", "github.com", "acme/shop", "acme")


def names(hub):
    return [each.name for each in hub.labelled(TARGET, "Outlast")]


def test_an_unchanged_page_is_not_sent_again_and_no_new_issue_is_missed(user, github):
    hub = GitHub(user.repo, user.env)
    github.issue("Not for us")
    urls = [github.issue("Work", label="outlast") for _ in range(3)]
    assert names(hub) == names(hub) == urls
    assert [each.status for each in github.requests] == [200, 200, 304, 304]

    github.page_size = 100
    urls += [github.issue("Work", label="outlast") for _ in range(97)]
    assert names(hub) == urls
    urls.append(github.issue("The first of a new page", label="outlast"))
    assert names(hub) == urls


def test_no_request_is_made_until_a_rate_limit_ends(user, github):
    url = github.issue("Work")
    for how, seconds in {"rate limit": None, "graphql limit": None, "secondary": 30, 429: 60}.items():
        memory, began = ApiMemory(), time.time()
        github.requests.clear()
        github.fail("", how)
        for _ in range(2):
            with pytest.raises(TrackerError, match="rate limit is reached: try again after"):
                GitHub(user.repo, user.env, memory).authorship(url, None)
            until = memory.limited_until["github.com"]
            memory.limited_until["github.com"] = max(until, RESET)  # however slow this machine is
            if len(github.requests) == 1 and until != RESET:
                assert began + seconds <= until <= time.time() + seconds
        assert len(github.requests) == 1

    hub = GitHub(user.repo, user.env)
    github.headers = SPENT  # the last request that the limit allows
    assert names(hub) == []
    with pytest.raises(TrackerError, match=time.strftime("after %H:%M", time.localtime(RESET))):
        names(hub)


def test_a_limit_that_names_no_time_is_waited_for_twice_as_long_each_time(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 0)
    memory, waits = ApiMemory(), []
    for refused in [*[True] * 8, False, True]:
        memory.note_limits("host", {"x-poll-interval": "60"}, refused=refused)
        waits.append(memory.limited_until.pop("host", None))
    assert waits == [60, 120, 240, 480, 960, 1920, 3600, 3600, None, 60]
    assert memory.poll_interval == 60


def test_a_label_vouches_only_for_earlier_text_and_only_if_a_writer_set_it(user, github):
    def strangers(by, *acts, label="outlast"):
        url = github.issue("Work", by=by)
        for actor, act in acts:
            if act in ("title", "body"):
                github.edit(url, by=actor, **{act: "Changed"})
            else:
                github.label(url, act, by=actor)
        return list(GitHub(user.repo, user.env).authorship(url, label).strangers)

    labelled = ("maintainer", "OUTLAST")
    assert strangers("visitor", ("visitor", "body"), labelled, ("maintainer", "body")) == []
    assert strangers("visitor", labelled, ("visitor", "body"), ("maintainer", "body")) == ["visitor"]
    assert strangers("visitor", labelled, ("visitor", "title"), ("maintainer", "bug")) == ["visitor"]
    assert strangers("visitor", labelled, ("visitor", "title"), labelled) == []
    assert strangers("visitor", ("visitor", "outlast")) == ["visitor"]  # as an issue template does
    assert strangers("visitor", ("maintainer[bot]", "outlast")) == ["visitor"]
    assert strangers("visitor", labelled, label=None) == ["visitor"]
    assert strangers("acme", ("triager", "outlast")) == []
    assert strangers("acme", labelled, (None, "body")) == ["a deleted account"]
    assert strangers("acme", labelled, ("visitor", "body"), *[("acme", "body")] * 100) == [UNKNOWN]


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ('["ENG-1", " ENG-2 ", "ENG-1"]', ["ENG-1", "ENG-2"]),
        ("\ufeff[\r\n]\r\n", []),
        *((text, None) for text in ["", "null", "ENG-1", "[7]", '[""]', '[{"url": "x"}]']),
    ],
)
def test_a_queues_command_prints_a_list_of_names(tmp_path, printed, expected):
    command = [sys.executable, "-S", "-c", f"import os; os.write(1, {printed.encode()!r})"]
    if expected is None:
        with pytest.raises(TrackerError, match="must print a JSON list"):
            list_issues(command, {}, tmp_path)
    else:
        assert [each.name for each in list_issues(command, {}, tmp_path)] == expected
