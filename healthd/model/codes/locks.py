"""Findings about agents' locks."""

from healthd.model.finding import Code, Severity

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
