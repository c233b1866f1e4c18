"""Which files and programs a command needs. Nothing is run, and whatever is unsure is marked so or left out."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from healthd.documents import list_at, text_at
from healthd.layouts import command_words
from healthd.layouts.declarations import Reference
from healthd.system import places
from healthd.variables import SHELL, expand

_LONGEST_COMMAND, _MOST_WORDS = 4000, 100
_UNSURE = re.compile(r"[$`*?{}<>\\\0]|^~|://")
_INTERPRETER = re.compile(rf"{command_words.SHELLS}|{command_words.PYTHONS}|node|bun|deno|tsx|ruby|perl|php|source|\.")
_SCRIPT = re.compile(r".*\.(?:sh|bash|py|[cm]?[jt]s|rb|pl|php)")
# What follows one of these may not run, or may run elsewhere.
_TURNS = frozenset({"cd", "pushd", "test", "[", "[[", "for", "command", "which", "type"})
_OPENERS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "{", "!"})
_TOP_OF_THE_REPOSITORY = "$(git rev-parse --show-toplevel)"


class CommandReader:
    """For the commands of one file. `project` is None where they may run in any folder."""

    def __init__(
        self, source: Path, project: Path | None, variables: Sequence[str] = (), known: Mapping[str, str] | None = None
    ) -> None:
        """`variables` hold the project's folder, and `known` has the values of others."""
        self._source = source
        self._project = project
        self._variables: Mapping[str, str] = {
            **dict.fromkeys(("HOME", "userHome", "env:HOME"), places.user_home()),
            **dict.fromkeys((*variables, "workspaceFolder") if project else (), str(project)),
            **(known or {}),
        }

    def shell(self, command: str, what: str) -> Iterator[Reference]:
        if len(command) > _LONGEST_COMMAND:
            return
        # With `||`, the command allows for its own failure.
        is_sure = not any(sign in command for sign in ("||", "$(", "`", "\n"))
        reader = self
        for written, _ in command_words.simple_commands(command.replace(_TOP_OF_THE_REPOSITORY, "${workspaceFolder}")):
            words = command_words.unwrapped(list(itertools.dropwhile(_OPENERS.__contains__, written)))
            is_sure = is_sure and written[0] not in _OPENERS and not _TURNS.intersection(words[:1])
            if words and words[0] in ("cd", "pushd"):
                reader = self._in(reader.path(words[1]) if len(words) == 2 else None)
            yield from _no_surer(reader.words(words, what), is_sure)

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
        # Behind another program, a bare name may be on a PATH that only that one has.
        yield from (one for one in self._behind(words[:_MOST_WORDS], what) if one.target.is_absolute())

    def _behind(self, words: Sequence[str], what: str) -> Iterator[Reference]:
        name = words[0].rpartition("/")[2] if words else ""
        if len(inner := command_words.unwrapped(words)) < len(words):
            yield from self.words(inner, what)
        elif text := command_words.shell_text(words):
            # An earlier command may make the file.
            yield from _no_surer(self.shell(text, what), not re.search(r"[;&|]", text))
        elif name in command_words.RUNNERS:
            yield from self._of_a_runner(name, words, what)
        elif _INTERPRETER.fullmatch(name):
            yield from self._script(words[0], *command_words.after_options(name, words[1:]), what)

    def _of_a_runner(self, name: str, words: Sequence[str], what: str) -> Iterator[Reference]:
        rest, is_known = command_words.after_options(name, words[1:])
        if not rest or rest[0] != "run":
            return
        rest, is_known_too = command_words.after_options(name, rest[1:])
        options = [part for word in words[: len(words) - len(rest)] for part in word.split("=", 1)]
        moves = [folder for option, folder in itertools.pairwise(options) if option in ("--directory", "-C")]
        reader = self._in(self.path(moves[-1])) if moves else self
        # The runner brings its own Python, so it stands for the interpreter.
        if rest and re.fullmatch(command_words.PYTHONS, rest[0]):
            found = reader._script(words[0], *command_words.after_options("python", rest[1:]), what)
        elif rest and (rest[0].endswith(".py") or "--script" in options):
            found = reader._script(words[0], rest, True, what)
        else:
            found = reader.words(rest, what)
        for one in found:
            # With no suffix, it may be a program that the runner installs.
            has_a_suffix, are_known = bool(_SCRIPT.fullmatch(one.target.name)), is_known and is_known_too
            if has_a_suffix or are_known:
                yield one if has_a_suffix and are_known and not moves else replace(one, is_sure=False)

    def _script(self, interpreter: str, words: Sequence[str], is_known: bool, what: str) -> Iterator[Reference]:
        script = words[0] if words else ""
        # A name with no suffix may be one of the interpreter's own commands, or an unknown option's value.
        has_a_suffix = bool(_SCRIPT.fullmatch(script))
        if (has_a_suffix or (is_known and "/" in script)) and script[0] != "-" and (path := self.path(script)):
            yield Reference(self._source, path, what, interpreter=interpreter, is_sure=has_a_suffix and is_known)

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


def _no_surer(references: Iterable[Reference], is_sure: bool) -> Iterator[Reference]:
    return (one if is_sure else replace(one, is_sure=False) for one in references)
