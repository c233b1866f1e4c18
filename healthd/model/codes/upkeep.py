"""Findings about what fills a disk, and about agents' locks and transcripts."""

from healthd.model.finding import Code, Severity

GROWING = Code(
    "disk.growing",
    "disk",
    Severity.INFO,
    "A file or folder is growing, on a disk that is low or losing room fast.",
    advice="Stop what writes {path}, or move it to another disk.",
)
HOG = Code(
    "disk.hog",
    "disk",
    Severity.INFO,
    "A file or folder takes much of a disk that is low.",
    advice="If you can do without {path}, delete it or move it to another disk.",
)
LOCK_STALE = Code(
    "lock.stale",
    "locks",
    Severity.WARNING,
    "A lock's owner is provably gone.",
    "The agent waits for the lock, or gives up saving.",
)
LOCK_DOUBTFUL = Code(
    "lock.doubtful",
    "locks",
    Severity.WARNING,
    "A lock looks abandoned, but names no owner that can be looked up from here.",
    "If it is abandoned, the agent waits for it, or gives up saving.",
    "Close the agent everywhere. If {path} is still there, remove it.",
)
TRANSCRIPT_DAMAGED = Code(
    "transcript.damaged",
    "transcripts",
    Severity.WARNING,
    "A transcript has a cut or joined line, NULs, a link to no record, or a tool result without its call.",
    "The agent skips what is damaged, and may lose more than that when it resumes the session.",
    "If you will not resume this session, delete {path}.",
)
TRANSCRIPT_LIVE = Code(
    "transcript.live",
    "transcripts",
    Severity.INFO,
    "A transcript looks damaged, but a running session owns it, so it is left alone.",
    advice="End the session, then run `healthd recover`.",
)
TRANSCRIPT_DATA_LOST = Code(
    "transcript.data_lost",
    "transcripts",
    Severity.WARNING,
    "A mend in the last day had to leave out part of a transcript.",
    "The session resumes without that part, which is in the backup.",
    "Run `healthd accept {path}`.",
)
TRANSCRIPTS_SKIMMED = Code(
    "transcript.skimmed",
    "transcripts",
    Severity.INFO,
    "There were too many transcripts to read, so only the ends of some were checked.",
    advice="Later runs read on. To have more read at once, raise `read_mib` under [transcripts] in your settings.",
)
