"""What keeps a user from reading or writing a path, and the command that would end it."""

import grp
import os
import pwd
import shlex
import stat
from pathlib import Path
from typing import NamedTuple

from healthd.probes.files import is_within, nearest_folder
from healthd.system import places
from healthd.system.platform import PLATFORM


class WantedMode(NamedTuple):
    """A mode or owner that would end a finding, and that this process may set."""

    path: Path
    status: os.stat_result
    mode: int
    owner: tuple[int, int] | None = None


class Obstacle(NamedTuple):
    reason: str
    """Continues the sentence "The file or folder ..."."""
    command: str
    wanted: WantedMode | None = None


def agents_user() -> tuple[int, int]:
    """Whose files these should be. Under `sudo`, that is not root."""
    if os.geteuid() != 0:
        return os.geteuid(), os.getegid()
    try:
        if "SUDO_UID" in os.environ and os.stat(".").st_uid == int(os.environ["SUDO_UID"]):
            return int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"])
        home = os.stat(places.user_home())
    except (KeyError, ValueError, OSError):
        return 0, 0
    return home.st_uid, home.st_gid


def name_of(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def is_read_only_mount(path: Path | str) -> bool:
    return bool(os.statvfs(path).f_flag & os.ST_RDONLY)


def closed_folder(path: Path) -> Path | None:
    """The outermost folder on the way to `path` that may not be entered."""
    ways = [*reversed(path.parents), *reversed(Path(os.path.realpath(path)).parents)]
    return next((folder for folder in ways if os.path.isdir(folder) and not os.access(folder, os.X_OK)), None)


def obstacle(path: Path, status: os.stat_result, root: Path, letters: str) -> Obstacle:
    """For a path that lacks the permissions `letters`, such as "rx". No command reaches above `root`."""
    user, quoted = agents_user(), shlex.quote(str(path))
    mode = stat.S_IMODE(status.st_mode)
    wanted = mode | sum({"r": stat.S_IRUSR, "w": stat.S_IWUSR, "x": stat.S_IXUSR}[letter] for letter in letters)
    chmod = f"chmod u+{letters} {quoted}"
    if user[0] not in (0, status.st_uid):
        top = _top_of_same_owner(path, status.st_uid, root)
        # --from leaves alone whatever a third user owns in there.
        only = f" --from={name_of(status.st_uid)}" if PLATFORM.chown_has_from else ""
        whole = f"-R{only} " if top != path or (stat.S_ISDIR(status.st_mode) and _is_below(path, root)) else ""
        command = f"sudo chown {whole}{name_of(user[0])}:{_group_of(user[1])} {shlex.quote(str(top))}"
        to_set = WantedMode(path, status, wanted & 0o1777, user) if os.geteuid() == 0 else None
        return Obstacle(f"belongs to {name_of(status.st_uid)}", command + f" && {chmod}" * (wanted != mode), to_set)
    if wanted != mode:
        return Obstacle(f"has mode {mode:04o}", chmod, WantedMode(path, status, wanted))
    if "w" not in letters:
        return Obstacle("is closed by an access list or a security policy", f"ls -ldZ {quoted}")
    return Obstacle("is marked immutable", f"sudo {PLATFORM.clear_immutable} {quoted}")


def obstacle_to_changing(path: Path) -> Obstacle | None:
    """Why no new file with the same owner can take this one's place. The reason is a clause of its own."""
    folder = closed_folder(path) or nearest_folder(path.parent)
    if not os.access(folder, os.W_OK | os.X_OK):
        found = obstacle(folder, os.stat(folder), folder, "w" if os.access(folder, os.X_OK) else "rwx")
        return found._replace(reason=f"The folder {folder} {found.reason}")
    if not os.path.isfile(path):
        return None
    status = os.lstat(path)
    is_root = os.geteuid() == 0
    if not is_root and status.st_uid == os.geteuid() and status.st_gid not in (os.getegid(), *os.getgroups()):
        reason = f"{path} belongs to the group {_group_of(status.st_gid)}, which {name_of(status.st_uid)} is not in"
        return Obstacle(reason, f"chgrp {_group_of(os.getegid())} {shlex.quote(str(path))}")
    if (not is_root and status.st_uid != os.geteuid()) or not os.access(path, os.W_OK):
        found = obstacle(path, status, path, "w")
        return found._replace(reason=f"{path} {found.reason}")
    return None


def _top_of_same_owner(path: Path, uid: int, root: Path) -> Path:
    while _is_below(path.parent, root) and os.lstat(path.parent).st_uid == uid:
        path = path.parent
    return path


def _is_below(path: Path, root: Path) -> bool:
    """A workspace may be handed over whole, but never the home or a top-level folder."""
    return is_within(path, root) and str(path) != places.user_home() and len(path.parts) > 2


def _group_of(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return str(gid)
