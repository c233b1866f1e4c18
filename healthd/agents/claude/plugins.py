"""The servers and hooks of Claude Code's enabled plugins."""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from healthd.agents.claude import AGENT
from healthd.agents.claude.places import own_folder
from healthd.documents import at, list_at, table_at, text_at
from healthd.layouts import Layout
from healthd.layouts.plugins import MOST_PLUGINS, Plugin, Plugins, document_of
from healthd.layouts.survey import Survey, join, moved_to
from healthd.probes.files import exists, is_within
from healthd.system import places


def _declare(survey: Survey, *, is_home: bool = False) -> None:
    survey.declare(Plugins(AGENT.name, functools.partial(_enabled, None if is_home else survey.root)))


def _enabled(project: Path | None) -> Iterator[Plugin]:
    own = own_folder(Path(places.user_home()))
    base = moved_to("CLAUDE_CODE_PLUGIN_CACHE_DIR") or own / "plugins"
    if not (installed := table_at(document_of(base / "installed_plugins.json"), "plugins")):
        return
    shared = [project / ".claude" / name for name in ("settings.json", "settings.local.json")] if project else []
    settings = [document_of(path) for path in (own / "settings.json", *shared)]
    switches = {id: is_on for one in settings for id, is_on in table_at(one, "enabledPlugins").items()}
    has_hooks = not any(at(one, "disableAllHooks") is True for one in settings)
    for id in [id for id in installed if switches.get(id)][:MOST_PLUGINS]:
        # The registry's first version has one install for each plugin, with no scope.
        installs = list_at(installed, id) or [installed[id]]
        for_all = [one for one in installs if not text_at(one, "projectPath")]
        here = [one for one in installs if project and text_at(one, "projectPath") == str(project)]
        is_the_homes = project and for_all and at(settings[0], "enabledPlugins", id)
        if (install := next(iter(here + for_all), None)) and not is_the_homes and (root := _root(base, id, install)):
            plugin = _plugin(base, id, root, table_at(install, "entryDeclarations"))
            yield plugin if has_hooks else plugin._replace(hooks=())


def _root(base: Path, id: str, install: Any) -> Path | None:
    """A plugin from a marketplace that is a local folder runs from there, and not from its copy."""
    if source := text_at(install, "entryDeclarations", "relativeSource"):
        market = at(document_of(base / "known_marketplaces.json"), id.rpartition("@")[2])
        if text_at(market, "source", "source") == "directory" and (folder := text_at(market, "installLocation")):
            return join(Path(folder), source)
    return Path(path) if os.path.isabs(path := text_at(install, "installPath")) else None


def _plugin(base: Path, id: str, root: Path, of_the_market: dict[str, Any]) -> Plugin:
    manifest = table_at(document_of(path := root / ".claude-plugin/plugin.json"))
    name = text_at(manifest, "name") or id.partition("@")[0]
    variables = {"CLAUDE_PLUGIN_ROOT": str(root)}
    if exists(data := base / "data" / re.sub(r"[^\w-]", "-", id)):
        variables["CLAUDE_PLUGIN_DATA"] = str(data)

    def tables(key: str, usual: str) -> Iterator[tuple[Path, Any]]:
        """From the usual file, and from those that are named. A table may also stand in place of a name."""
        if exists(file := root / usual):
            yield file, _within(document_of(file), key)
        for source, document in ((path, manifest), (base / "installed_plugins.json", of_the_market)):
            for one in list_at(document, key) or filter(None, [document.get(key)]):
                if isinstance(one, str):
                    is_read = is_within(file := join(root, one), root) and one.endswith(".json")
                    yield file, _within(document_of(file), key) if is_read else None
                else:
                    yield source, _within(one, key)

    of_servers = list(tables("mcpServers", ".mcp.json"))
    servers = {
        f"plugin:{name}:{server}": (file, _with_variables(entry, variables))
        for file, table in of_servers
        for server, entry in table_at(table).items()
    }
    is_unread = any(table is None for _, table in of_servers)
    unread = "it names a bundle, or a file that healthd cannot read" * is_unread
    hooks = list(tables("hooks", "hooks/hooks.json"))
    return Plugin(name, root, variables, servers, hooks, unread, has_settings=bool(manifest.get("userConfig")))


def _within(document: Any, key: str) -> Any:
    """A file may leave out the key above its table."""
    return document.get(key, document) if isinstance(document, dict) else None


def _with_variables(entry: Any, variables: dict[str, str]) -> Any:
    return {**entry, "env": {**variables, **table_at(entry, "env")}} if text_at(entry, "command") else entry


PLUGINS = Layout(AGENT.name, project=_declare, home=functools.partial(_declare, is_home=True))
