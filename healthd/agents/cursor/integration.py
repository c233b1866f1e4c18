"""healthd inside Cursor."""

import json
from collections.abc import Iterator

from healthd.agents.cursor import own_folder
from healthd.layouts import integration
from healthd.layouts.integration import Commands, Config, Default, Hook, Integration, Part, Server, Site


def _parts(site: Site) -> Iterator[Part]:
    folder = site.root / ".cursor" if site.in_project else own_folder(site.root)
    hooks = Config(folder / "hooks.json")
    yield Commands(folder / "commands", "{name}.md", "plain.md")
    yield Default(hooks, "version", 1)
    for event in ("sessionStart", "postToolUse"):
        yield Hook(hooks, event, {"command": site.hook, "timeout": 10})
    asking = integration.asking_command(json.dumps({"permission": "ask", "user_message": integration.ASKING}))
    yield Hook(hooks, "beforeShellExecution", {"command": asking, "matcher": "healthd"})
    # Cursor does not start a server in the project's folder.
    entry = {"command": site.program, "args": ["mcp", "-C", "${workspaceFolder}"]}
    yield Server(Config(folder / "mcp.json"), ("mcpServers",), entry | integration.env_of(site))


INTEGRATION = Integration("cursor", "Cursor", _parts)
