"""Small real file systems, for a real ENOSPC and a real EROFS."""

import contextlib
import errno
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.needs import need


@contextlib.contextmanager
def tmpfs(folder, size="8m", inodes=2000):
    """Mount one on `folder`, with what was in it. Skips without root."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to mount")
    folder.mkdir(parents=True, exist_ok=True)
    cwd, status = os.getcwd(), folder.stat()
    options = f"size={size},nr_inodes={inodes},mode={status.st_mode & 0o777:o},uid={status.st_uid},gid={status.st_gid}"
    with tempfile.TemporaryDirectory() as aside:
        shutil.copytree(folder, aside, symlinks=True, dirs_exist_ok=True)
        done = subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], capture_output=True, text=True)
        need(done.returncode == 0, f"the right to mount: {done.stderr}")
        shutil.copytree(aside, folder, symlinks=True, dirs_exist_ok=True)
    try:
        # The old working directory may now lie under the mount.
        os.chdir(cwd)
        yield Disk(folder)
    finally:
        while os.path.ismount(folder):
            subprocess.run(["umount", "--lazy", folder], check=True)
        with contextlib.suppress(OSError):
            os.chdir(cwd)


class Disk:
    def __init__(self, folder):
        self.folder = folder
        self._fillers = []
        self._is_read_only = self._is_covered = False

    def fill(self, file=None, leave=0):
        """Append to `file` until `leave` bytes are free. Returns the file."""
        file = Path(file or self.folder / "filler.bin")
        file.parent.mkdir(parents=True, exist_ok=True)
        self._fillers.append(file)
        with open(file, "ab", buffering=0) as stream, _until_full():
            while (room := shutil.disk_usage(self.folder).free - leave) > 0 or not leave:
                stream.write(b"x" * max(1, min(room, 2**20)))
        return file

    def use_up_inodes(self):
        with _until_full():
            for number in itertools.count(len(self._fillers)):
                (self.folder / f"filler-{number}").touch()
                self._fillers.append(self.folder / f"filler-{number}")

    def make_read_only(self):
        """While a process has a file open for writing, the kernel refuses: a read-only mount then goes on top."""
        self._is_read_only = True
        if self._remount("ro", check=False).returncode != 0:
            subprocess.run(["mount", "--bind", "-o", "ro", self.folder, self.folder], check=True)
            self._is_covered = True

    def heal(self):
        """Writable again, and without what filled it."""
        if self._is_read_only:
            self._remount("bind,rw" if self._is_covered else "rw")
        while self._fillers:
            self._fillers.pop().unlink(missing_ok=True)

    def _remount(self, options, check=True):
        return subprocess.run(["mount", "-o", f"remount,{options}", self.folder], check=check, capture_output=True)


@contextlib.contextmanager
def _until_full():
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
