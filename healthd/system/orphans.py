"""Processes whose parent has ended, and with it whoever they spoke to. Only Linux can prove that."""

import contextlib
import os
import select
from collections.abc import Iterator
from typing import Literal

import psutil

_ADOPTERS = ("systemd", "init", "tini", "docker-init", "dumb-init", "catatonit", "SessionLeader")
_Stream = Literal["abandoned", "unconnected", "in use"]


def adopted() -> Iterator[tuple[int, list[str]]]:
    """Each child of the system's first process, or of another that adopts orphans, with its command."""
    adopters = [1] if os.path.exists("/proc/1/task") else []
    while adopters:
        for pid in _children(adopters.pop()):
            if (name := _text(f"/proc/{pid}/comm").strip()) in _ADOPTERS or name.startswith("Relay("):
                adopters.append(pid)
            elif words := [word for word in _text(f"/proc/{pid}/cmdline").split("\0") if word]:
                yield pid, words


def _children(pid: int) -> list[int]:
    # Orphans go to the main thread. Not every kernel has this list, and psutil reads all processes to make one.
    if os.path.exists(listing := f"/proc/{pid}/task/{pid}/children"):
        return list(map(int, _text(listing).split()))
    with contextlib.suppress(psutil.Error):
        return [child.pid for child in psutil.Process(pid).children()]
    return []


def is_cut_off(pid: int) -> bool:
    """A service has the same parent as an orphan, but no pipe from a process that is gone."""
    try:
        if os.stat(f"/proc/{pid}").st_uid != os.geteuid() or (input := _stream(pid, 0)) == "in use":
            return False
        if (output := _stream(pid, 1)) == "in use":
            return False
        # Some servers move the protocol to other descriptors, so that a stray `print` does no harm.
        return "abandoned" in (input, output) or _stream(pid, 2) == "abandoned"
    except OSError:
        return False


def _stream(pid: int, descriptor: int) -> _Stream:
    """A terminal, a file or whatever else is not understood counts as in use."""
    link = f"/proc/{pid}/fd/{descriptor}"
    target = os.readlink(link)
    if target.startswith("pipe:"):
        return "abandoned" if _has_no_other_end(link, os.O_WRONLY if descriptor else os.O_RDONLY) else "in use"
    if target.startswith("socket:"):
        # A connected socket has three references, one of them its peer's. One with a name belongs to a listener.
        rows = (line.split() for line in _text(f"/proc/{pid}/net/unix").splitlines() if target[8:-1] in line)
        is_alone = any(row[1:2] + row[5:] == ["00000002", "03", target[8:-1]] for row in rows)
        return "abandoned" if is_alone else "in use"
    return "unconnected" if target == os.devnull else "in use"


def _has_no_other_end(link: str, mode: int) -> bool:
    """Nothing is read from the pipe, or written to it."""
    descriptor = os.open(link, mode | os.O_NONBLOCK)
    try:
        waiting = select.poll()
        waiting.register(descriptor, 0)
        return bool(waiting.poll(0))
    finally:
        os.close(descriptor)


def _text(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.readall())
    except OSError:
        return ""
