"""Findings about state that is saved somewhere else than in its own file."""

from healthd.model import Code, Severity

ELSEWHERE = Code(
    "state.elsewhere",
    Severity.WARNING,
    "The latest session state is in another location, which `resolve state` gave.",
    "An agent that opens the usual file gets an older state.",
    "Once {path} is whole and can be written, the daemon or `healthd recover` moves it back.",
)
MEMORY_ONLY = Code(
    "state.memory_only",
    Severity.WARNING,
    "No disk could be written, so the latest session state is in memory only.",
    "It is lost when the machine restarts.",
    ELSEWHERE.advice,
)
PERSISTENCE_OFF = Code(
    "state.persistence_off",
    Severity.CRITICAL,
    "Session state can be saved nowhere, not even in memory.",
    "Only the agent's conversation holds it.",
    "Make {path} writable.",
)
DIVERGED = Code(
    "state.diverged",
    Severity.WARNING,
    "State saved elsewhere could not be merged with its own file, so both are kept.",
    "The agent sees only what its own file holds.",
    "Take what you need from {path}, then delete it.",
)
