"""A restore that is bound to a dry run does that, or nothing."""

import time
from dataclasses import replace

import pytest

from healthd.app.restore import RestoreOptions, restore
from healthd.app.session import Session
from healthd.errors import HealthdError
from tests.support.world import snapshot, write


@pytest.fixture
def rules(world):
    """Two rules, one edited and one deleted since the time that comes with them."""
    folder = world.project / ".claude/rules"
    for name in ("style", "tests"):
        write(folder / f"{name}.md", f"Mind the {name}.\n")
    world.run("diagnose")
    then = time.time()
    write(folder / "style.md", "Anything goes.\n")
    (folder / "tests.md").unlink()
    return folder, then


def shown(world, path, options):
    actions = restore(Session(world.project), str(path), replace(options, dry_run=True)).actions
    return replace(options, seen=[one.fingerprint for one in actions])


def test_a_plan_that_still_holds_is_carried_out(world, rules):
    folder, then = rules
    options = shown(world, folder, RestoreOptions(at=then))
    world.run("diagnose")
    restore(Session(world.project), str(folder), options)
    assert snapshot(folder) == {"style.md": b"Mind the style.\n", "tests.md": b"Mind the tests.\n"}


@pytest.mark.parametrize(
    ("name", "text"), [("style.md", "Newer work.\n"), ("style.md", "Mind the style.\n"), ("tests.md", "New.\n")]
)
def test_a_change_to_one_file_stops_the_restore_of_its_folder(world, rules, name, text):
    folder, then = rules
    options = shown(world, folder, RestoreOptions(at=then, force=True))
    write(folder / name, text)
    before = snapshot(folder)
    with pytest.raises(HealthdError, match="changed since the restore was shown"):
        restore(Session(world.project), str(folder), options)
    assert snapshot(folder) == before


def test_a_file_is_not_restored_to_a_copy_that_was_not_shown(world, rules):
    file = rules[0] / "tests.md"
    options = shown(world, file, RestoreOptions())
    write(file, "Mind the tests, all of them.\n")
    world.run("diagnose")
    file.unlink()
    with pytest.raises(HealthdError, match="changed since the restore was shown"):
        restore(Session(world.project), str(file), options)
    assert not file.exists()
