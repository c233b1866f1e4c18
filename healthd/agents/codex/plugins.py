"""Which of Codex's enabled plugins have MCP servers. Their entries are not read."""

import functools
from collections.abc import Iterator
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.codex import AGENT
from healthd.agents.codex.places import own_folder
from healthd.documents import at, table_at
from healthd.layouts import Layout
from healthd.layouts.plugins import MOST_PLUGINS, NOT_READ, Plugin, Plugins, document_of, folders_in
from healthd.layouts.survey import Survey, join
from healthd.probes.files import exists


def _declare(survey: Survey) -> None:
    survey.declare(Plugins(AGENT.name, functools.partial(_enabled, own_folder(survey.root))))


def _enabled(own: Path) -> Iterator[Plugin]:
    config = document_of(own / "config.toml", Format.TOML) if exists(own / "plugins/cache") else None
    for id, table in list(table_at(config, "plugins").items())[:MOST_PLUGINS]:
        name, _, market = id.partition("@")
        folder = join(own / "plugins/cache", f"{market}/{name}")
        if at(table, "enabled") is not False and any(map(_has_servers, folders_in(folder))):
            yield Plugin(name, folder, {}, {}, unread=NOT_READ)


def _has_servers(root: Path) -> bool:
    return exists(root / ".mcp.json") or bool(at(document_of(root / ".codex-plugin/plugin.json"), "mcpServers"))


PLUGINS = Layout(AGENT.name, home=_declare)
