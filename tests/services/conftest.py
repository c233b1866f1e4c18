import contextlib
import json
import os
from pathlib import Path

import psutil
import pytest

from healthd.system import clock
from tests.support.services import Manager, Server
from tests.support.world import write


@pytest.fixture
def servers(world, monkeypatch):
    monkeypatch.setattr(clock, "_ahead", 0.0)
    made = []

    def make(folder):
        made.append(Server(world, folder))
        return made[-1]

    yield make
    for server in made:
        for pid in server.pids:
            with contextlib.suppress(psutil.Error):
                if str(server.folder) in (process := psutil.Process(pid)).cmdline():
                    process.kill()


@pytest.fixture
def worker(world, servers):
    return servers(world.base / "worker")


@pytest.fixture
def gateway(world, servers):
    server = servers(world.home / ".openclaw")
    write(server.config, json.dumps({"gateway": {"mode": "local", "port": server.port}}))
    return server


@pytest.fixture
def manager(world, gateway, monkeypatch):
    monkeypatch.setenv("PATH", f"{world.base / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setattr("healthd.agents.openclaw.gateway._SYSTEM_FOLDERS", (Path(world.base / "system"),))
    return Manager(world, gateway)
