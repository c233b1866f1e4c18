"""The servers and hooks of Gemini CLI's enabled extensions."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.agents.gemini import AGENT
from healthd.agents.gemini.places import own_folder
from healthd.documents import at, list_at, table_at, text_at
from healthd.layouts import Layout
from healthd.layouts.plugins import Plugin, Plugins, document_of, filled_in, folders_in
from healthd.layouts.survey import Survey, absolute
from healthd.mcp_entries.entry import read_entry
from healthd.system import places

_SPELLINGS = {"/": "/", "pathSeparator": "/", "workspacePath": "${workspaceFolder}"}


def _declare(survey: Survey, *, is_home: bool = False) -> None:
    survey.declare(Plugins(AGENT.name, functools.partial(_enabled, None if is_home else survey.root)))


def _enabled(project: Path | None) -> Iterator[Plugin]:
    home = Path(places.user_home())
    base = own_folder(home) / "extensions"
    switches = document_of(base / "extension-enablement.json")
    folders = folders_in(base) if switches or not project else []
    settings = document_of(base.parent / "settings.json", Format.JSONC) if folders else None
    for folder in folders:
        install = document_of(folder / ".gemini-extension-install.json")
        root = absolute(text_at(install, "source")) if text_at(install, "type") == "link" else folder
        name = text_at(document_of(root / "gemini-extension.json"), "name")
        rules = list_at(switches, name, "overrides")
        if name and _is_on(rules, project or home) and not (project and _is_on(rules, home)):
            yield _extension(name, root, settings)


def _is_on(rules: list[Any], folder: Path) -> bool:
    """The last rule that fits decides."""
    for rule in map(str, reversed(rules)):
        if re.fullmatch(".*".join(map(re.escape, re.split(r"\*+", rule.removeprefix("!"), maxsplit=3))), f"{folder}/"):
            return not rule.startswith("!")
    return True


def _extension(name: str, root: Path, settings: Any) -> Plugin:
    manifest, servers = document_of(path := root / "gemini-extension.json"), {}
    for server, entry in table_at(manifest, "mcpServers").items():
        # The user's entry of the same name takes its place, or adds to it.
        if not read_entry(own := table_at(settings, "mcpServers", server)):
            servers[server] = (path, filled_in({**table_at(entry), **own}, _SPELLINGS))
    file = root / "hooks/hooks.json"
    hooks = None if at(settings, "hooksConfig", "enabled") is False else at(document_of(file), "hooks")
    variables, has_settings = {"extensionPath": str(root)}, bool(at(manifest, "settings"))
    tables = [(file, filled_in(hooks, _SPELLINGS))]
    return Plugin(name, root, variables, servers, tables, has_settings=has_settings, kind="extension")


PLUGINS = Layout(AGENT.name, project=_declare, home=functools.partial(_declare, is_home=True))
