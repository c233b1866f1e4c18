"""Findings about the scheduled export of the history."""

from healthd.model import Code, Severity

FAILED = Code(
    "backup.failed",
    Severity.WARNING,
    "The daemon could not write the scheduled archive.",
    "What has changed since the last archive is on this machine only.",
    "Mount or make {path}, or correct `backup.folder`. The daemon tries again within ten minutes.",
    area="workspace",
)
OVERDUE = Code(
    "backup.overdue",
    Severity.INFO,
    "A scheduled archive is due, and no daemon is running to write it.",
    advice="Start one with `healthd run` or `healthd service install`.",
    area="workspace",
)
