"""Findings about what agents' files refer to, about worktrees, and about locks."""

from healthd.model import Code, Severity

REFERENCE_MISSING = Code(
    "reference.missing",
    Severity.WARNING,
    "A hook's script, an MCP server's command or an imported file is gone.",
    "The hook fails, the server does not start, or the agent works without those instructions.",
    "Put {path} back, or correct the file that names it.",
)
REFERENCE_NOT_EXECUTABLE = Code(
    "reference.not_executable",
    Severity.WARNING,
    "A hook's script or an MCP server's command cannot be run.",
    "The hook fails, or the server does not start.",
    "Run `chmod +x {path}`.",
)
ONLY_IN_MAIN_WORKTREE = Code(
    "worktree.ignored_file",
    Severity.INFO,
    "The main worktree has an agent's file that git ignores, so this worktree started without it.",
    advice="To copy it here, run `healthd recover --yes --only {path}`.",
)
INSTALL_ABOVE = Code(
    "worktree.install_above",
    Severity.WARNING,
    "BMAD is installed above this worktree, and not in it.",
    "Agents that start in this worktree do not find BMAD.",
    'If that is what you want, add "worktree.install_above" to `ignore.codes` in the settings.',
    area="config",
)
OWN_LOCK_LEFT = Code(
    "repair.lock_left",
    Severity.WARNING,
    "healthd was stopped while it held an agent's lock.",
    "The agent waits for the lock before it saves its config.",
    "Run `healthd recover`.",
)


LOCK_STALE = Code(
    "lock.stale",
    Severity.WARNING,
    "A lock's owner is provably gone.",
    "The agent waits for the lock, or gives up saving.",
)
LOCK_DOUBTFUL = Code(
    "lock.doubtful",
    Severity.WARNING,
    "A lock looks abandoned, but names no owner that can be looked up from here.",
    "If it is abandoned, the agent waits for it, or gives up saving.",
    "Close the agent everywhere. If {path} is still there, remove it.",
)
