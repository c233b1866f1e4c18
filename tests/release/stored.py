"""Small state directories as releases left them. `python -m tests.release.stored NAME` adds today's."""

import contextlib
import fcntl
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.world import World, write

FOLDER = Path(__file__).with_name("stores")
# A store holds absolute paths, so its workspace must always be in the same place.
PLACE = Path("/tmp/healthd-stored-workspace")
FIRST, SECOND = b'{"port": 8765}\n', b'{"port": 9000, "name": "shop"}\n'
ERROR = "ModuleNotFoundError: No module named 'yaml'"
_SETTINGS = '[[files]]\npath = "app.json"\n\n[memory.servers.memory]\ncommand = "false"\n'


@contextlib.contextmanager
def in_place():
    with open(f"{PLACE}.{os.getuid()}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(PLACE, ignore_errors=True)
        PLACE.mkdir()
        try:
            os.chdir(PLACE)
            yield PLACE
        finally:
            os.chdir("/")
            shutil.rmtree(PLACE)


def _make(world):
    write(PLACE / "healthd.toml", _SETTINGS)
    for data in (FIRST, SECOND):
        write(PLACE / "app.json", data)
        world.run("init")
    write(PLACE / "app.json", SECOND[:9])
    for command in (["recover"], ["trust", "--yes"], ["fallback"], ["memory", "add", "The shop opens at nine."]):
        assert world.run(*command).status < 3
    signature = world.json("triage", "--command", "python app.py", input=ERROR)["signature"]
    attempt = ["attempt", "record", "--signature", signature, "--strategy", "Install PyYAML.", "--outcome", "passed"]
    attempt += ["--command", "python app.py"]
    assert world.run(*attempt).status == 0


if __name__ == "__main__":
    target = FOLDER.absolute() / sys.argv[1]
    with pytest.MonkeyPatch.context() as patch, World(patch) as world, in_place():
        _make(world)
        passing = shutil.ignore_patterns("reserve", "locks", "signals", "status", "briefs", "*.lock", "*-journal")
        shutil.copytree(world.state, target / "state", ignore=passing)
        shutil.copytree(PLACE, target / "workspace")
