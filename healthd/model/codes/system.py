"""Findings about disks, what fills them, and permissions."""

from healthd.model import Code, Severity

DISK_LOW = Code(
    "disk.low",
    Severity.WARNING,
    "A disk is running out of space; critical when almost none is left.",
    "On a full disk, agents save their configs as empty files.",
    "Free some space on the disk that holds {path}.",
)
INODES_LOW = Code(
    "disk.inodes_low",
    Severity.WARNING,
    "A disk is running out of inodes; critical when almost none are left.",
    "No new file can be made, however much space is free.",
    "Delete folders with many small files on the disk that holds {path}.",
)
READ_ONLY = Code(
    "disk.read_only",
    Severity.WARNING,
    "Guarded files lie on a read-only file system.",
    "The agent can save nothing there, and healthd can repair nothing.",
    "A disk that turns read-only by itself may be failing: see `dmesg`. Else run `sudo mount -o remount,rw {path}`.",
)
STORE_ELSEWHERE = Code(
    "store.relocated",
    Severity.WARNING,
    "healthd cannot write its state directory, and keeps its store in another place for now.",
    "Repairs and their backups continue. The store moves back once the state directory can be written.",
    "Make {path} writable, or free some room on its disk.",
)
STORE_IN_MEMORY = Code(
    "store.memory_only",
    Severity.WARNING,
    "healthd can write nowhere, so the daemon keeps new copies of files in memory.",
    "It makes no repair, because it could not back one up. The copies are lost if it stops before there is room.",
    "Make {path} writable, or free some room on its disk.",
)
UNREADABLE = Code(
    "permissions.unreadable",
    Severity.CRITICAL,
    "A guarded file, or a folder on the way to it, cannot be read; a warning if the agent starts without it.",
    "The agent cannot load it.",
)
UNWRITABLE = Code(
    "state.unwritable",
    Severity.CRITICAL,
    "Session state cannot be written.",
    "What the agent does from now on will not be saved.",
)
FOREIGN_OWNER = Code(
    "permissions.foreign_owner",
    Severity.WARNING,
    "A guarded file belongs to another user, as after `sudo`.",
    "Neither the agent nor healthd can change it.",
)
NOT_WRITABLE = Code(
    "permissions.unwritable",
    Severity.WARNING,
    "A config or its folder cannot be written; only `info` for files that the agent just reads.",
    "Changes to it cannot be saved.",
)
EXPOSED = Code(
    "permissions.exposed",
    Severity.WARNING,
    "Other users may read or change a credentials file.",
    "Anyone with an account on this machine may be able to use the tokens in it.",
)


GROWING = Code(
    "disk.growing",
    Severity.INFO,
    "A file or folder is growing, on a disk that is low or losing room fast.",
    advice="Stop what writes {path}, or move it to another disk.",
)
PILED_UP = Code(
    "disk.piled_up",
    Severity.WARNING,
    "An agent keeps making copies of a damaged file, or temporary files, and never deletes them.",
    "They can fill the disk.",
)
HOG = Code(
    "disk.hog",
    Severity.INFO,
    "A file or folder takes much of a disk that is low.",
    advice="If you can do without {path}, delete it or move it to another disk.",
)
