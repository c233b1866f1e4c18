"""Findings about an install as a whole."""

from healthd.model.finding import Code, Severity

INCOMPLETE = Code(
    "structure.incomplete",
    "resources",
    Severity.INFO,
    "An install that lost many files also lacks one that its installer writes but no manifest lists.",
    advice="`healthd init --yes` completes the install.",
)
