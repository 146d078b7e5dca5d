"""Who wrote a GitHub issue's title and body, and whether someone with write access labelled it afterwards.

The REST API says neither who edited a body nor when, so this is the one GraphQL query.
"""

from dataclasses import dataclass

from .access import WriteAccess
from .gh import Json

QUERY = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      createdAt
      author { __typename login }
      userContentEdits(first: 100) {
        pageInfo { hasNextPage }
        nodes { editedAt editor { __typename login } }
      }
      timelineItems(last: 100, itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]) {
        pageInfo { hasPreviousPage }
        nodes {
          __typename
          ... on LabeledEvent { createdAt actor { __typename login } label { name } }
          ... on RenamedTitleEvent { createdAt actor { __typename login } }
        }
      }
    }
  }
}"""
UNKNOWN = "someone whom its long history hides"


@dataclass(frozen=True)
class Authorship:
    labelled_at: str = ""  # by someone with write access, who thereby vouched for the text of that moment
    strangers: tuple[str, ...] = ()  # who have written in the title or the body since, and cannot write


def read_authorship(issue: Json, label: str | None, access: WriteAccess) -> Authorship:
    """`issue` is the answer to QUERY. Its times are UTC to the second, so they compare as text."""
    edits, timeline = issue["userContentEdits"], issue["timelineItems"]
    labellings = [
        each
        for each in reversed(timeline["nodes"])
        if label and each["__typename"] == "LabeledEvent" and each["label"]["name"].lower() == label.lower()
    ]
    # An issue template sets labels in the name of whoever fills it in, so a label alone vouches for nothing.
    since = next((each["createdAt"] for each in labellings if _can_write(each["actor"], access)), "")
    writings = [(issue["createdAt"], issue["author"])]
    writings += [(each["editedAt"], each["editor"]) for each in edits["nodes"]]
    writings += [
        (each["createdAt"], each["actor"])
        for each in timeline["nodes"]
        if each["__typename"] == "RenamedTitleEvent"
    ]
    strangers = [
        actor["login"] if actor else "a deleted account"
        for at, actor in writings
        if at >= since and not _can_write(actor, access)
    ]
    if edits["pageInfo"]["hasNextPage"] or (timeline["pageInfo"]["hasPreviousPage"] and not since):
        strangers.append(UNKNOWN)
    return Authorship(since, tuple(dict.fromkeys(strangers)))


def _can_write(actor: Json | None, access: WriteAccess) -> bool:
    """GraphQL gives a bot's login without its `[bot]`, so it may be a person's too."""
    return actor is not None and actor["__typename"] == "User" and access.can_write(actor["login"])
