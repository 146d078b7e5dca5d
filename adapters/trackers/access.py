"""Whether the author of a comment or an edit can write to the repository."""

from urllib.parse import quote

from .gh import Gh, Json, NotVisible

# `author_association` proves write access only for OWNER. A MEMBER of the organisation or a COLLABORATOR
# may have read access alone, and a member who keeps that private can be shown as a CONTRIBUTOR.
WORTH_ASKING = ("MEMBER", "COLLABORATOR", "CONTRIBUTOR")


class WriteAccess:
    """Asks GitHub once for each author. One of whom it will not say counts as a stranger."""

    def __init__(self, gh: Gh, host: str, repo: str) -> None:
        self._gh, self._host, self._repo = gh, host, repo
        self._can_write: dict[str, bool] = {}

    def stranger(self, item: Json) -> str | None:
        """Return the author of a comment or a review, unless they can write."""
        if not item.get("user"):
            return "a deleted account"
        login, association = item["user"]["login"], item.get("author_association")
        if association == "OWNER":
            return None
        return None if association in WORTH_ASKING and self.can_write(login) else login

    def can_write(self, login: str) -> bool:
        if login not in self._can_write:
            is_owner = login.lower() == self._repo.lower().partition("/")[0]
            self._can_write[login] = is_owner or self._ask(login)
        return self._can_write[login]

    def _ask(self, login: str) -> bool:
        path = f"repos/{self._repo}/collaborators/{quote(login, safe='')}/permission"
        try:
            return self._gh.call(self._host, "GET", path).get("permission") in ("admin", "write")
        except NotVisible:
            return False
