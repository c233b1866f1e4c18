"""Which files and programs a command needs. Nothing is run, and whatever is unsure is marked so or left out."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from healthd.documents import list_at, text_at
from healthd.layouts.declarations import Reference
from healthd.system import places
from healthd.variables import SHELL, expand

_LONGEST_COMMAND = 4000
_UNSURE = re.compile(r"[$`*?{}<>\\\0]|^~|://")
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|python[\d.]*|node|bun|deno|tsx|ruby|perl|php|uv|source|\.")
_SCRIPT = re.compile(r".*\.(?:sh|bash|py|[cm]?[jt]s|rb|pl|php)")
_BEFORE_A_SCRIPT = ("run", "-u", "-x", "-B", "-q", "--quiet", "--script", "python", "python3")
_BEFORE_A_PROGRAM = re.compile(r"\w+=.*|exec|env|/usr/bin/env|nohup", re.DOTALL)
# What follows one of these may not run, or may run elsewhere.
_TURNS = frozenset({"cd", "pushd", "test", "[", "[[", "for", "command", "which", "type"})
_OPENERS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "{", "!"})
_TOP_OF_THE_REPOSITORY = "$(git rev-parse --show-toplevel)"


class CommandReader:
    """For the commands of one file. `project` is None where they may run in any folder."""

    def __init__(self, source: Path, project: Path | None, variables: Sequence[str] = ()) -> None:
        self._source = source
        self._project = project
        self._variables: Mapping[str, str] = {
            **dict.fromkeys(("HOME", "userHome", "env:HOME"), places.user_home()),
            **dict.fromkeys((*variables, "workspaceFolder") if project else (), str(project)),
        }

    def shell(self, command: str, what: str) -> Iterator[Reference]:
        if len(command) > _LONGEST_COMMAND:
            return
        # With `||`, the command allows for its own failure.
        is_sure = not any(sign in command for sign in ("||", "$(", "\n"))
        command = command.replace(_TOP_OF_THE_REPOSITORY, "${workspaceFolder}").replace("\\\n", "")
        if any(sign in command for sign in ("$(", "`", "<<")) or re.search(r"(?m)(^|\s)#.*\n", command):
            return
        lexer = shlex.shlex(command.replace("\n", " ; "), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:
            return
        reader, words = self, list[str]()
        for token in [*tokens, ";"]:
            if token in ("&&", "||", ";", "|", "&"):
                if words[:1] in (["cd"], ["pushd"]):
                    reader = self._in(reader.path(words[1]) if len(words) == 2 else None)
                yield from (one if is_sure else replace(one, is_sure=False) for one in reader.words(words, what))
                words = []
            elif token in ("(", ")") or (not words and token == "case"):
                return
            elif words or not (_BEFORE_A_PROGRAM.fullmatch(token) or token in _OPENERS):
                is_sure = is_sure and bool(words or token not in _TURNS)
                words.append(token)
            else:
                is_sure = is_sure and token not in _OPENERS

    def entry(self, entry: Any, what: str) -> Iterator[Reference]:
        """A table with `command` and `args`, which runs with no shell."""
        words = [text_at(entry, "command"), *map(str, list_at(entry, "args"))]
        if folder := text_at(entry, "cwd"):
            return self._in(self.path(folder)).words(words, what)
        return self.words(words, what)

    def words(self, words: Sequence[str], what: str) -> Iterator[Reference]:
        program = words[0] if words else ""
        if "/" in program:
            if path := self.path(program):
                yield Reference(self._source, path, what, is_run=True)
        elif re.fullmatch(r"\w[\w.+-]*", program):
            yield Reference(self._source, Path(program), what, is_run=True)
        if _INTERPRETER.fullmatch(program.rpartition("/")[2]):
            script = next((word for word in words[1:] if word not in _BEFORE_A_SCRIPT), "")
            # A name with no suffix may be one of the interpreter's own commands.
            is_sure = bool(_SCRIPT.fullmatch(script))
            if (is_sure or "/" in script) and not script.startswith("-") and (path := self.path(script)):
                yield Reference(self._source, path, what, interpreter=program, is_sure=is_sure)

    def path(self, word: str) -> Path | None:
        # What a variable holds is sure, whatever signs are in it.
        blanks = dict.fromkeys(self._variables, "/")
        if len(word) > _LONGEST_COMMAND or _UNSURE.search(expand(word, blanks, SHELL).removeprefix("~/")):
            return None
        name = expand(word, self._variables, SHELL)
        name = places.user_home() + name[1:] if name.startswith("~/") else name
        if not name.startswith("/") and self._project is None:
            return None
        return Path(os.path.normpath(os.path.join(self._project or "/", name)))

    def _in(self, folder: Path | None) -> "CommandReader":
        reader = CommandReader(self._source, folder)
        reader._variables = self._variables
        return reader
