"""What a piece of shell text would run, read and write, as far as the text alone tells."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

LONGEST = 1_000_000  # characters
DEEPEST = 16  # wrappers and shells within each other
BASH = Language(tree_sitter_bash.language())

# Programs that run the rest of their line: the options that take a value, and the operands that come first.
WRAPPERS: dict[str, tuple[str, int]] = {
    **dict.fromkeys(("builtin", "command", "nohup", "setsid"), ("", 0)),
    **dict.fromkeys(("sudo", "doas"), ("-u -g -C -D -h -p -R -T -U --user --group --chdir", 0)),
    "caffeinate": ("-t -w", 0),
    "env": ("-u -C --unset --chdir", 0),
    "exec": ("-a", 0),
    "nice": ("-n --adjustment", 0),
    "stdbuf": ("-i -o -e", 0),
    "time": ("-f -o --format --output", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "xargs": ("-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs", 0),
}
SHELLS = ("sh", "bash", "dash", "ksh", "zsh")
MERE = {*WRAPPERS, "eval", "cd"} - {"sudo", "doas"}  # they add nothing to what they run
GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace"
OPEN_NOTHING = ("echo", "printf")
EDIT_ALL = ("rm", "rmdir", "mv", "mkdir", "touch", "tee", "truncate", "chmod")
EDIT_LAST = ("cp", "ln", "install")
QUOTED_ESCAPE = re.compile(r'\\(?:\n|([$`"\\]))')
ASSIGNMENT = re.compile(r"\w+=")


@dataclass(frozen=True)
class Act:
    kind: Literal["Run", "Read", "Edit", "mcp"]
    names: Sequence[str]  # a simple command's spellings, an absolute path, or a tool
    minor: bool = False  # a rule may stop it, but none has to allow it


def absolute(path: str, cwd: str, home: str) -> str:
    path = re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: home, path)
    path = re.sub(r"^(?:\$PWD|\$\{PWD\})(?=/|$)", ".", path)
    return posixpath.normpath(posixpath.join(cwd, path))


class Script:
    def __init__(self, text: str, cwd: str, home: str) -> None:
        self.acts: list[Act] = []
        self.doubt = ""  # why there may be more acts than these
        self._cwd, self._home = cwd, home
        self._stray: dict[int, list[Node]] = {}  # by command: redirections that the grammar puts beside it
        try:
            self._parse(text, 0)
        except RecursionError:
            self.doubt = "the command is nested too deeply to check"

    def _parse(self, text: str, depth: int) -> None:
        if len(text) > LONGEST:
            self.doubt = "the command is too long to check"
            return
        root = Parser(BASH).parse(text.encode(errors="replace")).root_node
        if root.has_error:
            self.doubt = "the command could not be parsed"
        self._visit(root, depth)

    def _visit(self, node: Node, depth: int) -> None:
        cwd = self._cwd
        if node.type == "redirected_statement":
            last = node.child_by_field_name("body")
            while last and last.type in ("list", "pipeline", "negated_command"):
                last = last.named_children[-1]
            if last and last.type == "command":
                self._stray[last.id] = node.children_by_field_name("redirect")
        for child in node.named_children:
            self._visit(child, depth)
        match node.type:
            case "command":
                self._command(node, depth)
            case "declaration_command" | "unset_command":
                self.acts.append(Act("Run", [" ".join(map(_word, node.children))]))
            case "file_redirect":
                self._redirect(node)
            case "heredoc_redirect" if _hides_commands(node):
                self.doubt = "a here-document runs commands in backquotes"
            case "subshell" | "command_substitution" | "process_substitution":
                self._cwd = cwd
            case _:
                pass

    def _command(self, node: Node, depth: int) -> None:
        words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        stdin = None
        for redirect in node.children_by_field_name("redirect") + self._stray.pop(node.id, []):
            # The grammar takes the words that follow a redirection for part of it.
            words += redirect.children_by_field_name("destination")[1:]
            words += redirect.children_by_field_name("argument")
            if redirect.type == "herestring_redirect":
                stdin = _word(redirect.named_children[-1])
            elif redirect.type == "heredoc_redirect":
                stdin = _part(redirect, "heredoc_body")
        self._run([_word(word) for word in words], stdin, depth)

    def _redirect(self, node: Node) -> None:
        sign = next((child.type for child in node.children if not child.is_named), "")
        for target in map(_word, node.children_by_field_name("destination")[:1]):
            if not re.fullmatch(r"/dev/(?:null|std\w+)" + (r"|\d+|-" if sign.endswith("&") else ""), target):
                self._touch("Edit" if ">" in sign else "Read", [target], minor=False)

    def _touch(self, kind: Literal["Read", "Edit"], paths: Sequence[str], minor: bool = True) -> None:
        self.acts += [Act(kind, [absolute(path, self._cwd, self._home)], minor) for path in paths if path]

    def _run(self, words: list[str], stdin: str | None, depth: int) -> None:
        if not words:
            return
        if depth > DEEPEST:
            raise RecursionError
        program, arguments = posixpath.basename(words[0]), words[1:]
        if re.search(r"[$`)*?{]", program):
            self.doubt = "the program's name is known only when it runs"
        spellings = [words, [program, *arguments]]
        if program == "git":
            spellings.append([program, *_after_options(arguments, GIT_OPTIONS)])
        inline = program in SHELLS and any(re.fullmatch(r"-[a-z]*c[a-z]*", word) for word in arguments)
        self.acts.append(Act("Run", [" ".join(one) for one in spellings], inline or program in MERE))
        if program in WRAPPERS:
            self._unwrap(program, arguments, stdin, depth + 1)
        elif program in SHELLS:
            self._shell(arguments, inline, stdin, depth + 1)
        elif program == "eval":
            self._parse(" ".join(arguments), depth + 1)
        elif program in ("cd", "pushd"):
            self._cwd = absolute([*_after_options(arguments, ""), "~"][0], self._cwd, self._home)
        elif program not in OPEN_NOTHING:
            self._open(program, arguments)
        if program == "find":
            for action in re.findall(
                r"\0-(?:exec|ok)(?:dir)?\0(.*?)(?:\0[;+]|$)", "\0".join(words), re.DOTALL
            ):
                self._run(action.split("\0"), None, depth + 1)

    def _unwrap(self, program: str, arguments: list[str], stdin: str | None, depth: int) -> None:
        if program == "command" and arguments[:1] in (["-v"], ["-V"]):
            return None
        if program == "env" and arguments[:1] == ["-S"]:
            return self._parse(" ".join(arguments[1:]), depth)
        valued, operands = WRAPPERS[program]
        rest = _after_options(arguments, valued)[operands:]
        start = next((at for at, word in enumerate(rest) if not ASSIGNMENT.match(word)), len(rest))
        return self._run(rest[start:], stdin, depth)

    def _shell(self, arguments: list[str], inline: bool, stdin: str | None, depth: int) -> None:
        cwd, operands = self._cwd, _after_options(arguments, "-o -O -eo -euo -euxo --rcfile")
        if inline or (stdin is not None and not operands):
            self._parse(operands[0] if operands else stdin or "", depth)
        elif operands and "-s" not in arguments:
            self._touch("Read", operands)
        elif arguments != ["--version"]:
            self.doubt = "a shell reads its commands from its input"
        self._cwd = cwd

    def _open(self, program: str, arguments: list[str]) -> None:
        """Any operand may be a path. Only a few programs are known to change theirs."""
        paths = [
            word.partition("=")[2] if word.startswith("-") else word
            for before, word in zip(["", *arguments], arguments, strict=False)
            if not (program == "git" and re.fullmatch(r"-a?m|--message", before))
        ]
        self._touch("Read", paths)
        if program in EDIT_ALL or (program == "sed" and any(re.match(r"-\w*i|--in-", a) for a in arguments)):
            self._touch("Edit", paths)
        elif program in EDIT_LAST:
            self._touch("Edit", paths[-1:])


def _after_options(words: list[str], valued: str) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in valued.split() else 1
    return words[at:]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _part(node: Node, kind: str) -> str:
    return "".join(_text(child) for child in node.children if child.type == kind)


def _hides_commands(heredoc: Node) -> bool:
    """The grammar does not look inside backquotes there."""
    quoted = re.search(r"""['"\\]""", _part(heredoc, "heredoc_start"))
    return not quoted and bool(re.search(r"(?<!\\)`", _part(heredoc, "heredoc_body")))


def _word(node: Node) -> str:
    """A word without its quoting. Expansions stay as they are written."""
    match node.type:
        case "command_name" | "concatenation":
            return "".join(map(_word, node.children))
        case "raw_string" | "ansi_c_string":
            return _text(node).removeprefix("$")[1:-1]
        case "string":
            return QUOTED_ESCAPE.sub(r"\1", _text(node)[1:-1])
        case "word":
            return re.sub(r"\\(?:\n|(.))", r"\1", _text(node))
        case _:
            return _text(node)
