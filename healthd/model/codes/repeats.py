"""A finding about a config that is valid, but says one thing twice."""

from healthd.model.finding import Code, Severity

REPEATED_KEY = Code(
    "config.repeated_key",
    "config",
    Severity.WARNING,
    "A JSON config has the same key twice in one object, and the second hides the first.",
    "The agent runs without what the first one holds.",
    "Join the two in an editor, or run `healthd accept {path}` if only the second is meant.",
)
