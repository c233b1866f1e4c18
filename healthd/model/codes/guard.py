"""Findings about a workspace as a whole, its repository, and healthd's own state."""

from healthd.model import Code, Severity

NOTHING_TO_GUARD = Code(
    "workspace.nothing_to_guard",
    Severity.INFO,
    "No agent's files were found.",
    advice="Run healthd in a project that an agent uses, let `healthd init` propose a healthd.toml for an agent "
    "of your own, or set up BMAD with `healthd init --bmad 6`. "
    "`healthd demo` shows what it does.",
)
WORKSPACE_GONE = Code(
    "workspace.gone",
    Severity.WARNING,
    "A registered workspace's folder is gone.",
    "Nothing there is guarded until it is back.",
    "`healthd restore {path}` brings back the agents' files. If it is gone for good, run `healthd forget {path}`.",
)
UNGUARDED = Code(
    "workspace.unguarded",
    Severity.INFO,
    "A workspace is registered, but no daemon is running.",
    "Files are copied and repaired only when you run a command.",
    "Start one with `healthd run`, or with `healthd service install` to have it start by itself. "
    "If one is running, `healthd status` says why it is not seen from here.",
)
PAUSED = Code(
    "workspace.paused",
    Severity.INFO,
    "Automatic repairs are paused.",
    advice="Run `healthd resume` to end the pause.",
)
SAFE_MODE = Code(
    "workspace.safe_mode",
    Severity.WARNING,
    "Safe mode is on.",
    "Memory writes are queued, and only the files that the agent needs for its work are repaired.",
    "Run `healthd fallback --off` to leave it.",
)
BREAKER_OPEN = Code(
    "repair.breaker_open",
    Severity.WARNING,
    "A file broke a third time within ten minutes, so automatic repairs of it stopped.",
    "Something keeps damaging this file.",
    "Find what writes it, then run `healthd recover`.",
)
CHECK_FAILED = Code("check.failed", Severity.UNKNOWN, "A check threw an error or passed its time limit.")
SETTINGS_INVALID = Code(
    "settings.invalid",
    Severity.WARNING,
    "A settings file is invalid.",
    "The daemon keeps its earlier settings. If it never had valid ones, it repairs nothing here.",
    "Correct {path}.",
)
SETTINGS_IGNORED = Code(
    "settings.ignored",
    Severity.INFO,
    "A workspace's settings ask for something that only the user's own settings may.",
)
SETTINGS_UNUSABLE = Code(
    "settings.unusable",
    Severity.WARNING,
    "A folder, `template` or `schema` under `[[files]]` is not there, lies outside the workspace, or is not valid.",
    advice="Correct {path}, or the entry that names it in healthd.toml.",
)
STORE_UNAVAILABLE = Code(
    "store.unavailable",
    Severity.WARNING,
    "healthd cannot write its own store.",
    "It still checks, but makes no repair, because it could not back one up.",
    "Make {path} writable, or set HEALTHD_HOME to a folder that is.",
)
STORE_REBUILT = Code(
    "store.rebuilt",
    Severity.INFO,
    "healthd's store was corrupt, so it was set aside and started anew.",
    "Versions from before then cannot be restored.",
)
STORE_SPLIT = Code(
    "store.split",
    Severity.INFO,
    "healthd's store was written in two places at once, so one of the two histories was set aside.",
    "Its versions and changes are whole, but `history`, `restore` and `undo` do not offer them.",
    "To use them, run those commands with HEALTHD_HOME set to {path}.",
)
REFERENCE_DANGLING = Code(
    "config.dangling_reference",
    Severity.WARNING,
    "A file names a path that does not exist.",
    "The agent will fail when it follows the reference.",
    "Correct the reference in {path}.",
)
PROGRAM_NOT_FOUND = Code(
    "resource.program_not_found",
    Severity.UNKNOWN,
    "A program that the agent runs is not on healthd's PATH. It may be on the agent's.",
)
GIT_REFUSED = Code(
    "git.refused",
    Severity.UNKNOWN,
    "git refuses the repository, or cannot be run.",
    "healthd can take no copy from git, and asks before it restores a deleted file.",
    "Run `git status` in {path} as the user that healthd runs as, and correct what it reports.",
)
FILE_HIDDEN = Code(
    "git.file_hidden",
    Severity.WARNING,
    "A real file has taken a stand-in's place, and healthd's block in `.git/info/exclude` still lists it.",
    "`git status` and `git add` pass over the file, so it is never committed.",
    "Run `healthd recover`.",
)
