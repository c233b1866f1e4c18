import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.support.archives import change_machine
from tests.support.needs import need_program
from tests.support.world import HEALTHD, REPOSITORY, snapshot, write


def test_the_documented_pipes_carry_a_home_through_restic(world, monkeypatch):
    need_program("restic")
    page = (REPOSITORY / "docs/guides/moving.md").read_text().partition("## Back up with restic")[2]
    there, back = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)[:2]
    monkeypatch.setenv("PATH", f"{Path(HEALTHD).parent}{os.pathsep}{os.environ['PATH']}")
    for name in [name for name in os.environ if name.startswith("RESTIC_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("RESTIC_REPOSITORY", str(world.base / "repository"))
    monkeypatch.setenv("RESTIC_PASSWORD", "of this test")
    monkeypatch.setenv("RESTIC_CACHE_DIR", str(world.base / "cache"))
    write(world.home / ".claude/CLAUDE.md", "# Notes\n")
    write(world.home / ".codex/config.toml", 'model = "small"\n')
    expected = snapshot(world.home)
    subprocess.run(["bash", "-ec", f"restic init\n{there}"], check=True, capture_output=True)
    shutil.rmtree(world.home)
    change_machine(world, monkeypatch)
    subprocess.run(["bash", "-ec", back], check=True, capture_output=True)
    world.run("restore", "~")
    assert snapshot(world.home) == expected
