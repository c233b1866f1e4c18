"""Findings about disks and permissions."""

from healthd.model.finding import Code, Severity

DISK_LOW = Code(
    "disk.low",
    "disk",
    Severity.WARNING,
    "A disk is running out of space; critical when almost none is left.",
    "On a full disk, agents save their configs as empty files.",
    "Free some space on the disk that holds {path}.",
)
INODES_LOW = Code(
    "disk.inodes_low",
    "disk",
    Severity.WARNING,
    "A disk is running out of inodes; critical when almost none are left.",
    "No new file can be made, however much space is free.",
    "Delete folders with many small files on the disk that holds {path}.",
)
READ_ONLY = Code(
    "disk.read_only",
    "disk",
    Severity.WARNING,
    "Guarded files lie on a read-only file system.",
    "The agent can save nothing there, and healthd can repair nothing.",
    "A disk that turns read-only by itself may be failing: see `dmesg`. Else run `sudo mount -o remount,rw {path}`.",
)
UNREADABLE = Code(
    "permissions.unreadable",
    "permissions",
    Severity.CRITICAL,
    "A guarded file, or a folder on the way to it, cannot be read; a warning if the agent starts without it.",
    "The agent cannot load it.",
)
UNWRITABLE = Code(
    "state.unwritable",
    "state",
    Severity.CRITICAL,
    "Session state cannot be written.",
    "What the agent does from now on is not saved.",
)
FOREIGN_OWNER = Code(
    "permissions.foreign_owner",
    "permissions",
    Severity.WARNING,
    "A guarded file belongs to another user, as after `sudo`.",
    "Neither the agent nor healthd can change it.",
)
NOT_WRITABLE = Code(
    "permissions.unwritable",
    "permissions",
    Severity.WARNING,
    "A config or its folder cannot be written; only `info` for files that the agent just reads.",
    "Changes to it cannot be saved.",
)
EXPOSED = Code(
    "permissions.exposed",
    "permissions",
    Severity.WARNING,
    "Other users may read or change a credentials file.",
    "Anyone with an account on this machine may be able to use the tokens in it.",
)
