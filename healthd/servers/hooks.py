"""Which language each hook is in, and what is wrong with it. A verdict is kept for as long as the text is the same."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from healthd.layouts.command_words import RUNNERS
from healthd.layouts.declarations import Reference
from healthd.model import Finding, Kind, sha_of
from healthd.model.codes import guard
from healthd.model.codes import servers as codes
from healthd.probes.files import exists, is_credentials, read_state
from healthd.redact import mask
from healthd.store import StoreError
from healthd.workspace.scope import Scope

_TOPIC = "hook syntax 1"
_LARGEST_SCRIPT = 2**21
_SHELLS = ("sh", "bash", "dash", "zsh")
_TO_LF = "Save it with LF line ends, not CRLF."
_OF_A_SUFFIX = {".py": "Python", ".js": "Node", ".mjs": "Node", ".cjs": "Node", ".ts": "TypeScript"}


class Verdict(NamedTuple):
    problem: str = ""
    line: int | None = None
    is_sure: bool = True
    """If not, `problem` says why the script could not be judged."""
    by: str = ""
    """A digest of the programs that could be asked. With others, a problem may be none."""


def hook_findings(scope: Scope, references: Sequence[Reference]) -> list[Finding]:
    checker = _Checker(scope)
    distinct = {
        (one.target, one.interpreter, one.inline): one for one in sorted(references, key=lambda one: one.is_sure)
    }
    found = {one.message: one for reference in distinct.values() for one in checker.judge(reference)}
    checker.forget_unused()
    return list(found.values())


class _Checker:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._known: dict[str, Verdict] = {}
        self._used: dict[str, Verdict] = {}
        with contextlib.suppress(StoreError):
            self._known = {key: Verdict(*one) for key, one in scope.store.notes.on(scope.key, _TOPIC).items()}

    def forget_unused(self) -> None:
        for key in self._known.keys() - self._used.keys():
            with contextlib.suppress(StoreError):
                self._scope.store.notes.clear(self._scope.key, _TOPIC, key)

    def judge(self, reference: Reference) -> Iterator[Finding]:
        show, path = self._scope.show, reference.target
        if reference.inline:
            verdict = self._verdict(reference.inline.encode(errors="replace"), _users_shell())
            if verdict.problem and verdict.is_sure:
                start = _start_of(reference.inline)
                message = f"The command `{start}` for {reference.purpose} in {show(path)} has a syntax error"
                yield Finding(codes.HOOK_BROKEN, f"{message}: {verdict.problem}.", path)
            return
        real = os.path.realpath(path)
        state = None if is_credentials(os.path.basename(real)) else read_state(path, limit=_LARGEST_SCRIPT)
        # What is missing, empty or zero-filled has a finding already, and a compiled program has no syntax.
        if state is None or state.kind is not Kind.FILE or not state.data.strip() or b"\0" in state.data:
            return
        named = f"{show(reference.source)} names {show(path)} for {reference.purpose}, but"
        line = _shebang(state.data)
        if finding := _of_the_start(reference, line, named):
            yield finding
            if finding.code is codes.HOOK_BROKEN:
                return
        language = _language(reference, line)
        verdict = self._verdict(state.data, language) if language else Verdict()
        if not verdict.is_sure and not finding:
            yield Finding(codes.HOOK_UNCHECKED, f"{named} its syntax could not be checked: {verdict.problem}.", path)
        elif verdict.problem and verdict.is_sure:
            # A clone must not get a file from elsewhere quoted.
            problem = f": {verdict.problem}" if self._scope.holds(real) else ""
            where = f" in line {verdict.line}" if verdict.line else ""
            advice = _TO_LF if language in _SHELLS and b"\r\n" in state.data else ""
            message = f"{named} it has a syntax error{where}{problem}."
            yield Finding(codes.HOOK_BROKEN, message, path, line=verdict.line, advice=advice)

    def _verdict(self, data: bytes, language: str) -> Verdict:
        key = f"{language} {sha_of(data)}"
        verdict = self._used.get(key) or self._known.get(key)
        if verdict is None or verdict.problem:
            from healthd.servers.syntax import Parsers

            parsers = Parsers(self._scope, language)
            if verdict is None or verdict.by != parsers.digest:
                try:
                    verdict = Verdict(*parsers.judge(data), by=parsers.digest)
                except OSError as error:
                    return Verdict(str(error), is_sure=False)
                with contextlib.suppress(StoreError):
                    self._scope.store.notes.put(self._scope.key, _TOPIC, key, verdict)
        self._used[key] = verdict
        return verdict


def _users_shell() -> str:
    """Some agents run a hook in it."""
    return "zsh" if os.environ.get("SHELL", "").endswith("/zsh") else "sh"


def _start_of(command: str) -> str:
    words = " ".join(mask(command).split())
    return words if len(words) <= 60 else f"{words[:57]}..."


def _shebang(data: bytes) -> str:
    return data[2:512].partition(b"\n")[0].decode(errors="replace") if data.startswith(b"#!") else ""


def _program_in(shebang: str) -> str:
    first, *rest = shebang.split() or [""]
    if os.path.basename(first) != "env":
        return first
    return next((word for word in rest if not word.startswith("-") and "=" not in word), "")


def _of_the_start(reference: Reference, shebang: str, named: str) -> Finding | None:
    """Whatever keeps the script from reaching its interpreter."""
    path, program = reference.target, reference.interpreter or _program_in(shebang)
    if reference.is_run and not shebang and (language := _OF_A_SUFFIX.get(path.suffix)):
        message = f"{named} it does not begin with `#!`, so the shell reads it, not {language}."
        return Finding(codes.HOOK_BROKEN, message, path, line=1)
    # `env -S` takes a carriage return for a space, and so do Python and Node after an option.
    is_spoilt = shebang.endswith(f"{program}\r") or os.path.basename(program) in _SHELLS
    if reference.is_run and shebang.endswith("\r") and is_spoilt and " -S" not in shebang:
        message = f"{named} its `#!` line ends in a carriage return, so it cannot be started."
        return Finding(codes.HOOK_BROKEN, message, path, line=1, advice=_TO_LF)
    if not reference.is_sure:
        return None
    first = (shebang.split() or [""])[0]
    if reference.is_run and first.startswith("/") and not exists(first):
        return Finding(codes.HOOK_BROKEN, f"{named} its interpreter {first} is not there.", path, line=1)
    if re.fullmatch(r"\w[\w.+-]*", program) and program != "source" and not shutil.which(program):
        return Finding(guard.PROGRAM_NOT_FOUND, f"{named} its interpreter `{program}` is not on healthd's PATH.", path)
    return None


def _language(reference: Reference, shebang: str) -> str:
    """A shell's name, `python`, or Node's kind of module. Empty for all else, such as TypeScript."""
    suffix = reference.target.suffix
    program = os.path.basename(reference.interpreter or _program_in(shebang) or "sh")
    if program in (*_SHELLS, "source", "."):
        return program if program in _SHELLS else _users_shell()
    if re.fullmatch(r"python(3[\d.]*)?", program) or (program in RUNNERS and suffix in (".py", "")):
        return "python"
    # An option such as `--import` may teach Node another syntax.
    if program == "node" and (reference.interpreter or shebang.split()[-1].endswith("node")):
        return {".mjs": "module", ".cjs": "commonjs", ".js": "javascript", "": "javascript"}.get(suffix, "")
    return ""
