"""Which of OpenClaw's installed plugins are bundles with MCP servers. Their entries are not read."""

import functools
from collections.abc import Iterator
from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.openclaw import AGENT
from healthd.agents.openclaw.places import main_config, own_folder
from healthd.documents import at, list_at
from healthd.layouts import Layout
from healthd.layouts.plugins import NOT_READ, Plugin, Plugins, document_of, folders_in
from healthd.layouts.survey import Survey
from healthd.probes.files import exists


def _declare(survey: Survey) -> None:
    survey.declare(Plugins(AGENT.name, functools.partial(_enabled, survey.root)))


def _enabled(home: Path) -> Iterator[Plugin]:
    installed = folders_in(own_folder(home) / "extensions")
    bundles = [one for one in installed if exists(one / ".mcp.json") or exists(one / "mcp.json")]
    config = at(document_of(main_config(home), Format.JSON5), "plugins") if bundles else None
    for folder in bundles if at(config, "enabled") is not False else ():
        name = folder.name
        is_allowed = name in (list_at(config, "allow") or [name]) and name not in list_at(config, "deny")
        if is_allowed and at(config, "entries", name, "enabled") is not False:
            yield Plugin(name, folder, {}, {}, unread=NOT_READ)


PLUGINS = Layout(AGENT.name, home=_declare)
