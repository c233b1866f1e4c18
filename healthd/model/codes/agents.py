"""Findings about what agents' files refer to, about worktrees, and about the locks that healthd takes."""

from healthd.model.finding import Code, Severity

REFERENCE_MISSING = Code(
    "reference.missing",
    "resources",
    Severity.WARNING,
    "A hook's script, an MCP server's command or an imported file is gone.",
    "The hook fails, the server does not start, or the agent works without those instructions.",
    "Put {path} back, or correct the file that names it.",
)
REFERENCE_NOT_EXECUTABLE = Code(
    "reference.not_executable",
    "resources",
    Severity.WARNING,
    "A hook's script or an MCP server's command cannot be run.",
    "The hook fails, or the server does not start.",
    "Run `chmod +x {path}`.",
)
ONLY_IN_MAIN_WORKTREE = Code(
    "worktree.ignored_file",
    "workspace",
    Severity.INFO,
    "The main worktree has an agent's file that git ignores, so this worktree started without it.",
    advice="To copy it here, run `healthd recover --yes --only {path}`.",
)
INSTALL_ABOVE = Code(
    "worktree.install_above",
    "config",
    Severity.WARNING,
    "BMAD is installed above this worktree, and not in it.",
    "Agents that start in this worktree do not find BMAD.",
    'If that is what you want, add "worktree.install_above" to `ignore.codes` in the settings.',
)
OWN_LOCK_LEFT = Code(
    "repair.lock_left",
    "workspace",
    Severity.WARNING,
    "healthd was stopped while it held an agent's lock.",
    "The agent waits for the lock before it saves its config.",
    "Run `healthd recover`.",
)
