"""Finds secrets, in an environment, in .env files and in git's remotes, and masks them."""

import glob
import io
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from .git import GitError, git

SHORTEST_SECRET = 8  # a shorter value, masked everywhere, would hide ordinary words
LARGEST_ENV_FILE = 1_000_000  # bytes
TEMPLATES = {"example", "sample", "template", "dist"}

_ENV_FILE = re.compile(r"\.env.*|.+\.env(?:\..+)?")
_PASSWORD_NAME = re.compile(
    r"(?:^|_)(?:PASSWORD|PASSWD|PASS|PASSPHRASE|SECRET)(?:_|$)|(?:PASSWORD|PASSWD|SECRET|.PWD|_PW)$",
    re.IGNORECASE,
)
_KEY_NAME = re.compile(
    r"(?:^|_)(?:API_?KEY|KEY|TOKEN|CREDENTIALS?|PAT|SALT|WEBHOOK)(?:_|$)"
    r"|(?:TOKEN|(?:API|ACCESS|PRIVATE|SECRET)KEY|_AUTH)$",
    re.IGNORECASE,
)
_NOT_SECRET_NAME = re.compile(r"^GIT_CONFIG_KEY_|_(?:FILE|PATH|DIR|NAME)$|^OLDPWD$")
_NOT_SECRET_VALUE = re.compile(r"|true|false|yes|no|on|off|none|null|\d{1,3}|\$\{?\w+\}?", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:]*:([^/\s]+)@")
_URL_TOKEN = re.compile(r"https?://([\w-]{20,})[:@]")  # in the place of the user's name
# In a connection string or a URL's query.
_PARAMETER = re.compile(
    r"""(?:^|[;?&\s])\w*(?:password|pwd|secret|token|key|sig)=("[^"]+"|'[^']+'|\{[^}]+\}|[^;&\s]+)""",
    re.IGNORECASE,
)
_KNOWN_TOKENS = re.compile(
    r"\b(?:sk-(?:ant-|proj-)[\w-]{20,}|sk-[A-Za-z0-9]{32,}|[sr]k_live_\w{20,}|gh[pousr]_\w{30,}"
    r"|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abprs]-[\w-]{20,}|A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35}"
    r"|npm_[A-Za-z0-9]{36})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=\\]|(?<=\n)-(?!-))*",
    re.ASCII,
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]|\x1b\(B")
_UNFINISHED_COLOURS = re.compile(r"(?:\x1b[\[(]?[0-9;]*[mKB]?){1,8}\Z")  # with no text after them yet
_WORD_CHARACTERS = re.compile(r"^[\w-]*", re.ASCII)  # of which the known tokens are made
_WORD = re.compile("[a-z]{,10}")  # such as "postgres"


class Mask:
    """Hides the secrets in some environments, and well-known token shapes."""

    def __init__(self, *envs: Mapping[str, str]) -> None:
        # Each secret, with the name of its variable. A weak one is hidden only where it stands as a password.
        strong: dict[str, str] = {}
        weak: set[tuple[str, str]] = set()
        for env in envs:
            for name, value in env.items():
                for secret, is_password in _secrets_in(name, value):
                    if len(secret) >= SHORTEST_SECRET and not _WORD.fullmatch(secret):
                        strong |= dict.fromkeys([secret, json.dumps(secret)[1:-1]], name)
                    elif is_password or len(secret) >= SHORTEST_SECRET:
                        weak.add((secret, name))
        self._strong = sorted(strong.items(), key=lambda item: -len(item[0]))
        self._weak = [(_as_password(secret, name), name) for secret, name in sorted(weak)]
        self._all = [*strong, *(secret for secret, _ in weak)]

    def __call__(self, text: str) -> str:
        """A colour may begin in the middle of a secret, as in `grep`'s output. Such a text loses its colours."""
        masked = self._hide(text)
        if "\x1b" not in masked:
            return masked
        bare = _COLOUR.sub("", masked)
        return hidden if (hidden := self._hide(bare)) != bare else masked

    def count(self, text: str) -> int:
        """How many secrets the text holds that are not masked."""
        return self(text).count("[masked") - text.count("[masked")

    def so_far(self, text: str) -> str:
        """Mask a text that is still growing, and hold back an end that may be the start of a secret."""
        masked = self(_UNFINISHED_COLOURS.sub("", text))
        bare = _COLOUR.sub("", masked)
        held = max([_begun(bare, secret) for secret in self._all], default=0)
        held = max(held, len(_WORD_CHARACTERS.findall(bare[::-1])[0]))
        shown = bare[: len(bare) - held]
        # If a colour begins in what is held back, the text goes without colours for the moment.
        return masked.removesuffix(bare[len(shown) :]) if masked.endswith(bare[len(shown) :]) else shown

    def _hide(self, text: str) -> str:
        for secret, name in self._strong:
            text = text.replace(secret, f"[masked ${name}]")
        for pattern, name in self._weak:
            text = pattern.sub(lambda found, name=name: f"{found[1]}[masked ${name}]", text)
        return _KNOWN_TOKENS.sub("[masked]", text)


def _begun(text: str, secret: str) -> int:
    """How many characters of a secret the text ends with."""
    end = text[-len(secret) :]
    return next(
        (len(end) - at for at in range(len(end)) if end[at] == secret[0] and secret.startswith(end[at:])), 0
    )


def _secrets_in(name: str, value: str) -> Iterator[tuple[str, bool]]:
    """Yield each secret that a variable holds, and whether it is a password, which counts however short it is."""
    found: list[tuple[str, bool]] = []
    for password in _URL_PASSWORD.findall(value):
        found += [(password, True), (unquote(password), True)]
    found += [(token, False) for token in _URL_TOKEN.findall(value)]
    for parameter in _PARAMETER.finditer(value):
        is_password = bool(_PASSWORD_NAME.search("_" + parameter[0].partition("=")[0].lstrip(";?& ")))
        found.append((parameter[1].strip("\"'"), is_password))
    is_password = bool(_PASSWORD_NAME.search(name))
    if (is_password or _KEY_NAME.search(name)) and not _NOT_SECRET_NAME.search(name):
        found.append((value, is_password))
        # Line by line too, for a diff or a quoted copy, where the lines no longer touch.
        found += [(line, False) for line in value.splitlines()]
    return (each for each in found if not _NOT_SECRET_VALUE.fullmatch(each[0]))


def _as_password(secret: str, name: str) -> re.Pattern[str]:
    """Match a secret in a URL or an assignment. The first group is what stands before it."""
    value = re.escape(secret)
    assignment = rf"""(?:{re.escape(name)}[ \t]*=[ \t]*|(?i:password|pwd)=)["']?"""
    return re.compile(rf"(:(?={value}@)|{assignment}){value}(?!\w)")


def stored_variables(repo: Path, *folders: Path) -> list[dict[str, str]]:
    """Read a repository's remote URLs, and the .env files in it, in these folders and one folder below each.

    They are read only so that they can be masked.
    """
    return _env_files({repo, *folders}) + [{"REMOTE_URL": url} for url in _remote_urls(repo)]


def mask_for_words(env: Mapping[str, str], repo: str) -> Mask:
    """The mask for what a person writes to a job, who may paste from a .env file. It runs no git."""
    return Mask(env, *_env_files({Path(repo)}))


def _env_files(folders: set[Path]) -> list[dict[str, str]]:
    paths = {
        folder / path
        for folder in folders
        for pattern in (".env*", "*.env*", "*/.env*", "*/*.env*")
        for path in glob.glob(pattern, root_dir=folder)
    }
    return [each for path in sorted(paths) if is_env_file(path.name) for each in _read_env_file(path)]


def is_env_file(name: str) -> bool:
    return bool(_ENV_FILE.fullmatch(name)) and not TEMPLATES.intersection(name.split("."))


def _read_env_file(path: Path) -> Iterator[dict[str, str]]:
    """Yield each assignment as a program reads it, and as `cat` shows it."""
    from dotenv.parser import parse_stream

    text = ""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size < LARGEST_ENV_FILE:
            text = path.read_text("utf-8-sig", "replace")
    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield {binding.key: binding.value}
        # This also covers a line that is commented out, or that only a shell or Docker can read.
        left, _, written = binding.original.string.strip().partition("=")
        if name := re.search(r"([\w.-]+)\s*$", left):
            yield {name[1]: written.partition(" #")[0].strip().strip("\"'")}


def _remote_urls(repo: Path) -> list[str]:
    with suppress(GitError, OSError):  # the repository has gone
        settings = git(repo, "config", "--get-regexp", r"^(remote\..*url|url\..*insteadof)$", allow=(1,))
        return os.fsdecode(settings).splitlines()
    return []
