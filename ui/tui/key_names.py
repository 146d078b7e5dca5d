"""The supervisor words its advice for the command line. On the screen, it names keys."""

import re

# The verb or flag, and the key that does the same.
KEYS = {
    "resume --all": "R", "resume fresh": ":", "resume": "r",
    "kill": "x", "pause": "p", "swap": "s", "rewind": "w", "fork": "f",
    "takeover": "t", "tell": "m", "answer": "m", "reject": "m", "approve": "y", "inbox": "i", "amend": "a",
    "note": "+", "diff": "d", "review": "d", "land": "L", "sync": "U", "revert": "V", "cancel": "C", "rm": "D",
    "blame": "b", "bisect": "B", "search": "F", "compare": "=", "stats": "S", "export": "E", "run": "n",
}  # fmt: skip
VIEWS = {"show": "the Trace view", "trace": "the Trace view", "ls": "the job list"}
_COMMAND = re.compile(r"(?P<run>\b[Rr]un )?`outlast (?P<verb>resume --all|[a-z]+)\b[^`]*`")


def with_keys(message: str) -> str:
    """A command that no key stands for, such as `outlast doctor`, stays."""
    return _COMMAND.sub(_key, message)


def _key(found: re.Match[str]) -> str:
    verb = found["verb"]
    if verb == "resume" and re.search("--on|--fresh", found[0]):
        verb = "resume fresh"
    if verb in KEYS:
        press = {"Run ": "Press ", "run ": "press "}.get(found["run"], "")
        return f"{press}{KEYS[verb]} ({verb.replace('--', '')})"
    return VIEWS[verb] if verb in VIEWS and not found["run"] else found[0]
