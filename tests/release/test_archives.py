"""What a release exported imports whole in this one. Each archive in `archives/` was made from the same small home."""

from pathlib import Path

import pytest

from healthd.archive.records import FORMAT
from healthd.workspace.outline import PRIVATE_FOLDERS
from healthd.workspace.scope import HOME_KEY
from tests.support.archives import held

FOLDER = Path(__file__).with_name("archives")


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_archive_imports_whole(world, number):
    (shop := world.home / "shop").mkdir()
    said, store = world.json("backup", "import", FOLDER / f"format-{number}.tar"), world.store()
    assert (said["registered"], said["links_left_out"]) == ([str(shop)], [str(world.home / ".gemini")])
    assert held(world, world.home) == {
        ".claude/CLAUDE.md": b"# Second\n",
        ".codex": str(world.home / "dotfiles/codex"),
        ".codex/config.toml": b'model = "small"\n',
        ".gemini/GEMINI.md": b"# Gemini\n",
        "shop/AGENTS.md": None,
        "shop/CLAUDE.md": "# Café\n".encode(),
    }
    assert [store.versions.read(one.sha) for one in store.versions.of(world.home / ".claude/CLAUDE.md")][1:] == [
        b"# First\n"
    ]
    configs = store.versions.of(world.home / ".codex/config.toml")
    assert [(one.good, one.mode) for one in configs] == [(True, 0o600), (False, 0o600), (True, 0o600)]
    assert store.versions.last_good(shop / "AGENTS.md").link == "../../shared.md"
    assert store.deletions.lasting(HOME_KEY) == {str(world.home / ".claude/commands/gone.md")}
    assert store.notes.get(HOME_KEY, PRIVATE_FOLDERS, str(world.home / ".claude")) == 0o700
