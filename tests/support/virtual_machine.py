"""An emulated Debian 12 with systemd and no network. It needs root, debootstrap, qemu-system-x86 and e2fsprogs."""

import base64
import contextlib
import re
import secrets
import socket
import subprocess

from tests.support import needs
from tests.support.world import ORIGINAL_ENVIRONMENT, wait_for, write

USER = "user"
_PACKAGES = (
    "systemd,systemd-sysv,udev,dbus,dbus-user-session,libpam-systemd,polkitd,login,sudo,procps,kmod,python3,python3-venv,"
    "git,linux-image-cloud-amd64,initramfs-tools"
)
_PORTS = {"root": 1, USER: 2}
_SECONDS = 600


def new_tree(world):
    """A root file system with a user whose home has the world's path."""
    needs.need_root()

    def bootstrap(folder):
        # Its mounts end with the namespace.
        command = [
            "unshare",
            "--mount",
            needs.need_program("debootstrap"),
            "--variant=minbase",
            f"--include={_PACKAGES}",
        ]
        subprocess.run([*command, "bookworm", folder], env=ORIGINAL_ENVIRONMENT, check=True, capture_output=True)

    tree = world.base / "tree"
    subprocess.run(["cp", "-a", needs.cached("debian-12", bootstrap), tree], check=True)
    write(tree / "etc/fstab", "/dev/vda / ext4 defaults 0 1\n")
    write(tree / "etc/profile.d/console.sh", "stty -echo; PS1=; export SYSTEMD_PAGER=cat TERM=dumb LANG=C.UTF-8\n")
    # The world may lie in /tmp, which a boot would empty.
    (tree / "etc/tmpfiles.d/tmp.conf").symlink_to("/dev/null")
    gettys = " ".join(f"serial-getty@ttyS{port}" for port in _PORTS.values())
    inside(
        tree, f"useradd -s /bin/sh -d {world.home} {USER}; passwd -d {USER}; passwd -d root; systemctl enable {gettys}"
    )
    return tree


def inside(tree, script):
    subprocess.run(["chroot", tree, "env", "-i", "PATH=/usr/sbin:/usr/bin", "sh", "-ec", script], check=True)


@contextlib.contextmanager
def running(world, tree):
    """Gives a `Console` for root and one for the user. Neither has logged in."""
    disk = world.base / "disk.img"
    subprocess.run([needs.need_program("mke2fs"), "-q", "-t", "ext4", "-d", tree, disk, "6G"], check=True)
    command = [needs.need_program("qemu-system-x86_64"), "-accel", "tcg,thread=multi", "-smp", 2, "-m", 2048]
    command += ["-nodefaults", "-nic", "none", "-display", "none", "-device", "virtio-rng-pci"]
    command += ["-drive", f"file={disk},format=raw,if=virtio,cache=unsafe", "-serial", f"file:{world.base}/boot.log"]
    command += ["-kernel", next(tree.glob("boot/vmlinuz-*")), "-initrd", next(tree.glob("boot/initrd.img-*"))]
    command += ["-append", "root=/dev/vda rw console=ttyS0 mitigations=off"]
    for name in _PORTS:
        command += ["-serial", f"unix:{world.base}/{name}.tty,server=on,wait=off"]
    world.start(command, stdin=subprocess.DEVNULL)
    with contextlib.ExitStack() as stack:
        yield [Console(stack.enter_context(socket.socket(socket.AF_UNIX)), world.base, name) for name in _PORTS]


class Console:
    """A serial line with a real login, so that the user's systemd starts as it does for a person."""

    def __init__(self, line, folder, name):
        wait_for(lambda: line.connect_ex(f"{folder}/{name}.tty") == 0, "the serial port")
        line.settimeout(_SECONDS)
        self._line, self._name, self._heard = line, name, b""

    def log_in(self):
        self._until(rb"login: $")
        self._line.sendall(f"{self._name}\n".encode())
        self._until(rb"permitted by applicable law")
        self.run("true")

    def run(self, script):
        """What it prints. It must succeed."""
        mark, encoded = secrets.token_hex(8), base64.b64encode(script.encode()).decode()
        self._line.sendall(f"echo {mark}-in; echo {encoded} | base64 -d | sh -e 2>&1; echo {mark}-$?\n".encode())
        found = self._until(rf"{mark}-in\r\n(.*){mark}-(\d+)\r\n".encode())
        output = found[1].decode().replace("\r\n", "\n")
        assert found[2] == b"0", f"{script}\n{output}"
        return output.strip()

    def reboot(self):
        self._line.sendall(b"systemctl reboot\n")

    def _until(self, pattern):
        while not (found := re.search(pattern, self._heard, re.DOTALL)):
            data = self._line.recv(65536)
            assert data, "The machine has stopped."
            self._heard += data
        self._heard = self._heard[found.end() :]
        return found
