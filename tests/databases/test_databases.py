"""Databases as a user meets them: in `diagnose`, `recover` and `undo`."""

import json
import os
import shutil
import sqlite3
import subprocess
import zlib
from pathlib import Path

import pytest

from healthd.app.guard import Guard
from healthd.databases import restoring, snapshots
from healthd.databases.accepting import accept
from healthd.errors import HealthdError
from healthd.recovery import writing
from healthd.store import Version
from healthd.system import clock
from tests.support.databases import adding, ask, bytes_of, crash, files_of, make, overwrite, owner, run
from tests.support.world import codes, content, wait_for, write

SECRET = "sk-only-in-the-database"


def home_scope(world):
    return Guard(world.store(), None).scope


def stored(world):
    return b"".join(zlib.decompress(data) for (data,) in world.store().db.rows("SELECT data FROM blobs"))


def test_a_damaged_one_is_restored_on_consent_but_not_under_its_owner_and_can_be_undone(world, state):
    crash(owner(world, state, adding(50)))
    assert "databases" in world.json("diagnose")["capabilities"]["working"]
    process = owner(world, state, "INSERT INTO threads (title) VALUES ('later')")
    overwrite(state, 3 * 4096, bytes(4096))
    damaged = bytes_of(state)
    assert [one["outcome"] for one in world.json("recover")["actions"]] == ["needs_consent"]
    assert f"process {process.pid}" in world.json("recover", "--yes")["actions"][0]["reason"]
    crash(process)
    assert bytes_of(state) == damaged
    report = world.json("recover", "--yes")
    assert (codes(report), ask(state), list(files_of(state))) == ([], 250, [state.name])
    assert ask(state, "PRAGMA journal_mode") == "wal"
    assert {Path(one["path"]).name: content(one["backup"]) for one in report["actions"]} == damaged
    assert (world.run("undo").status, bytes_of(state)) == (0, damaged)
    assert (codes(world.json("recover", "--yes")), bytes_of(state)) == (["database.corrupt"], damaged)


def test_the_check_takes_no_lock_from_a_program_that_calls_it(world, state):
    database = sqlite3.connect(state)
    database.execute("SELECT * FROM threads").fetchall()
    world.run("diagnose")
    # Only the last connection to close removes the log.
    owner(world, state).communicate()
    assert os.path.exists(f"{state}-wal")
    database.close()


def test_those_that_get_snapshots_are_among_the_guarded_files(world, state):
    make(world.home / ".codex/logs_2.sqlite", text="logged")
    files = world.json("status", "--files")["files"]
    assert [(one["path"], one["role"]) for one in files] == [(str(state), "database")]


def test_snapshots_are_taken_when_changed_and_due(world, state, looks, monkeypatch):
    make(world.home / ".codex/logs_2.sqlite", text="logged")
    world.run("diagnose")
    world.run("diagnose")
    assert len(looks) == 1
    run(state, adding(5))
    world.run("diagnose")
    assert len(world.store().versions.of(state)) == 1
    monkeypatch.setattr(clock, "_ahead", clock._ahead + 3601)
    world.run("diagnose")
    monkeypatch.setattr(clock, "_ahead", clock._ahead + 3601)
    world.run("diagnose")
    assert (len(looks), len(world.store().versions.of(state)), b"logged" in stored(world)) == (3, 2, False)


def test_old_snapshots_are_thinned_to_one_a_day():
    hours = range(24 * 10, 0, -1)
    versions = [Version(n, "", True, "", 9 if n > 99 else 99, n * 3600, *[None] * 7) for n in hours]
    kept = {one.id for one in versions} - {one.id for one in snapshots._thinned(versions)}
    assert kept >= {240, 239, 238, 99}
    assert 12 <= len(kept) <= 14


@pytest.mark.parametrize("settings", ["[databases]\nmax_mib = 0.01", "[history]\nmax_mib = 0.001"])
def test_one_that_is_left_out_for_its_size_is_said_and_still_checked(world, state, looks, settings):
    world.settings(settings)
    assert ("database.not_copied" in codes(world.json("diagnose"), "info"), stored(world)) == (True, b"")
    os.truncate(state, 0)
    finding = world.json("diagnose")["findings"][0]
    assert (finding["code"], finding["remedies"]) == ("database.corrupt", [])


