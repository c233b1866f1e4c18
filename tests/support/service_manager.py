"""Stands in for systemctl, loginctl and launchctl, none of which has a manager to talk to in a container."""

import os

from tests.support.world import write

_RECORDER = """#!/bin/sh
echo "${0##*/} $*" >> "${0%/*}/calls"
case "$*" in
  *Linger*) echo "Linger=${LINGER:-no}" ;;
  *"${FAILING:-is-active}"*) echo "It would not." >&2; exit 1 ;;
esac
"""


def record_service_manager(world, monkeypatch):
    """Returns a function that lists the calls so far."""
    for name in ("systemctl", "loginctl", "launchctl"):
        write(world.base / "bin" / name, _RECORDER).chmod(0o755)
    monkeypatch.setenv("PATH", f"{world.base / 'bin'}:{os.environ['PATH']}")
    return lambda: (world.base / "bin/calls").read_text().splitlines()
