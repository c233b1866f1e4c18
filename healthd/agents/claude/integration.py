"""healthd inside Claude Code."""

from collections.abc import Iterator

from healthd.agents.claude import main_config, own_folder
from healthd.layouts.integration import Commands, Config, Hook, Integration, Part, Rule, Server, Site

# The wildcards catch a full path to the program, and options in any order.
_ASK = (
    "healthd recover --yes:*",
    "healthd trust:*",
    "healthd accept:*",
    "*healthd *--yes*",
    "*healthd * -y*",
    "*healthd *trust*",
    "*healthd *accept*",
)


def _parts(site: Site) -> Iterator[Part]:
    folder = site.root / ".claude" if site.in_project else own_folder(site.root)
    settings = Config(folder / "settings.json")
    servers = Config(site.root / ".mcp.json" if site.in_project else main_config(site.root))
    yield Commands(folder / "commands", "{name}.md", "command.md")
    for event in ("SessionStart", "PostToolUse", "PostToolUseFailure"):
        yield Hook(settings, event, {"type": "command", "command": site.hook, "timeout": 10}, {})
    for pattern in _ASK:
        yield Rule(settings, ("permissions", "ask"), f"Bash({pattern})")
    yield Server(servers, ("mcpServers",), {"type": "stdio", "command": site.program, "args": ["mcp"]})


INTEGRATION = Integration("claude", "Claude Code", _parts)
