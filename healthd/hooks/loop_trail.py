"""What one agent's session has done since it first failed: a file of lines, to which hooks only append.

Nothing here may import more than `os` does.
"""

import os
import time

from healthd.triage.marks import digest

FAILED, PASSED, EDITED = "F", "P", "E"
_FORMAT = "1"
_READ_BYTES = 2**16
_MOST_BYTES = 2**19
_KEPT_SECONDS = 2 * 86400
_LONGEST_FIELD = 300
_SECRET_HINTS = ("token", "secret", "passw", "key", "credential", "auth", "cookie", "bearer", "basic", "://", "sig")


class Step:
    """`traits` are words such as `transient`; `count` is how many errors there were."""

    def __init__(
        self, kind: str, key: str, command: str, signature: str = "", traits: str = "", count: str = "1", at: str = ""
    ) -> None:
        self.kind, self.key, self.command, self.signature = kind, key, command, signature
        self.traits = traits.split()
        self.count = int(count)
        self.at = float(at) if at else time.time()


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
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600)
        try:
            os.write(descriptor, ("\t".join(map(str, fields)) + "\n").encode(errors="replace"))
            is_full = os.fstat(descriptor).st_size > _MOST_BYTES
        finally:
            os.close(descriptor)
        if is_full:
            shorter = f"{self._path}.{os.getpid()}"
            with open(os.open(shorter, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(self._tail())
            os.replace(shorter, self._path)

    def steps(self) -> list[Step]:
        """Oldest first. Lines that are torn, or of another format, are passed over."""
        steps = []
        for line in self._tail().decode(errors="replace").split("\n"):
            fields = line.split("\t")
            if len(fields) == 8 and fields[0] == _FORMAT:
                try:
                    steps.append(Step(*fields[1:]))
                except ValueError:
                    continue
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
        with os.scandir(self._folder) as entries:
            for entry in entries:
                try:
                    if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                        os.unlink(entry.path)
                except OSError:
                    continue


def _masked(command: str) -> str:
    """The masks cost more to compile than a quiet hook may take, so first see whether any could apply."""
    lower = command.lower()
    is_plain = not any(hint in lower for hint in _SECRET_HINTS) and all(
        len(word) < 15 or (word.islower() and not any(map(str.isdigit, word))) for word in command.split()
    )
    if is_plain:
        return command
    from healthd.redact import mask

    return mask(command)