@pytest.mark.parametrize("decision", ["recover", "accept"])
def test_a_replaced_one_stays_a_warning_and_keeps_its_full_snapshot(world, state, looks, decision):
    world.settings("[databases]\nsnapshot_minutes = 0")
    world.run("diagnose")
    state.rename(state.with_suffix(".bad"))
    make(state, 0)
    for _ in range(4):
        assert codes(world.json("diagnose")) == ["database.emptied"]
        run(state, adding(100, "new"))
    if decision == "accept":
        assert accept(home_scope(world), world.home / ".codex") == [state]
        os.truncate(state, 5000)
    assert (codes(world.json("recover", "--yes")), ask(state)) == ([], 200 if decision == "recover" else 400)


def test_a_deleted_folder_comes_back_without_what_was_superseded_or_accepted(world, state, looks):
    old, goals = (make(state.with_name(name), 7) for name in ("state_4.sqlite", "goals_1.sqlite"))
    queue = make(state.with_name("queue_1.sqlite"))
    goals.chmod(0o600)
    world.run("diagnose")
    old.unlink()
    assert codes(world.json("diagnose")) == []
    shutil.rmtree(state.parent)
    assert codes(world.json("diagnose")) == ["database.missing"] * 3
    assert accept(home_scope(world), queue) == [queue]
    assert codes(world.json("recover", "--yes")) == []
    assert (sorted(files_of(state)), ask(state), ask(goals)) == ([goals.name, state.name], 200, 7)
    assert goals.stat().st_mode & 0o777 == 0o600
    world.run("undo")
    assert not state.parent.exists()


def test_an_agent_that_runs_on_this_home_is_an_owner_with_no_file_open(world, state, looks):
    world.run("diagnose")
    state.unlink()
    scope, version = home_scope(world), world.store().versions.last_good(state)

    def start(**variables):
        command = ["codex", "-c", "echo; read line"]
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        process = world.start(command, executable="/bin/sh", env={"HOME": str(world.home), **variables}, **pipes)
        process.stdout.readline()

    start(CODEX_HOME=str(world.base / "other"))
    start(HOME=str(world.base))
    assert [one.path for one in restoring.changes_for(scope, state, version)] == [state]
    start()
    with pytest.raises(HealthdError, match="Codex is running"):
        restoring.changes_for(scope, state, version)


