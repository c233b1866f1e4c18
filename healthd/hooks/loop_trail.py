"""What one agent's session has done since it first failed: a file of lines, to which hooks only append.

Quiet calls import this, so it imports only what every hook call has loaded.
"""

import os
import time

from healthd.app.hook_files import remove_old_files
from healthd.triage.command_keys import digest

FAILED, PASSED, EDITED = "F", "P", "E"
DOUBTFUL = "D"
"""No status says whether it failed, and its output has not been read yet."""
STEPS_TO_A_LOOP = 3
_FORGOTTEN_SECONDS = 1800
_LONGEST_UNREAD = 6000
_SEPARATOR, _NEWLINE, _TAB = "\x1d", "\x1e", "\x1f"
_FORMAT = "1"
_READ_BYTES = 2**16
_MOST_BYTES = 2**19
_KEPT_SECONDS = 2 * 86400
_LONGEST_FIELD = 300
_SECRET_HINTS = (
    *("token", "secret", "pass", "key", "credential", "auth", "cookie", "bearer", "basic", "://", "sig", "pwd", "dsn"),
    *("_pat", "-pat", "env", "headers", "jwt", "code=", "-u ", "-u=", "--user", "sk-", "k_live", "k_test", "xox"),
    *("eyj", "ya29", "mysql", "maria", "login", "mongo", "redis-cli", "sqlcmd", "bash("),
)
_HARMLESS = ("passed", "keyerror", "venv/", "pyenv/")
_BETWEEN_WORDS = str.maketrans(dict.fromkeys("/\\.,:;'\"`()[]{}<>=^~", " "))


class Step:
    """`traits` are words such as `transient`; `count` is how many errors there were."""

    def __init__(
        self, kind: str, key: str, command: str, signature: str = "", traits: str = "", count: str = "1", at: str = ""
    ) -> None:
        self.kind, self.key, self.command, self.signature = kind, key, command, signature
        self.traits = traits.split()
        self.count = int(count)
        self.at = float(at) if at else time.time()
        self.unread = ""

    def keep(self, subject: str, output: str) -> bool:
        """Hold on to the output, to classify it later. False if it is too long, or may hold a secret."""
        text = subject + output
        if len(text) > _LONGEST_UNREAD or any(mark in text for mark in (_SEPARATOR, _NEWLINE, _TAB)):
            return False
        if not _is_plain(f"{subject}\n{output}"):
            return False
        self.unread = f"{subject}{_SEPARATOR}{output}".replace("\n", _NEWLINE).replace("\t", _TAB)
        return True

    def kept(self) -> tuple[str, str]:
        subject, _, output = self.unread.replace(_NEWLINE, "\n").replace(_TAB, "\t").partition(_SEPARATOR)
        return subject, output


def recent(steps: list[Step]) -> list[Step]:
    """Those since the last long pause."""
    start = len(steps) - 1
    while start > 0 and steps[start].at - steps[start - 1].at < _FORGOTTEN_SECONDS:
        start -= 1
    return steps[start:]


class Trail:
    def __init__(self, state_home: str, session: str) -> None:
        self._state_home = state_home
        self._folder = os.path.join(state_home, "triage", "trails")
        self._path = os.path.join(self._folder, digest(session))

    def exists(self) -> bool:
        return os.path.exists(self._path)

    def add(self, step: Step) -> None:
        if not self.exists():
            self._begin()
        command = " ".join(_masked(step.command[: 2 * _LONGEST_FIELD]).split())[:_LONGEST_FIELD]
        fields = (_FORMAT, step.kind, step.key, command, step.signature, " ".join(step.traits), step.count, step.at)
        line = "\t".join(map(str, (*fields, step.unread) if step.unread else fields))
        with open(os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600), "ab", 0) as file:
            file.write(f"{line}\n".encode(errors="replace"))
            is_full = file.tell() > _MOST_BYTES
        if is_full:
            from pathlib import Path

            from fallbacks.durable import write_atomic

            write_atomic(Path(self._path), self._tail(), durable=False)

    def steps(self) -> list[Step]:
        """Oldest first. Lines that are torn, or of another format, are passed over."""
        steps = []
        for line in self._tail().decode(errors="replace").split("\n"):
            fields = line.split("\t")
            if len(fields) in (8, 9) and fields[0] == _FORMAT:
                try:
                    steps.append(Step(*fields[1:8]))
                except ValueError:
                    continue
                steps[-1].unread = "".join(fields[8:])
        return steps

    def _tail(self) -> bytes:
        if not os.path.isfile(self._path):
            return b""
        with open(self._path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _READ_BYTES, 0))
            return file.read()

    def _begin(self) -> None:
        for folder in (self._state_home, os.path.dirname(self._folder), self._folder):
            os.makedirs(folder, 0o700, exist_ok=True)
        remove_old_files(self._folder, _KEPT_SECONDS)


def _is_plain(text: str) -> bool:
    """Whether it surely holds no secret. This is a cheap test, since masking is slow to load."""
    lower = text.lower()
    for word in _HARMLESS:
        lower = lower.replace(word, " ")
    return not any(hint in lower for hint in _SECRET_HINTS) and all(
        len(word) < 15 or (not any(map(str.isdigit, word)) and sum(map(str.isupper, word)) <= 4)
        for word in text.translate(_BETWEEN_WORDS).split()
    )


def _masked(command: str) -> str:
    if _is_plain(command):
        return command
    from healthd.redact import mask

    return mask(command)
