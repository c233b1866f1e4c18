import io
import json
import os
import stat
import subprocess
import tracemalloc

import pytest

from healthd.archive.exporting import export
from healthd.model import FileState, Kind
from healthd.workspace.scope import HOME_KEY
from tests.support.archives import change_machine, held, members_of, records_of
from tests.support.terminal import on_a_terminal
from tests.support.world import content, write


@pytest.fixture
def notes(world):
    return write(world.home / ".claude/CLAUDE.md", "# Notes\n")


def test_it_is_current_private_and_readable_without_healthd(world, notes):
    other = write(world.base / "other/CLAUDE.md", "# First\n")
    world.run("init", other.parent)
    write(other, "# Second\n")
    write(world.project / "CLAUDE.md", "# Shop\n")
    write(world.home / ".claude/.credentials.json", '{"token": "never"}')
    result = world.run("backup", "export", "../a.tar")
    archive = world.project.parent / "a.tar"
    assert (result.status, stat.S_IMODE(archive.stat().st_mode)) == (0, 0o600)
    assert "It holds tokens" in result.out
    check = "tar xf ../work/a.tar && sha256sum --check --quiet SHA256SUMS && cat contents/* | sort"
    done = subprocess.run(check, shell=True, cwd=world.base / "t", capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("# First\n# Notes\n# Second\n# Shop\n", "")


def test_a_pipe_carries_only_the_archive(world, notes):
    result = world.run("backup", "export", "-", "--json")
    data, said = result.out.encode(errors="surrogateescape"), json.loads(result.err)
    assert ([one["path"] for one in records_of(data)], said["size"]) == ([str(notes)], len(data))
    assert "tokens" in said["warning"]
    assert records_of(world.run("backup", "export", "-", "--no-home").out.encode()) == []
    failed = world.run("backup", "export", "-", "--json", "-C", "nowhere")
    assert (failed.status, failed.out, json.loads(failed.err)["error"]["code"]) == (3, "", "no_such_folder")


def test_a_terminal_is_no_pipe(world):
    status, shown = on_a_terminal(world, [], "backup", "export", "-")
    assert (status, "is a terminal" in shown) == (3, True)


def test_it_replaces_only_an_archive_of_the_same_history(world, notes, monkeypatch):
    own, planted, unrelated = world.base / "own.tar", world.base / "link", write(world.base / "thesis", "Mine.")
    planted.symlink_to(own)
    assert world.json("backup", "export", planted)["error"]["code"] == "exists"
    assert not own.exists()
    world.run("backup", "export", own)
    write(notes, "# More notes\n")
    assert world.json("backup", "export", own)["versions"] == 2
    before = content(own)
    change_machine(world, monkeypatch)
    for path in (own, planted, unrelated, world.project):
        assert world.json("backup", "export", path)["error"]["code"] == "exists"
    assert (content(own), content(unrelated)) == (before, b"Mine.")


def test_a_failed_export_leaves_the_earlier_archive_and_nothing_else(world, notes, monkeypatch):
    archive = world.project / "a.tar"
    world.run("backup", "export", archive)
    before = content(archive)
    monkeypatch.setattr("healthd.archive.records.MAX_CONTENTS_BYTES", 3)
    assert world.json("backup", "export", archive)["error"]["code"] == "limit"
    assert (os.listdir(world.project), content(archive)) == (["a.tar"], before)


def test_the_store_can_be_written_while_a_pipe_drains_and_the_archive_does_not_see_it(world, notes):
    world.run("diagnose")
    other = world.store()

    class Slow(io.BytesIO):
        def write(self, data):
            for version in other.versions.of(notes):
                other.versions.drop(version.id, version.sha)
            other.versions.add(HOME_KEY, notes, FileState(Kind.FILE, os.urandom(4)), None)
            return super().write(data)

    export(world.store(), pipe := Slow())
    assert [data for name, data in members_of(pipe.getvalue()) if "/" in name] == [b"# Notes\n"]


def test_memory_does_not_grow_with_the_history(world):
    store = world.store()
    with store.db.transaction():
        for number in range(100):
            store.versions.add(HOME_KEY, world.home / f"{number}", FileState(Kind.FILE, b"%d" % number * 50_000), None)
    with open(os.devnull, "wb") as nowhere:
        tracemalloc.start()
        size = export(store, nowhere).size
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < size / 10


def test_what_an_import_would_refuse_is_left_out_and_said(world, notes, monkeypatch):
    notes.chmod(0o2755)
    store, hook, rotten = world.store(), world.home / "dot/.git/hooks/x", world.home / "rotten"
    for path in (hook, rotten):
        store.versions.add(HOME_KEY, path, state := FileState(Kind.FILE, bytes(path)), None)
    store.db.write("UPDATE blobs SET data = x'00' WHERE sha = ?", state.sha)
    said = world.json("backup", "export", archive := world.base / "a.tar")
    assert [one["path"] for one in said["left_out"]] == [str(hook), str(rotten)]
    change_machine(world, monkeypatch)
    assert world.run("backup", "import", archive).status == 0
    assert held(world, world.home) == {".claude/CLAUDE.md": b"# Notes\n"}
    assert world.store().versions.last_good(world.home / ".claude/CLAUDE.md").mode == 0o755


def test_a_workspace_that_could_not_be_recorded_is_said(world):
    write(world.project / "healthd.toml", "[[files")
    assert "healthd.toml is not valid TOML" in world.run("backup", "export", world.base / "a.tar").out
