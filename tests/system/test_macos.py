"""macOS, against stubs: of the C module under watchdog's own FSEvents observer, and of fcntl and libSystem."""

import ctypes
import errno
import fcntl
import importlib
import os
import stat
import sys
import threading
from types import SimpleNamespace

import pytest
import watchdog.observers

from fallbacks import durable
from healthd.system.events.observer import ObserverSource
from healthd.system.events.watches import Watches
from tests.support.world import content, wait_for, write

F_FULLFSYNC, COPYFILE_XATTR = 51, 1 << 2


class NativeEvent(SimpleNamespace):
    def __init__(self, path, inode, flags, _number):
        super().__init__(path=path, inode=inode, **{f"is_{flag}": True for flag in flags})

    def __getattr__(self, _flag):
        return False


@pytest.fixture
def fsevents(monkeypatch):
    streams = []

    class Stream:
        def __init__(self, paths, latency):
            self.folder, self._stopped = os.path.realpath(paths[0]), threading.Event()
            self.stop = self._stopped.set

        def run(self, callback, on_started):
            self.callback = callback
            streams.append(self)
            on_started()
            self._stopped.wait()
            streams.remove(self)

    def tell(path, *flags):
        """FSEvents tells every stream above a path, and by its real name."""
        inode = path.stat().st_ino if path.exists() else 1
        for stream in [one for one in streams if path.is_relative_to(one.folder)]:
            stream.callback([str(path)], [inode], [flags], [0])

    monkeypatch.setitem(sys.modules, "_watchdog_fsevents", SimpleNamespace(Stream=Stream, NativeEvent=NativeEvent))
    monkeypatch.setattr(
        watchdog.observers, "Observer", importlib.import_module("watchdog.observers.fsevents").FSEventsObserver
    )
    source, seen = ObserverSource(), []
    watches = Watches(source, lambda *event: seen.append(event))
    yield SimpleNamespace(
        tell=tell,
        streams=streams,
        watches=watches,
        source=source,
        hears=lambda path, is_folder: wait_for(lambda: (str(path), is_folder) in seen, f"news of {path}", 5),
    )
    source.stop()
    del sys.modules["watchdog.observers.fsevents"]


def test_a_subfolder_that_is_made_moved_in_or_removed_is_told(world, fsevents):
    made, moved, old = (world.project / name for name in ("made", "moved", "old"))
    old.mkdir()
    fsevents.watches.cover([str(world.project)])
    made.mkdir()
    fsevents.tell(made, "directory", "created")
    assert fsevents.hears(made, True)
    write(world.base / "outside/file", "").parent.rename(moved)
    fsevents.tell(moved, "directory", "renamed")
    assert fsevents.hears(moved, True)
    old.rmdir()
    fsevents.tell(old, "directory", "removed")
    assert fsevents.hears(old, True)


def test_a_linked_folder_is_told_of_by_the_name_that_is_watched(world, fsevents):
    real, link = write(world.base / "dotfiles/settings.json", "{}"), world.home / ".claude"
    link.symlink_to(real.parent)
    fsevents.watches.cover([str(link)])
    fsevents.tell(real, "modified")
    assert fsevents.hears(link / "settings.json", False)


def test_a_folder_that_is_replaced_gets_a_new_stream_and_the_last_watch_ends_it(world, fsevents):
    folder, other = world.base / "folder", Watches(fsevents.source, lambda *_: None)
    folder.mkdir()
    for party in (fsevents.watches, other):
        party.cover([str(folder)])
    folder.rename(world.base / "old")
    fsevents.tell(folder, "root_changed")
    assert fsevents.hears(folder, True)
    file = write(folder / "new.json", "{}")
    fsevents.watches.cover([str(folder)])
    fsevents.tell(file, "created")
    assert fsevents.hears(file, False)
    fsevents.watches.cover(())
    assert not fsevents.streams


@pytest.mark.parametrize("answer", [None, errno.ENOTSUP, errno.EIO])
def test_a_write_is_flushed_through_the_drives_cache(world, monkeypatch, answer):
    full, plain = [], []

    def control(descriptor, command):
        assert command == F_FULLFSYNC
        if answer:
            raise OSError(answer, os.strerror(answer))
        full.append(stat.S_ISDIR(os.fstat(descriptor).st_mode))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", plain.append)
    file = write(world.project / "file", "old")
    if answer == errno.EIO:
        with pytest.raises(OSError, match="Input/output error"):
            durable.write_atomic(file, b"new")
        assert content(file) == b"old"
    else:
        durable.write_atomic(file, b"new")
        assert (full, len(plain)) == (([], 2) if answer else ([False, True], 0))


def test_a_repair_keeps_extended_attributes_where_python_has_no_calls_for_them(world, v3, monkeypatch):
    names, get, put, library = os.listxattr, os.getxattr, os.setxattr, ctypes.CDLL

    class LibSystem(library):
        @staticmethod
        def fcopyfile(source, target, state, flags):
            assert (state, flags) == (None, COPYFILE_XATTR)
            for name in names(source):
                put(target, name, get(source, name))
            return 0

    world.run("diagnose")
    whole = content(v3.pm)
    v3.pm.write_text("")
    try:
        put(v3.pm, "user.com.apple.metadata:_kMDItemUserTags", b"Red")
    except OSError:
        pytest.skip("needs a file system with extended attributes")
    for name in ("listxattr", "getxattr", "setxattr"):
        monkeypatch.delattr(os, name)
    monkeypatch.setattr(ctypes, "CDLL", LibSystem)
    monkeypatch.setattr(durable, "_system_function", lambda name: getattr(LibSystem(None), name), raising=False)
    world.run("recover")
    assert (content(v3.pm), get(v3.pm, "user.com.apple.metadata:_kMDItemUserTags")) == (whole, b"Red")
