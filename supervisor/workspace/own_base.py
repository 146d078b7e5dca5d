"""Follows a job's own base, the commit that its change is against, as HEAD moves.

A sync says where the base is. An agent says nothing when it merges the target branch itself, aborts a merge or
checks out another branch, so that is read from HEAD's history.
"""

import os
from dataclasses import replace

from ..core.checkpoint import GitState
from ..system.git import IDENTITY, git
from . import git_queries
from .repository import Repository


class OwnBase:
    def __init__(self, repository: Repository, onto: str | None, state: GitState | None) -> None:
        self._repository, self._onto = repository, onto
        self.go_back_to(state)
        self._heads = [state.head] if state else []  # so the first look judges what has happened meanwhile
        self._ref = os.fsencode(repository.branch)

    def go_back_to(self, state: GitState | None) -> None:
        """Take the base of a checkpoint that has been restored."""
        self._start = (state and state.start) or self._repository.base
        self.move_to((state and state.own_base) or self._start)

    def start_from(self, commit: str) -> None:
        """Like `move_to`, for the work of the jobs that this one comes after."""
        self._start = commit
        self.move_to(commit)

    def move_to(self, commit: str) -> None:
        """Set the base, once HEAD and the files are what goes with it."""
        self.commit = commit
        self._heads, self._ref = self._read_heads(), self._repository.own.head_branch()

    def add_to(self, state: GitState) -> GitState:
        """Follow HEAD, whose state has just been captured, and return that state with the base."""
        repository = self._repository
        heads, ref = self._read_heads(), repository.own.head_branch()
        if heads and heads != self._heads and heads != [self.commit]:
            self.commit = self._find(heads, ref)
        self._heads, self._ref = heads, ref
        start, own_base = (None if each == repository.base else each for each in (self._start, self.commit))
        held = {each for each in (start, own_base) if each and len(each) == len(repository.base)}
        repository.pin(held)
        return replace(state, own_base=own_base, start=start, pins=tuple(sorted({*state.pins, *held})))

    def _read_heads(self) -> list[str]:
        """HEAD, and what is being merged into it."""
        repository = self._repository
        return [commit for name in ("HEAD", "MERGE_HEAD") if (commit := repository.bring_back(name))]

    def _find(self, heads: list[str], ref: bytes | None) -> str:
        """Return the newest of what the heads have in their history and the job did not write."""
        repository, base = self._repository, self.commit
        at_home = ref == os.fsencode(repository.branch)
        # A base that joins two lines is in no history, but both of them are.
        lost = bool(repository.git("rev-list", "-1", "--no-merges", base, "--not", *heads, "--"))
        came_home = at_home and ref != self._ref
        known = [base, *self._tips(f"refs/heads/{self._onto}", f"refs/remotes/*/{self._onto}")]
        if lost or came_home:
            known.append(self._start)
        found = {commit for head in heads for commit in self._merge_bases(head, known)}
        if not at_home and (ref != self._ref or ref is None):
            others = self._tips("refs/heads", "refs/remotes", "refs/tags")
            found.update(each for each in self._merge_bases(heads[0], others) if not self._is_own(each))
        elif lost and all(repository.contains(self._start, each) for each in found):
            return self._start  # to amend or to reset what the job started from is a change to it
        if (
            not lost and not came_home
        ):  # the history keeps what a sync took out of the files, such as a dropped commit
            found = {each for each in found if not any(repository.contains(old, each) for old in self._heads)}
        return self._joined(self._independent(*found, *([] if lost else [base]))) if found else base

    def _is_own(self, commit: str) -> bool:
        """Return whether the job made this commit. A fork's branch, say, may hold it too."""
        repository = self._repository
        tip = repository.bring_back(repository.branch)
        return bool(tip and repository.contains(tip, commit) and not repository.contains(self.commit, commit))

    def _tips(self, *patterns: str) -> list[str]:
        """Return the commits of the user's refs that match, but for their copy of the job's branch."""
        form = "--format=%(refname) %(objecttype) %(objectname) %(*objecttype) %(*objectname)"
        listing = self._repository.git("for-each-ref", form, *patterns).decode(errors="replace")
        rows = (line.split(" ") for line in listing.split("\n")[:-1])
        return [
            tagged or name
            for ref, kind, name, tagged_kind, tagged in rows
            if "commit" in (kind, tagged_kind) and ref != self._repository.branch
        ]

    def _merge_bases(self, head: str, others: list[str]) -> list[str]:
        """Return the newest commits that the head shares with any of the others."""
        lines = "".join(f"^{other}\n" for other in others)
        listing = self._repository.git(
            "rev-list", "--boundary", "--stdin", head, input=lines.encode()
        ).decode()
        return [line[1:] for line in listing.split() if line.startswith("-")] if listing else [head]

    def _independent(self, *commits: str) -> list[str]:
        """Return those of the commits that no other contains."""
        return sorted(self._repository.git("merge-base", "--independent", *commits).decode().split())

    def _joined(self, commits: list[str]) -> str:
        """Return one commit with the work of all of these, as when a job builds on a parent and a newer target."""
        location = self._repository.location
        joined, *others = commits
        for other in others:
            tree, _ = git_queries.preview_merge(location, joined, other)
            command = (
                "commit-tree",
                "--no-gpg-sign",
                tree,
                "-p",
                joined,
                "-p",
                other,
                "-m",
                "Join a job's bases",
            )
            joined = git(location, *command, env=IDENTITY).decode().strip()
        return joined
