"""healthd as a stranger gets it: from a wheel, from a git URL, and by the README's commands."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import need
from tests.support.world import ORIGINAL_ENVIRONMENT, REPOSITORY, content, wait_for


def sh(*command, **options):
    done = subprocess.run(list(map(str, command)), env=ORIGINAL_ENVIRONMENT, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def checkout(world):
    """A repository of the files as they are now, committed or not."""
    need((REPOSITORY / ".git").exists(), "a git checkout")
    copy = world.base / "check out"
    listing = [
        "git",
        "-c",
        f"safe.directory={REPOSITORY}",
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ]
    for name in filter(None, sh(*listing, cwd=REPOSITORY).split("\0")):
        if os.path.lexists(REPOSITORY / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, copy / name, follow_symlinks=False)
    world.commit(cwd=copy)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_heals_with_its_own_templates(world, v3, checkout, source):
    pip, target = [sys.executable, "-m", "pip", "-q"], world.base / "site"
    options = ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        sh(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=checkout)
        [wanted] = (checkout / "dist").glob("*.whl")
    else:
        wanted = f"git+{checkout.rename(world.base / 'checkout').as_uri()}"
    sh(*pip, "install", *options, "--target", target, wanted)
    for folder in (checkout, world.base / "checkout"):
        shutil.rmtree(folder, ignore_errors=True)

    shipped = [
        Path(folder, name)
        for top in ("healthd/_data", "fallbacks/_templates")
        for folder, _, names in os.walk(REPOSITORY / top, followlinks=True)
        for name in names
        if not name.endswith(".pyc")
    ]
    assert [path for path in shipped if content(target / path.relative_to(REPOSITORY)) != content(path)] == []
    installed = {"env": {**os.environ, "PYTHONPATH": str(target)}}
    where = world.spawn(
        "-c", "import healthd, fallbacks as f; print(healthd.__file__, f.__file__)", program=sys.executable, **installed
    )
    assert where.out.count(str(target)) == 2
    v3.po.unlink()
    whole = content(v3.pm)
    world.daemon(program=[target / "bin/healthd"], **installed)
    wait_for(lambda: b"Product Owner" in (content(v3.po) or b""))
    v3.pm.unlink()
    wait_for(lambda: content(v3.pm) == whole)


def test_the_readmes_command_for_a_fresh_clone_sets_everything_up_and_heals(world, checkout):
    [command] = re.findall(r"(?m)^scripts/healthd .*", (REPOSITORY / "README.md").read_text())
    # The package index's settings and cache are in the real home; the demo makes a home of its own.
    assert "restore" in sh("sh", "-c", command, cwd=checkout).lower()
    assert (checkout / ".venv/bin/healthd").exists()
