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
UNREADABLE = Code(
    "permissions.unreadable",
    "permissions",
    Severity.CRITICAL,
    "A guarded file cannot be read.",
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
