"""Run healthd as a user whom permissions bind: `nobody` when the tests run as root, and else the tests' own."""

import os
import pwd
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.needs import need_program
from tests.support.world import HEALTHD, REPOSITORY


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
        program, *rest = [*self.prefix, HEALTHD, *arguments]
        return self.world.spawn(*rest, program=program, **options)

    def json(self, *arguments, **options):
        return self.run(*arguments, "--json", **options).json

    def daemon(self, *arguments, **options):
        # Or else the test's own look at the status would make the store, and make it root's.
        self.run("status")
        return self.world.daemon(*arguments, program=(*self.prefix, HEALTHD), **options)


def _as_user(user):
    """The interpreter or the checkout may lie in a closed folder, such as root's home.

    Then the command gets a mount namespace of its own, in which that folder holds these alone.
    """
    drop = [need_program("setpriv"), f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
    needed = sorted({Path(folder).resolve() for folder in (sys.base_prefix, sys.prefix, REPOSITORY)})
    closed = {folder: outer for folder in needed if (outer := _outermost_closed(folder))}
    if not closed:
        return drop
    numbered = list(enumerate(map(shlex.quote, map(str, closed)), 3))
    steps = [f"exec {number}<{folder}" for number, folder in numbered]
    steps += [f"mount -n -t tmpfs -o mode=755 tmpfs {shlex.quote(str(outer))}" for outer in set(closed.values())]
    for number, folder in numbered:
        steps += [f"mkdir -p {folder}", f"mount -n -c --bind /proc/$$/fd/{number} {folder}", f"exec {number}<&-"]
    return [need_program("unshare"), "--mount", "sh", "-ec", "; ".join([*steps, 'exec "$@"']), "sh", *drop]


def _outermost_closed(folder):
    return next((outer for outer in reversed(folder.parents) if not outer.stat().st_mode & 0o001), None)
