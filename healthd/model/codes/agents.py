"""Findings about what agents' files refer to, about worktrees, and about locks."""

from healthd.model import Code, Severity

REFERENCE_MISSING = Code(
    "reference.missing",
    Severity.WARNING,
    "A hook's script, an MCP server's command or an imported file is gone.",
    "The hook will fail, the server will not start, or the agent will work without those instructions.",
    "Put {path} back, or correct the file that names it.",
)
REFERENCE_NOT_EXECUTABLE = Code(
    "reference.not_executable",
    Severity.WARNING,
    "A hook's script or an MCP server's command cannot be run.",
    "The hook will fail, or the server will not start.",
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
    "The agent cannot save its config until the lock is released.",
    "Run `healthd recover`.",
)


LOCK_STALE = Code(
    "lock.stale",
    Severity.WARNING,
    "The process that held a lock has ended.",
    "The agent will wait for the lock, or give up saving its changes.",
)
LOCK_DOUBTFUL = Code(
    "lock.doubtful",
    Severity.WARNING,
    "A lock looks abandoned, but names no owner that can be looked up from here.",
    "If it is abandoned, the agent will wait for it, or give up saving its changes.",
    "Close the agent everywhere. If {path} is still there, remove it.",
)
