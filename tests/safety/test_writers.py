"""Rule 3: never race a writer. Rule 6: know when to stop."""

import fcntl
import os
import subprocess

import pytest

from healthd.recovery import apply
from tests.support.needs import need_program
from tests.support.world import codes, content, wait_for


def test_a_slow_writer_is_left_to_finish(world, guarded):
    daemon = guarded.start()
    whole = content(guarded.app)
    with guarded.app.open("wb", buffering=0) as writer:
        guarded.catch_up()
        writer.write(whole[:20])
        guarded.catch_up()
        writer.write(whole[20:].replace(b"8765", b"9000"))
    daemon.wait_for_copy(guarded.app)
    assert (content(guarded.app), guarded.repairs()) == (whole.replace(b"8765", b"9000"), [])


def test_a_writer_that_gives_up_is_cleaned_up_after(world, guarded):
    guarded.start()
    whole = content(guarded.app)
    with guarded.app.open("wb"):
        assert world.json("recover")["actions"][0]["outcome"] == "failed"
    wait_for(lambda: content(guarded.app) == whole)


def test_a_locked_file_is_left_until_the_lock_goes(world, guarded):
    guarded.start()
    whole = content(guarded.app)
    with guarded.app.open("rb") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        os.truncate(guarded.app, 0)
        guarded.catch_up()
        assert content(guarded.app) == b""
    guarded.catch_up()
    wait_for(lambda: content(guarded.app) == whole)


def test_vims_rename_and_write_save_is_an_edit(world, v3, guarded):
    vim = need_program("vim")
    daemon = guarded.start()
    for number in range(3):
        commands = ["-c", "set backupcopy=no writebackup backupskip=", "-c", f"normal GoLine {number}", "-c", "wq"]
        subprocess.run([vim, "-u", "NONE", "-N", "-es", *commands, v3.pm], check=True)
    daemon.wait_for_copy(v3.pm)
    guarded.catch_up()
    assert (v3.pm.read_text().endswith("Line 0\nLine 1\nLine 2\n"), guarded.repairs()) == (True, [])


def test_an_editor_that_is_slow_between_its_rename_and_its_write_is_waited_for(v3, guarded):
    guarded.start()
    v3.pm.rename(f"{v3.pm}~")
    guarded.catch_up()
    assert not v3.pm.exists()


def is_repaired_after(guarded, seconds):
    """And not a hundredth of a second sooner. The clock is stopped."""
    guarded.daemon.clock.let_pass(seconds - 0.01)
    was_early = bool(guarded.repairs())
    guarded.daemon.clock.let_pass(0.02)
    return not was_early and bool(guarded.repairs())


def test_in_a_burst_the_daemon_waits_for_two_quiet_seconds(v3, guarded):
    with guarded.start().clock.stopped():
        for path in (v3.po, v3.task, v3.unused):
            path.write_bytes(content(path) + b"More.\n")
        v3.pm.unlink()
        assert is_repaired_after(guarded, 2)


def test_other_damage_waits_thirty_quiet_seconds_and_is_then_mended(guarded):
    edited = content(guarded.app).replace(b"8765", b"9000")
    with guarded.start().clock.stopped():
        guarded.app.write_bytes(edited + b"\0\0\0\0")
        assert is_repaired_after(guarded, 30)
    [repair] = guarded.repairs()
    assert (repair["remedy"], content(guarded.app)) == ("mend", edited)


@pytest.mark.parametrize("damage", ["deleted", "emptied"])
def test_a_write_at_the_last_instant_wins(world, v3, monkeypatch, damage):
    world.run("diagnose")
    theirs = content(v3.pm) + b"Theirs.\n"
    v3.pm.unlink() if damage == "deleted" else v3.pm.write_text("")
    perform = apply.perform

    def overtaken(*arguments):
        v3.pm.write_bytes(theirs)
        perform(*arguments)

    monkeypatch.setattr(apply, "perform", overtaken)
    report = world.json("recover")
    assert (content(v3.pm), report["status"], report["actions"]) == (theirs, "healthy", [])
    assert (world.json("history")["repairs"], list(v3.pm.parent.glob(".healthd*"))) == ([], [])


@pytest.mark.parametrize("closer", ["edit", "recover", "accept"])
def test_a_third_repair_in_ten_minutes_opens_the_breaker(world, v3, guarded, closer):
    daemon = guarded.start()
    whole = content(v3.pm)
    for number in (1, 2):
        v3.pm.write_text("")
        daemon.wait_for_log("Done:", number)
    v3.pm.write_text("")
    daemon.wait_for_log("repair.breaker_open")
    daemon.stop()
    daemon = guarded.start()
    guarded.catch_up()
    assert (content(v3.pm), codes(world.json("diagnose"))) == (b"", ["persona.empty", "repair.breaker_open"])

    if closer == "accept":
        world.run("accept", v3.pm)
        assert codes(world.json("diagnose")) == []
    if closer == "recover":
        world.run("recover")
    else:
        whole += b"Edited.\n"
        v3.pm.write_bytes(whole)
        daemon.wait_for_copy(v3.pm)
    v3.pm.write_text("")
    wait_for(lambda: content(v3.pm) == whole)
