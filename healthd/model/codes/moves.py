"""Findings about a project that has moved."""

from healthd.model import Code, Severity

MOVED = Code(
    "workspace.moved",
    Severity.WARNING,
    "An agent still keeps a moved project's sessions, memory or settings under its old path; info if none can move.",
    "The agent will start here without those sessions, memories and settings.",
    "To leave them where they are, run `healthd accept {path}`.",
)
REPLACED = Code(
    "workspace.replaced",
    Severity.INFO,
    "In the last day, another project was found in a workspace's place. The earlier one's history is set aside.",
    advice="If that project has moved, run healthd there. If it was lost, `healthd restore {path}` "
    "brings its files back beside this one.",
)
