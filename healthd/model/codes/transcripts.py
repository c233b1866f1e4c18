"""Findings about agents' transcripts."""

from healthd.model import Code, Severity

TRANSCRIPT_DAMAGED = Code(
    "transcript.damaged",
    Severity.WARNING,
    "A transcript has a cut or joined line, NULs, a link to no record, or a tool result without its call.",
    "The agent skips what is damaged, and may lose more than that when it resumes the session.",
    "If you will not resume this session, delete {path}.",
)
TRANSCRIPT_LIVE = Code(
    "transcript.live",
    Severity.INFO,
    "A transcript looks damaged, but a running session owns it, so it is left alone.",
    advice="End the session, then run `healthd recover`.",
)
TRANSCRIPT_DATA_LOST = Code(
    "transcript.data_lost",
    Severity.WARNING,
    "A mend in the last day had to leave out part of a transcript.",
    "The session resumes without that part, which is in the backup.",
    "Run `healthd accept {path}`.",
)
TRANSCRIPTS_SKIMMED = Code(
    "transcript.skimmed",
    Severity.INFO,
    "There were too many transcripts to read, so only the ends of some were checked.",
    advice="Later runs read on. To have more read at once, raise `read_mib` under [transcripts] in your settings.",
)
