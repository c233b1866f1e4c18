"""A real FUSE mount with one file, which answers as slowly as a test likes."""

import contextlib
import ctypes
import os
import subprocess
import sys

import pytest

from tests.support.needs import need

_DETACH = 2
_SERVER = os.path.join(os.path.dirname(__file__), "fuse_server.py")


@contextlib.contextmanager
def slow_mount(folder, source=None, delay=0.0, stall_at=-1):
    """Any name in `folder` reads as `source`, after `delay`, up to byte `stall_at`. With no source, all hangs."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to mount")
    need(os.path.exists("/dev/fuse"), "/dev/fuse")
    folder.mkdir(parents=True, exist_ok=True)
    libc, device, server = ctypes.CDLL(None, use_errno=True), os.open("/dev/fuse", os.O_RDWR), None
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
    try:
        need(libc.mount(b"slow", bytes(folder), b"fuse", 0, options) == 0, "the right to mount FUSE")
        if source:
            arguments = [str(one) for one in (device, source, delay, stall_at)]
            server = subprocess.Popen([sys.executable, "-S", _SERVER, *arguments], pass_fds=[device])
        yield folder
    finally:
        if server:
            server.kill()
            server.wait()
        # Closing the device fails every call that still hangs.
        os.close(device)
        libc.umount2(bytes(folder), _DETACH)
