"""Findings about what has not gone wrong yet."""

from healthd.model import Code, Severity

DISK_FORECAST = Code(
    "disk.forecast",
    Severity.WARNING,
    "A disk is filling steadily, and will be full within a week.",
    "On a full disk, agents save their configs as empty files.",
)
QUEUE_FORECAST = Code(
    "memory.queue_forecast",
    Severity.WARNING,
    "The memory queue is filling steadily, and will be full within a week.",
    "A full queue refuses further writes.",
)
KEEPS_BREAKING = Code(
    "risk.keeps_breaking",
    Severity.WARNING,
    "A file was repaired three times or more in a week. It is a warning if that went on for over an hour, "
    "and until a day after the last time or `healthd accept`.",
    "Each break can lose what was written since the last good copy.",
)
FORESHADOWED = Code(
    "risk.foreshadowed",
    Severity.INFO,
    "A warning that stands now was usually followed by a failure.",
)