@pytest.mark.parametrize("steps", [1, 2])
def test_a_restore_that_is_cut_off_between_its_steps_is_finished_later(world, state, looks, monkeypatch, steps):
    world.run("diagnose")
    state.unlink()
    crash(owner(world, make(state, 0), adding(3, "new")))
    apply, made = writing.apply, []

    def cut_off(*arguments):
        if len(made) == steps:
            raise HealthdError("write_failed", "Stopped.")
        made.append(apply(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(writing, "apply", cut_off)
        assert codes(world.json("recover", "--yes")) == ["database.emptied" if steps == 1 else "database.corrupt"]
    assert (codes(world.json("recover", "--yes")), ask(state), list(files_of(state))) == ([], 200, [state.name])


def test_a_damaged_file_over_the_limit_for_files_is_kept(world, state, looks):
    world.run("diagnose")
    os.truncate(state, 0)
    os.truncate(state, 33 * 2**20)
    [action] = world.json("recover", "--yes")["actions"]
    assert (ask(state), os.path.getsize(action["backup"])) == (200, 33 * 2**20)
    assert restoring.changes_for(home_scope(world), state, world.store().versions.last_good(state)) == []


def test_credentials_are_copied_only_if_the_users_own_settings_say_so(world, looks):
    shared = make(world.home / ".openclaw-work/state/openclaw.sqlite")
    agents = make(world.home / ".openclaw/agents/main/agent/openclaw-agent.sqlite", text=SECRET)
    run(
        shared,
        f"""PRAGMA secure_delete = OFF; CREATE TABLE device_auth_tokens AS SELECT '{SECRET}' AS token;
        CREATE TABLE config_machine_state (state_key, value_json);
        INSERT INTO config_machine_state VALUES ('authProfiles.store', '{SECRET}'), ('theme', 'dark');
        CREATE TABLE exec_approvals_config (raw_json, has_socket_token);
        INSERT INTO exec_approvals_config VALUES ('{{"socket": {{"token": "{SECRET}"}}, "ask": "always"}}', 1);
        CREATE TABLE earlier AS SELECT '{SECRET}'; DROP TABLE earlier""",
    )
    write(world.project / "healthd.toml", "[databases]\ncopy_credentials = true")
    assert [one["path"] for one in world.json("diagnose")["findings"] if "database" in one["code"]] == [str(agents)]
    assert [text in stored(world) for text in (SECRET.encode(), b"dark", b"always")] == [False, True, True]
    os.truncate(shared, 100)
    [action] = world.json("recover", "--yes")["actions"]
    assert (ask(shared), "sign-ins" in action["lost"][-1]) == (200, True)
    world.settings("[databases]\ncopy_credentials = true")
    world.run("diagnose")
    assert SECRET.encode() in world.store().versions.last_good_bytes(agents)


@pytest.mark.parametrize("how", ["variable", "setting"])
def test_codexs_databases_are_found_where_they_were_moved(world, looks, monkeypatch, how):
    path = make(world.home / "d\u00e9p\u00f4t [1]/state_12.sqlite")
    if how == "variable":
        monkeypatch.setenv("CODEX_SQLITE_HOME", str(path.parent))
    else:
        write(world.home / ".codex/config.toml", f'\ufeffsqlite_home = "~/{path.parent.name}"\r\n')
    world.run("diagnose")
    assert world.store().versions.last_good(path)


def test_a_project_has_its_own_databases_guarded_and_none_from_outside(world, looks):
    private = make(world.home / "private.db", text=SECRET)
    listed, memory = (make(world.project / name, mode="delete") for name in ("data/agent [1].db", "m.sqlite"))
    (world.project / "data/link.db").symlink_to(private)
    write(world.project / "data/Thumbs.db", "not SQLite " * 20)
    write(world.project / "healthd.toml", '[[files]]\npath = "data/"\n')
    servers = {
        "memory": {"command": "sh", "args": ["--db=m.sqlite"]},
        "memory-2": {"command": "sh", "env": {"STORE": f"sqlite:///{private}"}},
        "charts": {"command": "sh", "args": [str(make(world.project / "other.db"))]},
    }
    write(world.project / ".mcp.json", json.dumps({"mcpServers": servers}))
    left_out = [one["path"] for one in world.json("diagnose")["findings"] if one["code"] == "database.not_copied"]
    assert sorted(Path(one).name for one in left_out) == ["Thumbs.db", "link.db", "private.db"]
    assert SECRET.encode() not in stored(world)
    assert not world.store().versions.of(world.project / "other.db")
    listed.unlink()
    os.truncate(memory, 0)
    assert (codes(world.json("recover", "--yes")), ask(listed), ask(memory)) == ([], 200, 200)


def test_one_that_git_removed_is_left(world, looks):
    write(world.project / "healthd.toml", '[[files]]\npath = "seed.db"\n')
    make(world.project / "seed.db")
    world.commit()
    world.run("diagnose")
    world.git("rm", "seed.db")
    assert codes(world.json("diagnose")) == []


def test_the_daemon_takes_snapshots_and_can_be_set_to_restore(world, state):
    world.settings('[checks.databases]\ninterval = 0.1\n[remedies]\nrestore-database = "auto"')
    daemon = world.daemon()
    wait_for(lambda: world.store().versions.last_good(state), "a snapshot")
    overwrite(state, 0, bytes(4096))
    daemon.wait_for_log("Done: Restored the database")
    assert ask(state) == 200
