"""Findings about what is kept."""

from healthd.model import Code, Severity

LEFT_OUT = Code(
    "workspace.left_out",
    Severity.INFO,
    "A file, or part of a folder, is past a limit on what healthd keeps.",
    "If it is lost, healthd cannot bring it back.",
    "Back it up in another way. To hear no more of it, add it to `paths` under `[ignore]`.",
)
