"""What can happen to a file. Each fault returns what must then be there, and how many changes healthd may make.

The sleeps here place a blow at a random moment of healthd's work; no outcome depends on their length.
"""

import os
import signal
import time

from healthd.daemon.repairer import SETTLE_SECONDS
from healthd.model.file_state import MAX_FILE_BYTES
from tests.support.world import freeze


def is_required(path):
    return path.name.startswith("file")


def _around_the_repair(victim):
    time.sleep(SETTLE_SECONDS + victim.chance.uniform(-0.005, 0.03))


def _repaired(victim):
    victim.wait_until_whole()
    return victim.whole, 1


def _kept(victim, most_changes=0):
    victim.wait_until_copied()
    return victim.whole, most_changes


def cut(victim):
    victim.cut()
    return _repaired(victim)


def emptied(victim):
    victim.write(b"")
    return _repaired(victim)


def zero_filled(victim):
    keep = victim.chance.randrange(len(victim.whole))
    victim.write(victim.whole[:keep].ljust(len(victim.whole), b"\0"))
    return _repaired(victim)


def deleted(victim):
    victim.path.unlink()
    victim.written = None
    return _repaired(victim) if is_required(victim.path) else (None, 0)


def edited_then_cut(victim):
    victim.write(victim.new_version())
    victim.wait_until_copied()
    return cut(victim)


def saved_by_an_editor(victim):
    backup = victim.path.rename(f"{victim.path}~")
    victim.write(victim.new_version())
    backup.unlink()
    return _kept(victim)


def written_slowly(victim):
    data = victim.written = victim.new_version()
    with victim.path.open("wb", buffering=0) as file:
        for part in (data[:1], data[1:99], data[99:]):
            time.sleep(victim.chance.uniform(0, 2 * SETTLE_SECONDS))
            file.write(part)
    return _kept(victim)


def rewritten_during_the_repair(victim):
    victim.cut()
    _around_the_repair(victim)
    victim.write(victim.new_version())
    return _kept(victim, 1)


def replaced_during_the_repair(victim):
    victim.path.unlink() if victim.chance.random() < 0.5 else victim.cut()
    new = victim.path.with_suffix(".new")
    new.write_bytes(victim.new_version())
    _around_the_repair(victim)
    new.replace(victim.path)
    victim.written = victim.whole
    return _kept(victim, 1)


def checked_out_during_the_repair(victim):
    victim.cut()
    _around_the_repair(victim)
    victim.storm.world.git("--literal-pathspecs", "checkout", "HEAD", "--", victim.path, cwd=victim.root, check=False)
    victim.wait_until_whole()
    victim.written = victim.whole
    return victim.whole, 1


def removed_by_git(victim):
    victim.storm.world.git("--literal-pathspecs", "rm", "-qf", "--", victim.path, cwd=victim.root)
    victim.written = None
    return None, 0


def recovered_by_command_too(victim):
    with victim.path.open("wb"):
        victim.written = b""
        command = victim.storm.world.start_command("recover", victim.root, "--only", victim.path)
        time.sleep(victim.chance.uniform(0.1, 0.6))
    assert command.wait(120) != 3
    return _repaired(victim)


def repaired_then_undone(victim):
    victim.cut()
    victim.wait_until(lambda: [one for one in victim.entries() if one.state == "applied"], "the repair")
    assert victim.storm.world.start_command("undo", victim.entries()[0].id, "-C", victim.root).wait(120) == 0
    return victim.written, 2


def _for_a_while(make):
    """Something that is no file at all takes the name, and then a person puts a new version there."""

    def fault(victim):
        other = victim.path.with_suffix(".other")
        make(victim, other)
        other.replace(victim.path)
        identity = os.lstat(victim.path).st_ino
        time.sleep(3 * SETTLE_SECONDS)
        assert os.lstat(victim.path).st_ino == identity
        other.write_bytes(victim.new_version())
        other.replace(victim.path)
        victim.written = victim.whole
        return _kept(victim)

    fault.__name__ = make.__name__
    return fault


@_for_a_while
def fifo(victim, path):
    os.mkfifo(path)


@_for_a_while
def looping_link(victim, path):
    path.symlink_to(victim.path.name)


@_for_a_while
def link_to_an_empty_file_outside(victim, path):
    path.symlink_to(victim.storm.outside)


@_for_a_while
def huge(victim, path):
    path.touch()
    os.truncate(path, 200 * MAX_FILE_BYTES)


@_for_a_while
def deeply_nested(victim, path):
    path.write_bytes(b"[" * 200_000 + b"]" * 200_000)


def daemon_killed_during_the_repair(victim):
    with victim.storm.daemon_lock:
        victim.cut()
        _around_the_repair(victim)
        victim.storm.restart_daemon()
    return _repaired(victim)


def daemon_stopped_during_the_repair(victim):
    with victim.storm.daemon_lock:
        victim.cut()
        _around_the_repair(victim)
        freeze(victim.storm.daemon.process.pid)
        # A lease that the daemon holds at this instant would keep an open for writing waiting, so rename.
        victim.path.with_suffix(".new").write_bytes(victim.new_version())
        victim.path.with_suffix(".new").replace(victim.path)
        victim.written = victim.whole
        victim.storm.daemon.process.send_signal(signal.SIGCONT)
    return _kept(victim, 1)


WEIGHTS = {
    **dict.fromkeys((cut, emptied, zero_filled, deleted, edited_then_cut), 100),
    **dict.fromkeys((rewritten_during_the_repair, replaced_during_the_repair), 60),
    **dict.fromkeys((saved_by_an_editor, written_slowly, checked_out_during_the_repair), 25),
    **dict.fromkeys((fifo, looping_link, link_to_an_empty_file_outside, huge, deeply_nested), 6),
    **dict.fromkeys((recovered_by_command_too, repaired_then_undone, daemon_stopped_during_the_repair), 5),
    removed_by_git: 2,
    daemon_killed_during_the_repair: 2,
}
