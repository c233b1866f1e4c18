"""Rule 7: unchecked is not broken. Rule 8: a clone is not trusted. Rule 9: secrets stay put. Rule 10: fail open."""

import os
import signal
import zlib

from healthd.model.file_state import MAX_FILE_BYTES
from tests.support.world import codes, content, freeze, snapshot, wait_for, write

TOKEN = "sk-ant-api03-" + "Zq7" * 12


def test_a_file_past_the_limit_is_unknown_named_and_left_alone(world, v3, guarded):
    guarded.start()
    os.truncate(v3.pm, MAX_FILE_BYTES + 1)
    guarded.catch_up()
    result = world.run("recover", "--yes")
    assert (result.status, v3.pm.stat().st_size) == (0, MAX_FILE_BYTES + 1)
    assert "Could not check: personas" in result.out


def test_no_path_or_link_in_a_workspace_makes_healthd_write_outside_it(world, v3, guarded):
    outside = world.base / "outside"
    linked, named = write(outside / "linked.md", "# Theirs\n"), write(outside / "named.json", "[1]")
    write(outside / "tasks/write-plan.md", "# Plan\n")
    v3.pm.unlink()
    v3.pm.symlink_to(linked)
    v3.task.parent.rename(v3.root / "old-tasks")
    v3.task.parent.symlink_to(outside / "tasks")
    v3.config.write_text(v3.config.read_text().replace("po.md", "../../../../outside/new.md"))
    with (v3.root / "healthd.toml").open("a") as settings:
        settings.write(f'[[files]]\npath = "{named}"\n[[files]]\npath = ".git/hooks/pre-commit.md"\nrole = "task"\n')
    world.git("init", "-q")
    guarded.start()
    for path in (linked, named, outside / "tasks/write-plan.md"):
        path.write_text("")
    before = snapshot(outside)
    guarded.catch_up()
    for command in (["recover", "--yes"], ["fallback"], ["restore", named, "--force"]):
        world.run(*command)
    assert snapshot(outside) == before
    assert not (v3.root / ".git/hooks/pre-commit.md").exists()


def test_a_link_cannot_pull_an_outside_file_into_the_workspace(world, v3):
    private = write(world.home / "diary.md", "Dear diary.\n")
    v3.pm.unlink()
    for name in ("pm.md.bak", "PM.md"):
        v3.pm.with_name(name).symlink_to(private)
    world.run("recover", "--yes")
    assert b"diary" not in content(v3.pm)


def test_a_workspaces_settings_never_widen_consent(world, v3):
    write(v3.root / "healthd.toml", '[remedies]\nrestore-wipe = "auto"\nrestore-last-good = "ask"\n')
    world.run("diagnose")
    v3.pm.write_text("# Wiped\n")
    v3.po.unlink()
    report = world.json("recover")
    assert [action["outcome"] for action in report["actions"]] == ["needs_consent"] * 2
    assert "settings.ignored" in codes(report, "info")


def test_credentials_are_checked_but_never_copied_or_restored(world):
    secret = write(world.project / "credentials.json", f'{{"key": "{TOKEN}"}}')
    secret.chmod(0o600)
    write(world.project / "healthd.toml", '[[files]]\npath = "credentials.json"\n')
    world.run("diagnose")
    blobs = [zlib.decompress(data) for (data,) in world.store().db.rows("SELECT data FROM blobs")]
    assert blobs == [content(world.project / "healthd.toml")]
    secret.write_text("")
    report = world.json("recover", "--yes")
    assert (codes(report), report["actions"], content(secret)) == (["config.empty"], [], b"")


def test_tokens_are_masked_everywhere_but_in_the_backup(world, guarded):
    guarded.app.write_text(f'{{\n  "env": {{"MY_API_KEY": "plain-secret-1"}},\n  "key": "{TOKEN}",\n  "port": 1\n}}\n')
    daemon = guarded.start()
    world.run("pause")
    guarded.app.write_bytes(content(guarded.app)[:-8])
    said = [world.run("recover", "--dry-run").out, world.run("recover", "--dry-run", "--json").out]
    assert "[masked]" in said[0]
    world.run("resume")
    daemon.wait_for_log("Done:")
    said += [daemon.log, world.run("history", "--json").out]
    assert not any(secret in text for text in said for secret in (TOKEN, "plain-secret-1"))
    assert TOKEN.encode() in content(guarded.repairs()[0]["backup"])


def test_a_hung_daemon_stops_neither_a_writer_nor_the_command_line(world, v3, guarded):
    daemon = guarded.start()
    whole = content(v3.pm)
    freeze(daemon.process.pid)
    v3.po.write_bytes(content(v3.po) + b"Still writable.\n")
    v3.pm.unlink()
    assert (world.spawn("recover").status, content(v3.pm)) == (0, whole)
    daemon.process.send_signal(signal.SIGCONT)
    guarded.catch_up()
    assert len(guarded.repairs()) == 1


def test_a_killed_daemon_leaves_nothing_in_the_workspace_and_can_start_again(world, v3, guarded):
    before = snapshot(v3.root)
    guarded.start().stop(signal.SIGKILL)
    assert (world.json("status")["running"], snapshot(v3.root)) == (False, before)
    v3.pm.unlink()
    guarded.start()
    wait_for(lambda: snapshot(v3.root) == before)
