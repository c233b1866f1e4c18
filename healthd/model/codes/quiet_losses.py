"""Findings about what is still there, and will go without a word."""

from healthd.model import Code, Severity

SESSIONS_EXPIRING = Code(
    "transcript.expiring",
    Severity.INFO,
    "An agent will soon delete sessions, by a default that no setting has chosen.",
    "A deleted session cannot be resumed, and healthd has no copy of it.",
)
GRAPH_IN_CACHE = Code(
    "memory.in_cache",
    Severity.WARNING,
    "A memory server keeps its graph in npx's cache.",
    "Clearing npm's cache folder erases all that the agent remembers, and so can a new release of the server.",
)
