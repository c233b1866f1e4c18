"""The state's folder is on a real file system that has turned read-only."""

import contextlib
import gc
from pathlib import Path
from types import SimpleNamespace

import pytest

from fallbacks.merging.lines import merge_three_way
from healthd.system import folders
from tests.support.bmad import STATE
from tests.support.mounts import tmpfs
from tests.support.unprivileged import Unprivileged
from tests.support.world import codes, content, snapshot, wait_for

SAVED = STATE.replace("turns: 14", "turns: 15")


@pytest.fixture(autouse=True)
def rooms(world, monkeypatch):
    made = SimpleNamespace(temporary=world.base / "tmp", memory=world.base / "shm")
    made.temporary.mkdir()
    made.memory.mkdir()
    monkeypatch.delenv("TMPDIR", raising=False)
    monkeypatch.setattr(folders, "TEMPORARY_FOLDERS", (str(made.temporary),))
    monkeypatch.setattr(folders, "SHARED_MEMORY", str(made.memory))
    return made


@pytest.fixture
def disk(world, v3):
    with tmpfs(v3.state.parent) as mounted:
        mounted.make_read_only()
        yield mounted


def save(world, text):
    answer = world.json("resolve", "state")
    Path(answer["path"]).write_text(text)
    return answer


def test_state_that_can_be_written_resolves_to_itself(world, v3):
    answer = world.json("resolve", "state")
    assert (answer["path"], answer["degraded"], answer["persistence"]) == (str(v3.state), False, "normal")


def test_what_was_saved_elsewhere_moves_back_once_it_can(world, v3, disk):
    assert Path(world.json("resolve", "state")["path"]).read_text() == STATE
    answer = save(world, SAVED)
    assert (answer["degraded"], answer["persistence"], "read-only" in answer["note"]) == (True, "elsewhere", True)
    assert Path(world.json("resolve", "state")["path"]).read_text() == SAVED
    report = world.json("recover")
    assert (codes(report), report["actions"]) == (["state.elsewhere", "state.unwritable"], [])
    disk.heal()
    assert world.json("resolve", "state")["path"] == answer["path"]
    report = world.json("recover")
    assert (codes(report), v3.state.read_text(), content(report["actions"][0]["backup"])) == ([], SAVED, STATE.encode())
    assert world.json("resolve", "state")["path"] == str(v3.state)

    # The agent asked once, and goes on saving where it was told to.
    Path(answer["path"]).write_text(later := SAVED.replace("15", "16"))
    world.run("recover")
    assert v3.state.read_text() == later
    world.run("undo")
    assert (world.json("recover")["actions"], v3.state.read_text()) == ([], SAVED)


def test_changes_to_different_lines_are_merged(world, v3, disk):
    save(world, SAVED)
    disk.heal()
    v3.state.write_text(STATE.replace("budget open", "budget set"))
    assert codes(world.json("recover")) == []
    assert v3.state.read_text() == SAVED.replace("budget open", "budget set")


@pytest.mark.parametrize("saved, own", [(SAVED, STATE.replace("14", "99")), (STATE[:42], STATE)])
def test_what_cannot_be_merged_is_kept_beside(world, v3, disk, saved, own):
    save(world, saved)
    disk.heal()
    v3.state.write_text(own)
    assert codes(world.json("recover")) == ["state.diverged"]
    (beside,) = v3.state.parent.glob("*.elsewhere-*")
    assert (v3.state.read_text(), beside.read_text()) == (own, saved)
    beside.unlink()
    report = world.json("recover")
    assert (codes(report), report["actions"]) == ([], [])


def test_it_steps_down_to_a_temporary_folder_to_memory_and_to_nothing(world, v3, disk, rooms):
    world.state.mkdir()
    with contextlib.ExitStack() as stack:
        disks = [stack.enter_context(tmpfs(folder)) for folder in (world.state, rooms.temporary, rooms.memory)]
        text = STATE
        for turns, (place, persistence) in enumerate(zip(disks, ("elsewhere", "elsewhere", "memory"), strict=True)):
            assert Path(world.json("resolve", "state")["path"]).read_text() == text
            answer = save(world, text := STATE.replace("14", str(20 + turns)))
            assert (Path(answer["path"]).is_relative_to(place.folder), answer["persistence"]) == (True, persistence)
            assert f"state.{persistence.replace('memory', 'memory_only')}" in codes(world.json("diagnose"))
            gc.collect()  # Closes the store, which commands in this process left open for writing.
            place.make_read_only()
        answer = world.json("resolve", "state")
        assert (answer["persistence"], "Persistence is off" in answer["note"]) == ("off", True)
        assert Path(answer["path"]).read_text() == text
        assert "state.persistence_off" in codes(world.json("diagnose"))
        for place in (disk, *disks):
            place.heal()
        world.run("recover")
        assert snapshot(v3.state.parent) == {v3.state.name: text.encode()}


def test_the_daemon_moves_it_back_when_a_mode_is_put_right(world, v3):
    v3.state.chmod(0o444)
    user = Unprivileged(world)
    answer = user.json("resolve", "state")
    assert "0444" in answer["note"]
    Path(answer["path"]).write_text(SAVED)
    user.daemon()
    v3.state.chmod(0o644)
    wait_for(lambda: v3.state.read_text() == SAVED, "the state to move back")


def test_what_is_saved_to_the_fallback_for_a_damaged_state_is_not_lost(world, v3):
    world.run("diagnose")
    v3.state.write_text(STATE[:42])
    assert save(world, SAVED)["source"] == "last_good"
    assert (codes(world.json("recover")), v3.state.read_text()) == ([], SAVED)


def test_a_shared_folder_that_others_can_enter_is_not_used(world, v3, disk, rooms):
    folders.spares_for_agents(world.state)[1].path.mkdir(0o755)
    world.state.mkdir(exist_ok=True)
    with tmpfs(world.state) as store:
        store.make_read_only()
        assert world.json("resolve", "state")["persistence"] == "memory"


@pytest.mark.parametrize(
    "ours, theirs, is_log, merged",
    [
        (b"A\nb\nc\n", b"a\nb\nC\n", False, b"A\nb\nC\n"),
        (b"A\nb\nc\n", b"A\nb\nC\n", False, b"A\nb\nC\n"),
        (b"a\nB\nc\n", b"a\nb\nC\n", False, None),
        (b"a\nc\n", b"a\nB\nc\n", False, None),
        (b"a\nb\nc\nd\n", b"a\nb\nc\ne\n", False, None),
        (b"a\nb\nc\nd\n", b"a\nb\nc\ne\n", True, b"a\nb\nc\nd\ne\n"),
    ],
)
def test_lines_merge_only_where_the_changes_are_apart(ours, theirs, is_log, merged):
    assert merge_three_way(b"a\nb\nc\n", ours, theirs, is_log=is_log) == merged
