"""Bind and reach the daemon's sockets."""

import contextlib
import errno
import os
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

from healthd.system.folders import private_folder

BACKLOG = 1024
_LONGEST_ADDRESS = 100


def socket_path(home: Path) -> Path:
    return home / "healthd.sock"


def listen_on_path(path: Path) -> socket.socket:
    """Takes the place of whatever a dead daemon left there."""
    private_folder(path.parent)
    if _is_answered(path):
        raise OSError(errno.EADDRINUSE, "Another program listens there", str(path))
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as bound, _short_way_to(path) as address:
        bound.bind(address)
        # Nobody can connect before `listen`.
        path.chmod(0o600)
        bound.listen(BACKLOG)
        return bound.dup()


def listen_on_port(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=BACKLOG)


def connect_to(path: Path, seconds: float) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as line, _short_way_to(path) as address:
        line.settimeout(seconds)
        line.connect(address)
        return line.dup()


def _is_answered(path: Path) -> bool:
    try:
        connect_to(path, 1).close()
    except OSError:
        return False
    return True


@contextlib.contextmanager
def _short_way_to(path: Path) -> Iterator[str]:
    """A socket's address is limited to about 100 bytes, but the folder that it leads to may be anywhere."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.symlink(path.parent, f"{folder}/state")
        yield f"{folder}/state/{path.name}"
