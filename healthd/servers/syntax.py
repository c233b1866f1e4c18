"""Ask an interpreter whether a text parses.

The text goes in by a pipe, to a program from outside every workspace. That runs in `/`, with none of healthd's
variables, so no start-up file, preloaded module or version manager's file of a workspace can take part.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from healthd.agents import all_layouts
from healthd.model import sha_of
from healthd.probes.files import exists, is_within, signature
from healthd.redact import mask
from healthd.system import places
from healthd.workspace.scope import Scope

_SECONDS = 10
_BASH_OPTIONS = ("--norc", "--noprofile", "-O", "extglob", "-n")
_MODULES = {"module": ("module",), "commonjs": ("commonjs",), "javascript": ("commonjs", "module")}
_NEWER_PYTHONS = [f"python3.{minor}" for minor in range(sys.version_info.minor + 6, sys.version_info.minor, -1)]
_COMPILE = """\
import sys
try:
    compile(sys.stdin.buffer.read(), "<hook>", "exec")
except SyntaxError as error:
    sys.exit("SyntaxError %d: %s" % (error.lineno or 0, error.msg))
"""
_SINCE_PYTHON = {
    12: r"""^\s*(type \w+\s*[=\[]|(async\s+)?(def|class)\s+\w+\s*\[)|^f-string"""
    r"""|(?i:\b(f|fr|rf))(?P<quote>["'])((?!(?P=quote)).)*\{[^}\n]*((?P=quote)|$)""",
    13: r"^\s*(type|(async\s+)?def|class)\s+\w+\s*\[",
    14: r"""(?i:\b(t|tr|rt)["'])|^\s*except\b[^(]*,""",
    15: r"^\s*lazy\s+(import|from)\b|unpacking cannot be used in .*comprehension",
}
"""What a line that needs each version of Python 3 looks like, or what an older one says of it."""
_OF_NEWER_JAVASCRIPT = r"\busing\s+\w+\s*=|\b(with|assert)\s*\{|\bimport\s+(defer|source)\b|^\s*@\w|regular expression"


class Answer(NamedTuple):
    problem: str = ""
    line: int | None = None
    is_sure: bool = True


class Parsers:
    """The programs that can judge one language."""

    def __init__(self, scope: Scope, language: str) -> None:
        self._scope, self._language = scope, language
        self._folders = [one for one in os.get_exec_path() if os.path.isabs(one)]
        names = ["node"] if language in _MODULES else _NEWER_PYTHONS if language == "python" else ["bash", language]
        self._programs = {name: program for name in names if (program := next(self._find(name), None))}
        seen = [sys.version, *((one, signature(one)) for one in self._programs.values())]
        self.digest = sha_of(ascii(seen).encode())[:16]

    def judge(self, data: bytes) -> Answer:
        """Raises OSError where another try may do better."""
        judge = (
            self._node if self._language in _MODULES else self._python if self._language == "python" else self._shell
        )
        answer = judge(data)
        return answer._replace(problem=mask(answer.problem)[:200].rstrip("."))

    def _shell(self, data: bytes) -> Answer:
        """A script that either bash or its own shell takes is sound, since `sh` is bash on many systems."""
        if "bash" not in self._programs:
            return Answer("bash is not on healthd's PATH", is_sure=False)
        status, said = self._ask(data, self._programs["bash"], *_BASH_OPTIONS)
        errors = [found for found in re.finditer(r"line (\d+): (.*)", said) if not found[2].startswith("warning")]
        if not errors:
            return Answer(f"bash ended with status {status}", is_sure=False) if status else Answer()
        line, problem = int(errors[0][1]), re.sub(r"^syntax error:? (near )?", "", errors[0][2])
        # A shell reads no further than it runs, and what follows may be data or another language.
        leaves = re.search(rb"(?m)^(exit\b|[\"':/ ;]*exec[\"']* +[^\s\d<>{&])", data)
        if leaves and data.count(b"\n", 0, leaves.start()) + 1 < line and self._is_whole(data, leaves.start()):
            return Answer()
        own = self._programs.get(self._language) if self._language != "bash" else None
        if own and self._ask(data, own, "-f", "-n")[0] == 0:
            return Answer()
        if self._language == "zsh" and not own:
            return Answer("zsh is not on healthd's PATH", is_sure=False)
        return Answer(problem, line)

    def _is_whole(self, data: bytes, start_of_last_line: int) -> bool:
        head = data[: data.find(b"\n", start_of_last_line) + 1]
        return self._ask(head, self._programs["bash"], *_BASH_OPTIONS)[0] == 0

    def _python(self, data: bytes) -> Answer:
        own = {f"python3.{sys.version_info.minor}": os.path.realpath(sys.executable)}
        answer = Answer("Python gave no answer", is_sure=False)
        for name, program in {**own, **self._programs}.items():
            status, said = self._ask(data, program, "-I", "-S", "-W", "ignore", "-c", _COMPILE)
            if status == 0:
                return Answer()
            if found := re.search(r"SyntaxError (\d+): (.*)", said):
                line, minor = int(found[1]), int(name.rpartition(".")[2])
                text = f"{_line_of(data, line)}\n{found[2]}"
                if not any(re.search(one, text, re.MULTILINE) for since, one in _SINCE_PYTHON.items() if since > minor):
                    return Answer(found[2], line or None)
                answer = Answer(f"line {line} may need a newer Python than 3.{minor}", line, is_sure=False)
        return answer

    def _node(self, data: bytes) -> Answer:
        if "node" not in self._programs:
            return Answer("Node is not on healthd's PATH", is_sure=False)
        answers = []
        for kind in _MODULES[self._language]:
            text = data.removeprefix(b"\xef\xbb\xbf")
            status, said = self._ask(text, self._programs["node"], "--check", f"--input-type={kind}")
            if status == 0:
                return Answer()
            if not (found := re.search(r"(?ms)\[stdin\]:(\d+)$.*^SyntaxError: ([^\n]*)", said)):
                return Answer(f"Node ended with status {status}", is_sure=False)
            answers.append(Answer(found[2], int(found[1])))
        # The reading that got further is the one that was meant.
        answer = max(reversed(answers), key=lambda one: one.line or 0)
        if re.search(_OF_NEWER_JAVASCRIPT, f"{_line_of(data, answer.line or 0)}\n{answer.problem}"):
            return Answer(f"line {answer.line} may need another version of Node", answer.line, is_sure=False)
        return answer

    def _ask(self, data: bytes, *command: str) -> tuple[int, str]:
        # A version manager's shim needs the home, and a shell to run in.
        env = {"HOME": places.user_home(), "PATH": os.defpath, "LC_ALL": "C"}
        try:
            done = subprocess.run(command, input=data, capture_output=True, cwd="/", env=env, timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"{command[0]} gave no answer within {_SECONDS} s") from None
        return done.returncode, done.stderr.decode(errors="replace")

    def _find(self, name: str) -> Iterator[str]:
        for folder in self._folders:
            program = os.path.join(folder, name)
            if os.access(program, os.X_OK) and not any(
                map(self._is_in_a_workspace, {program, os.path.realpath(program)})
            ):
                yield program

    def _is_in_a_workspace(self, program: str) -> bool:
        """The home's check does not know which workspace the command was run in, so any one counts."""
        home, store = places.user_home(), self._scope.store
        markers = {name for layout in all_layouts() for name in layout.markers}
        return any(
            folder == self._scope.root or store.versions.knows(folder) or any(exists(folder / one) for one in markers)
            for folder in Path(program).parents
            if not is_within(home, folder)
        )


def _line_of(data: bytes, number: int) -> str:
    return b"".join(data.splitlines()[number - 1 : number])[:2000].decode(errors="replace")
