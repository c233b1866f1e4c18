"""A real systemd, with a user manager, in namespaces of its own.

It has only loopback, a read-only root, its own /tmp and /run, and none of this machine's units. Only the world's
folder can be written. Its processes are in a new control group, which is removed afterwards.
"""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support import needs
from tests.support.world import wait_for, write

_SYSTEMD = "/lib/systemd/systemd"
_NAMESPACES = ["--net", "--mount", "--cgroup", "--pid", "--uts", "--ipc"]
_BOOT = f"""
mount -t tmpfs none /run
mkdir -p /run/world /run/dev /run/none /run/systemd/system /run/user/0
chmod 700 /run/user/0
mount --bind "$BASE" /run/world
mount -t tmpfs none /tmp
mkdir -p "$BASE"
mount --bind /run/world "$BASE"
mount --bind "$BASE/passwd" /etc/passwd
mount -t cgroup2 none /sys/fs/cgroup
mount -t tmpfs none /run/dev
for name in null zero full random urandom tty; do touch /run/dev/$name; mount --bind /dev/$name /run/dev/$name; done
mkdir /run/dev/shm /run/dev/pts
ln -s /proc/self/fd /run/dev/fd
mount --rbind /run/dev /dev
mount --bind /proc/sys /proc/sys
for point in /proc/sys /sys /; do mount -o remount,bind,ro $point; done
"$PYTHON" -I -c 'import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))'
exec env -i container=test SYSTEMD_UNIT_PATH="$BASE/units" SYSTEMD_GENERATOR_PATH=/run/none \\
    SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/run/none {_SYSTEMD} --system --log-target=null
"""


class Machine:
    def __init__(self, world, init, environment):
        self._world, self._init, self._environment = world, init, environment

    def command(self, *words):
        enter = ["nsenter", f"--target={self._init}", "--user", "--preserve-credentials", *_NAMESPACES]
        variables = [f"{name}={value}" for name, value in self._environment.items()]
        return [*enter, "env", "-i", f"--chdir={self._world.project}", *variables, *map(str, words)]

    def run(self, *words, check=True):
        done = subprocess.run(self.command(*words), stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert not (check and done.returncode), f"{words}: {done.stdout}{done.stderr}"
        return done.stdout.strip()


@contextlib.contextmanager
def booted(world, programs):
    """`programs` is the only folder on the PATH."""
    needs.need(os.path.exists(_SYSTEMD), "systemd")
    needs.need_root()
    environment = {"HOME": world.home, "PATH": programs, "XDG_RUNTIME_DIR": "/run/user/0"}
    write(world.base / "passwd", f"root:x:0:0::{world.home}:/bin/sh\n")
    write(world.base / "units/default.target", "[Unit]\nWants=user.service\n")
    variables = " ".join(f"{name}={value}" for name, value in environment.items())
    user = f"[Unit]\nDefaultDependencies=no\n[Service]\nDelegate=yes\nEnvironment={variables}\n"
    write(world.base / "units/user.service", f"{user}ExecStart={_SYSTEMD} --user --log-target=null\n")
    with _control_group(world.base.name) as group:
        unshare = ["unshare", "--map-root-user", *_NAMESPACES, "--fork", "--kill-child", "--mount-proc"]
        process = world.start(
            ["sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs", *unshare, "sh", "-ec", _BOOT],
            env={"PATH": os.defpath, "BASE": str(world.base), "PYTHON": sys.executable},
        )
        try:
            [init] = wait_for(psutil.Process(process.pid).children, "the namespaces")
            wait_for(lambda: init.name() == "systemd", "systemd")
            machine = Machine(world, init.pid, environment)
            state = ["systemctl", "--user", "is-system-running"]
            wait_for(lambda: machine.run(*state, check=False) == "running", "the user manager", every=0.1)
            yield machine
        finally:
            process.kill()
            process.wait()


@contextlib.contextmanager
def _control_group(name):
    mounts = [one.mountpoint for one in psutil.disk_partitions(all=True) if one.fstype == "cgroup2"]
    needs.need(mounts, "cgroup v2")
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    group = Path(mounts[0], own, name)
    group.mkdir()
    try:
        yield group
    finally:
        wait_for(lambda: "populated 0" in (group / "cgroup.events").read_text(), "its processes to end")
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)
