"""healthd inside OpenClaw."""

from collections.abc import Iterator

from fallbacks.formats import Format
from healthd.agents.openclaw import main_config, own_folder
from healthd.layouts.integration import Commands, Config, Integration, Limit, Part, Server, Site, env_of


def _parts(site: Site) -> Iterator[Part]:
    yield Commands((site.root if site.in_project else own_folder(site.root)) / "skills", "{name}/SKILL.md", "skill.md")
    if site.in_project:
        yield Limit("OpenClaw takes MCP servers only from its own config: leave out --project to add that entry.")
    else:
        entry = {"command": site.program, "args": ["mcp"], **env_of(site)}
        yield Server(Config(main_config(site.root), Format.JSON5), ("mcp", "servers"), entry)
    # Its hooks are code inside the gateway, and naming one in the config can switch the user's others off.
    yield Limit(
        "OpenClaw has no command hooks, and no rule that asks about one command. "
        "To be asked before `recover --yes`, `trust` and `accept`, keep healthd off its exec allowlist."
    )


INTEGRATION = Integration("openclaw", "OpenClaw", _parts)
