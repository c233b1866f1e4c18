"""Findings about MCP servers, and about hooks' scripts."""

from healthd.model import Code, Severity

FAILED = Code(
    "server.failed",
    Severity.WARNING,
    "An MCP server failed at its latest start, by its agent's log or in `diagnose --deep`.",
    "The agent will work without that server's tools.",
    "Correct the server, or its entry in {path}. `healthd diagnose --deep` tries it again.",
    area="servers",
)
UNCHECKED = Code(
    "server.unchecked",
    Severity.UNKNOWN,
    "It is not known whether an MCP server starts: it wants a sign-in or a variable, or what is known is out of date.",
    "It may work well for the agent.",
    "Run `healthd diagnose --deep` in a shell that has the agent's PATH and variables.",
    area="servers",
)
UNTRUSTED = Code(
    "server.untrusted",
    Severity.UNKNOWN,
    "`diagnose --deep` left an MCP server out, because the workspace is not trusted with it.",
    "It may work well for the agent.",
    "Run `healthd trust` to see what would run, and allow it.",
    area="servers",
)
ORPHANED = Code(
    "server.orphaned",
    Severity.WARNING,
    "MCP servers still run, though the agent that started them has ended.",
    "They hold memory, and any port or lock that the next start needs.",
    area="servers",
)
HOOK_BROKEN = Code(
    "hook.broken",
    Severity.WARNING,
    "A hook's script or command has a syntax error, or a `#!` line that cannot work.",
    "The hook will fail, so the agent will either skip it or be blocked by it.",
    "Correct {path}.",
    area="resources",
)
HOOK_UNCHECKED = Code(
    "hook.unchecked",
    Severity.UNKNOWN,
    "A hook's syntax could not be checked, because no interpreter that is new enough was found.",
    "It may work well for the agent.",
    "Give healthd the PATH that the agent has. For the service, run `healthd service install` again.",
    area="resources",
)
