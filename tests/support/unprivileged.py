"""Run healthd as a user whom permissions bind: `nobody` when the tests run as root, and else the tests' own."""

import ctypes
import os
import pwd
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from healthd import cli
from tests.support.forking import Forked
from tests.support.needs import need_program
from tests.support.world import HEALTHD, REPOSITORY, Result

_CLONE_NEWNS, _PR_SET_DUMPABLE = 0x20000, 4


class Unprivileged:
    """Make the files first: all that is in the world then becomes the user's. `hand_over` does so again."""

    def __init__(self, world):
        self.world = world
        is_root = os.geteuid() == 0
        user = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.geteuid())
        self.name, self.uid, self.gid = user.pw_name, user.pw_uid, user.pw_gid
        self.prefix = _as_user(user) if is_root else []
        """Goes before any command that the user is to run."""
        self.hand_over()

    def hand_over(self):
        for path in [self.world.base, *self.world.base.rglob("*")] if self.prefix else ():
            os.chown(path, self.uid, self.gid, follow_symlinks=False)

    def give_to_root(self, *paths):
        """As one `sudo` does."""
        if not self.prefix:
            pytest.skip("needs root, to own a file")
        for path in paths:
            os.chown(path, 0, 0)

    def run(self, *arguments, **options):
        """In a forked child, which is quick, unless `options` for `subprocess.run` are given."""
        if options:
            program, *rest = [*self.prefix, HEALTHD, *arguments]
            return self.world.spawn(*rest, program=program, **options)
        with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
            child = Forked(_run_as, self.uid, self.gid, list(map(str, arguments)), out.name, log=err.name)
            return Result(self.world.adopt(child).wait(120), out.read(), err.read())

    def json(self, *arguments, **options):
        return self.run(*arguments, "--json", **options).json

    def daemon(self, *arguments, **options):
        # Or else the test's own look at the status would make the store, and make it root's.
        self.run("status")
        return self.world.daemon(*arguments, program=(*self.prefix, HEALTHD), **options)


def _as_user(user):
    drop = [need_program("setpriv"), f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    if not (steps := _steps_to_open()):
        return drop
    return [need_program("unshare"), "--mount", "sh", "-ec", "; ".join([*steps, 'exec "$@"']), "sh", *drop]


def _run_as(uid, gid, arguments, out):
    """What `_as_user` has other programs do, for a process that has imported healthd already."""
    os.dup2(os.open(out, os.O_WRONLY), 1)
    if os.geteuid() == 0:
        libc = ctypes.CDLL(None)
        if steps := _steps_to_open():
            assert libc.unshare(_CLONE_NEWNS) == 0
            subprocess.run(["sh", "-ec", "; ".join(["mount --make-rprivate /", *steps])], check=True)
        os.setgroups([])
        os.setgid(gid)
        os.setuid(uid)
        # Or else its own entries in /proc would stay root's.
        libc.prctl(_PR_SET_DUMPABLE, 1)
    sys.exit(cli.run(arguments))


def _steps_to_open():
    """The interpreter or the checkout may lie in a closed folder, such as root's home.

    Then the command gets a mount namespace of its own, in which these steps make that folder hold those alone.
    """
    needed = sorted({Path(folder).resolve() for folder in (sys.base_prefix, sys.prefix, REPOSITORY)})
    closed = {folder: outer for folder in needed if (outer := _outermost_closed(folder))}
    numbered = list(enumerate(map(shlex.quote, map(str, closed)), 3))
    steps = [f"exec {number}<{folder}" for number, folder in numbered]
    steps += [f"mount -n -t tmpfs -o mode=755 tmpfs {shlex.quote(str(outer))}" for outer in set(closed.values())]
    for number, folder in numbered:
        steps += [f"mkdir -p {folder}", f"mount -n -c --bind /proc/$$/fd/{number} {folder}", f"exec {number}<&-"]
    return steps


def _outermost_closed(folder):
    return next((outer for outer in reversed(folder.parents) if not outer.stat().st_mode & 0o001), None)
