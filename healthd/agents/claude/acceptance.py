"""Whether Claude Code accepts a config."""

from pathlib import Path
from typing import Any

from healthd.documents import at, list_at, table_at
from healthd.model import Acceptance, Effective

_ASKING = f"{__package__}._asking"


def _only_servers(main: Any) -> Effective:
    """The rest changes all the time, and only Claude Code writes it."""
    projects = {name: {"mcpServers": one} for name in table_at(main, "projects") if (one := _servers(main, name))}
    return Effective({"mcpServers": at(main, "mcpServers") or {}, "projects": projects})


def _servers(main: Any, project: str) -> Any:
    return at(main, "projects", project, "mcpServers")


def _unless_hollow(servers: Any) -> Effective:
    """It complains of `{}`, but nothing is lost by that."""
    return Effective(servers or {"mcpServers": {}})


def _servers_in(document: Any) -> dict[str, int]:
    return {"server": len(table_at(document, "mcpServers") or table_at(document, "servers"))}


def _rules_in(settings: Any) -> dict[str, int]:
    counts = {f"{kind} rule": len(list_at(settings, "permissions", kind)) for kind in ("deny", "ask", "allow")}
    counts["hook"] = sum(len(groups) for groups in table_at(settings, "hooks").values() if isinstance(groups, list))
    return counts


def _of(table: str, **others: Any) -> Acceptance:
    return Acceptance("Claude Code", Path(__file__).with_name(f"{table}.toml"), "claude", **others)


SETTINGS = _of("settings", ask=f"{_ASKING}:ask_of_settings", holds=_rules_in)
SERVERS = _of("servers", ask=f"{_ASKING}:ask_of_servers", effective=_unless_hollow, holds=_servers_in)
MAIN = _of("main", ask=f"{_ASKING}:ask_of_main", effective=_only_servers)
PLUGIN_REGISTRIES = {f"{name}.json": _of(name) for name in ("installed_plugins", "known_marketplaces")}
