"""healthd's own state follows a project, and no other folder."""

import os
import shutil

import pytest

from healthd.app import relocation
from healthd.app.guard import Guard
from healthd.memory.state import ServerState
from healthd.probes.git import Repository
from healthd.store import StoreError
from healthd.system.platform import PLATFORM
from healthd.triage.ledger import Ledger, Streak
from healthd.workspace import trust
from healthd.workspace.excludes import ExcludeBlock
from healthd.workspace.identity import IDENTITY, identity_of
from tests.support.moving import SETTINGS, copy_and_delete, enter, furnish, rename
from tests.support.world import codes, content, snapshot, wait_for, write


@pytest.fixture
def store(world):
    """Of a project that is registered, trusted, and has a history."""
    furnish(world.project)
    world.run("diagnose", "--no-home")
    store = world.store()
    store.registry.register(world.project)
    trust.grant(store, world.project, ["a command"])
    return store


def look(world):
    return world.json("diagnose", "--no-home")


def has_followed(store, old, new):
    return store.registry.registered() == [new] and store.versions.knows(new) and not store.versions.knows(old)


def test_history_restore_and_undo_work_in_the_new_place(world, store):
    write(world.project / ".claude/settings.json", "")
    world.run("recover", "--yes", "--no-home")
    world.run("pause")
    before, old = snapshot(world.project), rename(world, "café")
    config = world.project / ".claude/settings.json"
    assert [one["path"] for one in world.repairs()] == [str(config)]
    assert has_followed(store, old, world.project) and store.registry.of(world.project).paused
    assert trust.is_trusted(store, world.project, "a command") and not trust.is_trusted(store, old, "a command")
    assert snapshot(world.project) == before
    assert world.run("undo").status == 0 and content(config) == b""
    assert world.run("restore", config).status == 0 and config.read_text() == SETTINGS
    assert not old.exists()


def test_a_folder_above_moves_with_the_workspaces_in_it_and_back(world, store):
    old, inner = world.project, furnish(world.project / "api", "api")
    world.run("diagnose", inner, "--no-home")
    new = enter(world, old.parent.rename(world.base / "code") / old.name)
    world.run("history")
    assert has_followed(store, old, new) and store.versions.knows(new / "api")
    enter(world, new.parent.rename(old.parent) / old.name)
    assert codes(look(world)) == [] and has_followed(store, new, old) and store.versions.knows(inner)


@pytest.mark.parametrize("is_noted", [True, False])
@pytest.mark.parametrize("is_copied", [True, False])
def test_only_the_very_same_folder_keeps_its_trust(world, store, is_noted, is_copied):
    if not is_noted:
        store.notes.clear(world.project, IDENTITY)
    old = copy_and_delete(world, world.base / "disk/shop") if is_copied else rename(world)
    assert codes(look(world)) == [] and has_followed(store, old, world.project)
    assert trust.is_trusted(store, world.project, "a command") == (is_noted and not is_copied)


def test_a_repository_is_known_without_its_files_times(world, store):
    world.commit()
    look(world)
    old = copy_and_delete(world, world.base / "disk/shop", shutil.copy)
    world.run("history")
    assert has_followed(store, old, world.project)


def test_a_file_system_without_birth_times(world, monkeypatch):
    monkeypatch.setattr(PLATFORM, "born_at", lambda _: None)
    furnish(world.project)
    look(world)
    rename(world)
    assert len(world.json("history", "CLAUDE.md")["versions"]) == 1


@pytest.mark.parametrize("kind", ["copy", "copy of a renamed one", "clone", "same files", "unmounted"])
def test_another_folder_does_not_take_the_history(world, store, kind):
    old, new = world.project, world.base / "other"
    if kind == "clone":
        world.commit()
        look(world)
        world.git("clone", "-q", old, new)
    elif kind != "same files":
        shutil.copytree(old, new)
    if kind == "unmounted":
        identity_of(store, old)._replace(mount=str(old.parent)).save(store, old)
    if kind == "copy of a renamed one":
        rename(world)
    elif kind != "copy":
        shutil.rmtree(old)
    # Where freed inodes are given out again, it gets the old one's.
    enter(world, furnish(new) if kind == "same files" else new)
    look(world)
    assert store.registry.registered() == [old] and store.versions.knows(old)


def test_files_that_keep_a_templates_times_prove_nothing(world):
    template = furnish(world.base / "template")
    for file in template.rglob("*"):
        os.utime(file, (1_700_000_000.5, 1_700_000_000.5))
    first = enter(world, shutil.copytree(template, world.base / "first"))
    look(world)
    enter(world, shutil.copytree(template, world.base / "second"))
    shutil.rmtree(first)
    look(world)
    assert world.store().versions.knows(first)


@pytest.mark.parametrize("name", ["store", ".hidden/store"])
def test_a_new_project_at_the_old_path_starts_clean(world, store, name):
    old = rename(world, name)
    new = world.project
    write(old / "AGENTS.md", "# Another\n")
    enter(world, old)
    found = [one["code"] for one in look(world)["findings"] if one["code"] != "workspace.unguarded"]
    assert found == ["workspace.replaced"] * name.startswith(".")
    assert not trust.is_trusted(store, old, "a command")
    enter(world, new)
    assert codes(look(world)) == [] and new in store.registry.registered()
    assert len(store.versions.of(new / "CLAUDE.md")) == 1 and store.versions.paths_in(old) == [old / "AGENTS.md"]
    assert trust.is_trusted(store, new, "a command")


