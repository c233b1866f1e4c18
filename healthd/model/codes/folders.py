"""The loss of many files at once."""

from healthd.model import Code, Severity

FOLDER_LOST = Code(
    "folder.lost",
    Severity.WARNING,
    "An agent's folder, a skill, a memory folder or another folder of guarded files was deleted or emptied.",
    "The agent will start without the files that were in it. healthd keeps its copies until you decide.",
    "If this is what you want, run `healthd accept {path}`.",
    area="resources",
)
