"""What has been released keeps working, and the docs say what is so."""

import sys

from tests.release.reference import pages
from tests.release.surface import commands, promised, surface
from tests.support.world import REPOSITORY


def test_no_promised_name_is_gone():
    assert promised() - surface() == set()


def test_every_name_is_promised_on_purpose():
    assert surface() - promised() == set(), "If these are meant to last, run `python -m tests.release.surface`."


def test_every_command_has_an_example():
    assert [words for words, command in commands() if "Example" not in (command.help or "")] == []


def test_the_reference_pages_are_current():
    stale = [path.name for path, text in pages().items() if path.read_text() != text]
    assert stale == [], "Run `python -m tests.release.reference`."


def test_every_module_imports_where_the_platform_is_macos(world):
    script = """
import importlib, os, pathlib, socket, sys
import click, ctypes, psutil, pydantic, urllib.request, mcp.server, waitress, prometheus_client, watchdog.observers
sys.platform = "darwin"
import fcntl
del fcntl.F_SETLEASE, fcntl.F_SETSIG, socket.SO_PEERCRED
del os.O_PATH, os.O_TMPFILE, os.listxattr, os.posix_fallocate, os.fdatasync
for package in ("healthd", "fallbacks"):
    for path in pathlib.Path(package).rglob("*.py"):
        if path.name != "inotify.py":
            importlib.import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
"""
    result = world.spawn("-c", script, program=sys.executable, cwd=REPOSITORY)
    assert (result.status, result.err) == (0, "")