@pytest.mark.parametrize("is_old_first", [True, False])
def test_that_also_holds_for_a_history_without_an_identity(world, store, is_old_first):
    store.notes.clear(world.project, IDENTITY)
    store.db.write("UPDATE versions SET seen_at = seen_at - 60")
    old = rename(world)
    write(old / "AGENTS.md", "# Another\n")
    for root in (old, world.project)[:: 1 if is_old_first else -1]:
        os.chdir(root)
        world.run("history")
    assert has_followed(store, old, world.project)


@pytest.mark.parametrize("is_copied", [True, False])
def test_a_project_that_was_put_back_from_a_backup_keeps_its_history(world, store, is_copied):
    backup = world.project.with_name("backup")
    root = copy_and_delete(world, backup) if is_copied else rename(world, backup.name)
    enter(world, shutil.copytree(world.project, root))
    look(world)
    enter(world, backup)
    look(world)
    assert store.registry.registered() == [root] and len(store.versions.paths_in(root)) == 2


def test_an_empty_folder_in_its_place_keeps_the_history_until_the_project_is_found(world, store):
    old = rename(world, ".hidden/store")
    new = world.project
    old.mkdir()
    enter(world, old)
    world.run("restore", "CLAUDE.md")
    assert content(old / "CLAUDE.md") == content(new / "CLAUDE.md")
    enter(world, new)
    assert len(world.json("history", ".claude/settings.json")["versions"]) == 1
    assert new in store.registry.registered() and not store.versions.of(old / ".claude/settings.json")


def test_two_projects_change_places(world, store):
    one, other = world.project, furnish(world.project.with_name("other"), "other")
    world.run("diagnose", other, "--no-home")
    rename(world, "aside")
    other.rename(one)
    world.project.rename(other)
    enter(world, one)
    assert codes(look(world)) == [] and store.registry.registered() == [other]
    for root in (one, other):
        assert [store.versions.read(one.sha) for one in store.versions.of(root / "CLAUDE.md")] == [
            content(root / "CLAUDE.md")
        ]


def test_the_new_paths_own_history_stays(world, store):
    earlier = world.project.with_name("store")
    write(earlier / "CLAUDE.md", "A long text.\n" * 100)
    write(earlier / "AGENTS.md", "# Gone\n")
    world.run("diagnose", earlier, "--no-home")
    shutil.rmtree(earlier)
    rename(world)
    assert [one["code"] for one in look(world)["findings"]] == ["workspace.unguarded"]
    kept = {store.versions.read(one.sha) for one in store.versions.in_scope(earlier)}
    assert kept >= {b"A long text.\n" * 100, b"# Gone\n", content(earlier / "CLAUDE.md")}


def test_a_failure_leaves_all_or_nothing_and_the_next_command_finishes(world, store, monkeypatch):
    def fail(*_, **__):
        raise StoreError("The disk is full.")

    Ledger(world.state, world.project).save_streak("make", Streak("an error", 2))
    queue = ServerState(world.state, "key")
    target = {"command": ["serve"], "url": "", "env": {"FILE": f"{world.project}/m.json"}}
    facts = {"name": "m", "users": [str(world.project)], "in_home": False, "trust": [str(world.project), ""]}
    queue.note(server={**facts, "target": target})
    queue.queue.put({"workspace": str(world.project)})
    old = rename(world)
    with monkeypatch.context() as patch:
        patch.setattr("healthd.moves.following.note_move", fail)
        world.run("history")
    assert store.versions.knows(old) and not store.versions.knows(world.project)
    with monkeypatch.context() as patch:
        patch.setattr(relocation, "rekey", fail)
        world.run("history")
    world.run("history")
    assert has_followed(store, old, world.project)
    assert Ledger(world.state, world.project).streak("make").seen == 2
    assert [item.body["workspace"] for item in queue.queue.waiting()] == [str(world.project)]
    assert queue.fact("server")["target"]["env"] == {"FILE": f"{world.project}/m.json"}


def test_status_finds_a_registered_workspace(world, store):
    rename(world, "clients/store")
    os.chdir(world.base)
    assert [(one["path"], one["gone"]) for one in world.json("status")["workspaces"]] == [(str(world.project), False)]


def test_the_daemon_follows_and_repairs_only_in_the_new_place(world):
    furnish(world.project)
    daemon = world.daemon(world.project, "--no-home")
    old = rename(world)
    old.mkdir()
    daemon.wait_for_log(f"has moved to {world.project}")
    daemon.wait_for_log(f"{world.project} is healthy")
    config = write(world.project / ".claude/settings.json", b"\0" * 40)
    wait_for(lambda: content(config) == SETTINGS.encode(), "the repair")
    assert list(old.iterdir()) == []


def test_a_stand_in_is_still_kept_out_of_git_under_the_earlier_paths_block(world, store):
    def block():
        scope = Guard(store, world.project).scope
        return ExcludeBlock(scope, Repository.at(world.project))

    world.commit()
    block().add(world.project / "pm.md")
    rename(world)
    assert block().paths() == [world.project / "pm.md"]
    block().replace([])
    assert b"healthd" not in content(world.project / ".git/info/exclude")
