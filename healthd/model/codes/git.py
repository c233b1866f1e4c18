"""Findings about the repository that holds the guarded files."""

from healthd.model import Code, Severity

REFUSED = Code(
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
