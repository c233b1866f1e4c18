"""What some tests need from the machine. Where it is absent they skip, but in CI they fail."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.world import ORIGINAL_ENVIRONMENT, REPOSITORY

CACHE = Path(ORIGINAL_ENVIRONMENT.get("HEALTHD_TEST_CACHE") or REPOSITORY / ".cache/tests")


def need(condition, reason):
    if not condition:
        (pytest.fail if ORIGINAL_ENVIRONMENT.get("CI") else pytest.skip)(f"needs {reason}")


def need_program(name):
    need(shutil.which(name), name)
    return shutil.which(name)


def need_root():
    need(os.geteuid() == 0, "root")


def shared(name):
    path = REPOSITORY.parent / "shared" / name
    need(path.exists(), f"../shared/{name}")
    return path


def cached(name, make):
    """A folder that `make(folder)` fills once, for all tests and later runs."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not Path(f"{folder}.done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            Path(f"{folder}.done").touch()
    return folder


def npm_install(*packages):
    """The `node_modules` of these packages, each given as name@version."""
    need_program("npm")

    def install(folder):
        command = ["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", "--prefer-offline", *packages]
        done = subprocess.run(command, cwd=folder, env=ORIGINAL_ENVIRONMENT, capture_output=True, text=True)
        need(done.returncode == 0, f"the npm registry: {done.stderr[-300:]}")

    return cached(cache_name("npm", packages), install) / "node_modules"


def pip_install(*packages, python=sys.executable):
    """The `bin` of a virtual environment that holds these packages alone."""

    def install(folder):
        if shutil.which("uv"):
            steps = [
                ["uv", "venv", "--python", python, folder],
                ["uv", "pip", "install", "--python", folder, *packages],
            ]
        else:
            steps = [[python, "-m", "venv", folder], [folder / "bin/python", "-m", "pip", "install", *packages]]
        for command in steps:
            done = subprocess.run(command, env=ORIGINAL_ENVIRONMENT, capture_output=True, text=True)
            need(done.returncode == 0, f"the Python package index: {done.stderr[-300:]}")

    return cached(cache_name("pip", packages), install) / "bin"


def cache_name(kind, packages):
    return f"{kind}-{hashlib.sha256(' '.join(packages).encode()).hexdigest()[:12]}"
