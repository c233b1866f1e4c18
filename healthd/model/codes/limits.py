"""Findings about files that are whole, but past a limit that their agent does not tell its user of."""

from healthd.model import Code, Severity

PARTLY_LOADED = Code(
    "resource.partly_loaded",
    Severity.WARNING,
    "Instructions, or a memory index, are longer than what the agent loads.",
    "The model is not sent that part, and works as if it were not there.",
)
CONFIG_TOO_LARGE = Code(
    "config.too_large",
    Severity.WARNING,
    "A config is over 32 MiB.",
    "The agent can hang as it starts, or pass over the file. healthd neither checks nor copies it.",
    "Quit the agent, and keep a copy with `cp -p {path} {path}.large`. "
    "Then take out of the file what has grown, such as pasted text or a history.",
)
