"""Findings about an install as a whole."""

from healthd.model import Code, Severity

INCOMPLETE = Code(
    "structure.incomplete",
    Severity.INFO,
    "An install that lost many files also lacks one that its installer writes but no manifest lists.",
    advice="`healthd init --yes` completes the install.",
)
RELEASE_FAULT = Code(
    "structure.release_fault",
    Severity.INFO,
    "The installed release came with a fault of its own.",
    "The model usually works around it.",
    "Upgrade, or run `healthd recover --yes --only structure.release_fault`.",
)
