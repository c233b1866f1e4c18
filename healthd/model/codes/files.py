"""Damage to a guarded file. Each code is a role and a kind of damage, such as `persona.missing`."""

from healthd.model import Code, Damage, Role, Severity

_WHEN_BROKEN = {
    Role.CONFIG: (Severity.CRITICAL, "The agent will not start, or will start without those settings."),
    Role.PERSONA: (Severity.CRITICAL, "The agent cannot take on this persona."),
    Role.STATE: (Severity.CRITICAL, "The session cannot resume, and its owner may overwrite what is left."),
    Role.TASK: (Severity.WARNING, "The agent will stop when it needs this task."),
    Role.TEMPLATE: (Severity.WARNING, "The agent will stop when it needs this template."),
    Role.CHECKLIST: (Severity.WARNING, "The agent will stop when it needs this checklist."),
    Role.RESOURCE: (Severity.WARNING, "Whatever uses this file will fail."),
}
_PUT_BACK = "Put a good copy there yourself; `healthd history {path}` lists the ones that healthd has."
_ACCEPT = "If this is what you want, run `healthd accept {path}`."
_BROKEN = {
    Damage.MISSING: ("A required file is gone.", _ACCEPT),
    Damage.EMPTY: ("The file is empty.", _ACCEPT),
    Damage.ZEROED: ("The file's bytes were replaced by NULs, as after a crash.", _PUT_BACK),
    Damage.TRUNCATED: ("The file is truncated, and no longer parses.", _PUT_BACK),
    Damage.GARBLED: ("The file holds binary debris instead of text.", _PUT_BACK),
    Damage.SYNTAX: (
        "The file does not parse.",
        "Correct it in an editor.",
    ),
    Damage.CONFLICT: ("The file holds merge conflict markers.", "Resolve the conflict; healthd never does."),
    Damage.INVALID: ("The file parses, but is not what its owner expects.", _ACCEPT),
    Damage.NOT_A_FILE: (
        "A folder, a named pipe or a loop of links is in the file's place.",
        "Move {path} out of the way, then run `healthd recover`.",
    ),
}
_OTHER = {
    Damage.DELETED: (
        Severity.INFO,
        "A file that nothing requires was deleted.",
        "",
        "To bring it back, run `healthd restore {path}`.",
    ),
    Damage.WIPED: (
        Severity.WARNING,
        "The file is valid, but much of it is gone.",
        "The agent will work without what the file has lost. healthd keeps the earlier version until you decide.",
        _ACCEPT,
    ),
    Damage.STAND_IN: (
        Severity.WARNING,
        "A generic stand-in is in the file's place.",
        "The agent will run on generic instructions instead of yours.",
        "Put the real file back, or edit the stand-in to make it yours.",
    ),
    Damage.DATA_LOST: (
        Severity.WARNING,
        "A repair in the last day could not bring everything back.",
        "The agent will run, but without what the repair could not bring back.",
        "Look the file over, then run `healthd accept {path}`.",
    ),
    Damage.ACCEPTED: (Severity.INFO, "The file looks damaged, and was accepted as it is.", "", ""),
    Damage.UNCHECKED: (Severity.UNKNOWN, "The file could not be read, or is past a limit.", "", ""),
}


FATES = {
    Damage.MISSING: "are missing",
    Damage.DELETED: "were deleted",
    Damage.EMPTY: "are empty",
    Damage.ZEROED: "were overwritten with NULs",
    Damage.TRUNCATED: "are cut short",
    Damage.GARBLED: "hold binary debris",
    Damage.SYNTAX: "have syntax errors",
    Damage.CONFLICT: "hold merge conflict markers",
    Damage.INVALID: "are not valid",
    Damage.WIPED: "have lost content",
    Damage.STAND_IN: "are generic stand-ins",
    Damage.NOT_A_FILE: "have something else in their place",
    Damage.DATA_LOST: "were repaired, but not in full",
    Damage.ACCEPTED: "were accepted as they are",
    Damage.UNCHECKED: "could not be checked",
}
"""What is said of many files at once."""


def _code(role: Role, damage: Damage) -> Code:
    if damage in _BROKEN:
        (severity, impact), (meaning, advice) = _WHEN_BROKEN[role], _BROKEN[damage]
    else:
        severity, meaning, impact, advice = _OTHER[damage]
    return Code(f"{role}.{damage}", severity, meaning, impact, advice)


FILE_CODES = {(role, damage): _code(role, damage) for role in Role for damage in Damage}
BROKEN = frozenset(_BROKEN)
"""The kinds of damage that keep a file from being used at all."""
MAY_BE_EDITS = (Damage.SYNTAX, Damage.CONFLICT, Damage.INVALID)
"""Those that a person may have typed."""
NEED_A_COPY = (Damage.MISSING, Damage.EMPTY, Damage.ZEROED, Damage.GARBLED, Damage.STAND_IN)
"""Those that leave nothing of the real file."""


REPEATED_KEY = Code(
    "config.repeated_key",
    Severity.WARNING,
    "A JSON config has the same key twice in one object, and the second hides the first.",
    "The agent will start without what the first one holds.",
    "Join the two in an editor, or run `healthd accept {path}` if only the second is meant.",
)
IGNORED_KEY = Code(
    "config.ignored_key",
    Severity.WARNING,
    "An agent starts on a config, but leaves out one of its keys or entries, or warns of it.",
    "The agent will start without that setting, rule, hook or server.",
    "Correct it in an editor, or run `healthd accept {path}`.",
)
RETIRED_KEY = Code(
    "config.retired_key",
    Severity.INFO,
    "A config has a key that its agent once read, and now ignores.",
)
UNCONFIRMED = Code(
    "config.unconfirmed",
    Severity.UNKNOWN,
    "The installed agent gave no answer about a config, or one that only the copy may have caused.",
)
