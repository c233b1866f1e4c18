"""The names that BMAD's installers have for tools, and where they put each tool's files."""

DEFAULT_TOOL = "claude-code"
V4_COMMANDS = ".claude/commands/BMad"
"""Where v4 copies its agents and tasks for the default tool."""
V4_COPIES = (".claude/commands/*/agents/*.md", ".claude/commands/*/tasks/*.md", ".cursor/rules/bmad/*.mdc")
V6_SKILLS = ".claude/skills"
"""Where v6 moves its skills for the default tool."""
V6_SHARED_SKILLS = ".agents/skills"
"""The same for most others."""
