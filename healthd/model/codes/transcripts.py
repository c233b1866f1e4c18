"""Findings about agents' transcripts."""

from healthd.model import Code, Severity

TRANSCRIPT_DAMAGED = Code(
    "transcript.damaged",
    Severity.WARNING,
    "A transcript has a cut or joined line, NULs, a link to no record, or content that the model's API refuses.",
    "The agent will skip what is damaged, and may lose more than that when it resumes the session.",
    "If you will not resume this session, delete {path}.",
)
TRANSCRIPT_LIVE = Code(
    "transcript.live",
    Severity.INFO,
    "A transcript looks damaged, but a running session owns it, so it is left alone; a warning if requests can fail.",
    advice="End the session, then run `healthd recover`.",
)
TRANSCRIPT_DATA_LOST = Code(
    "transcript.data_lost",
    Severity.WARNING,
    "A mend in the last day had to leave out part of a transcript.",
    "The session resumes without that part, which is in the backup.",
    "Run `healthd accept {path}`.",
)
TRANSCRIPT_TOO_LARGE = Code(
    "transcript.too_large",
    Severity.WARNING,
    "A transcript is over 1 GiB.",
    "The agent can hang or run out of memory when it opens the session.",
    "End that session, and run `gzip {path}`. The agent then passes over it, and `gunzip` brings it back whole.",
)
TRANSCRIPTS_SKIMMED = Code(
    "transcript.skimmed",
    Severity.INFO,
    "There were too many transcripts to read, so only the ends of some were checked.",
    advice="Later runs read on. To have more read at once, raise `read_mib` under [transcripts] in your settings.",
)
