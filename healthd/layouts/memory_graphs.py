"""The file in which the reference memory server, or one like it, keeps its graph."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.documents import parsed, table_at
from healthd.layouts import Layout
from healthd.layouts.survey import Survey
from healthd.mcp_entries.config import McpConfig
from healthd.mcp_entries.entry import expand_value, flag_values, read_entry
from healthd.model import Role, Traits
from healthd.probes import globs
from healthd.probes.files import exists, is_folder, is_inside, is_within, read_state, signature
from healthd.system import places

_GRAPH = Traits(shrinks=True, is_identity=True)
_VARIABLE, _FLAG, _PACKAGE = "MEMORY_FILE_PATH", "--memory-path", "server-memory"
_DEFAULTS = ("memory.jsonl", "memory.json")
_BESIDE_THE_PROGRAM = f"node_modules/@modelcontextprotocol/{_PACKAGE}/dist"


def _named(survey: Survey) -> None:
    for config in [one for one in survey.declarations if isinstance(one, McpConfig)]:
        if survey.is_at_home or is_within(config.path, survey.root):
            # A config may be too busy to be an input.
            names = survey.asking(functools.partial(_in_file, config, survey.root))
            if names is None:
                names = tuple(_graphs(config, survey.document(config.path, config.format), survey.root))
            for path in map(Path, names):
                may_copy = survey.is_at_home or is_inside(os.path.realpath(path), survey.root)
                if may_copy and not is_folder(path):
                    survey.guard_if_present(path, Role.RESOURCE, Format.BINARY, traits=_GRAPH)


def _home(survey: Survey) -> None:
    _named(survey)
    cache = survey.root / ".npm/_npx"
    parts = globs.split(f"*/{_BESIDE_THE_PROGRAM}/*.json*")
    found = survey.asking(lambda: set(globs.find(str(cache), parts, lambda *_: None)))
    for path in sorted(found.union(survey.remembered_under(cache))):
        survey.guard(Path(path), Role.RESOURCE, Format.BINARY, traits=_GRAPH)


def _in_file(config: McpConfig, root: Path) -> tuple[str, ...] | None:
    """None while it cannot be read."""
    return _in_version(config, root, signature(config.path))


@functools.lru_cache(maxsize=512)
def _in_version(config: McpConfig, root: Path, _signature: int | None) -> tuple[str, ...] | None:
    data = read_state(config.path).data
    if data.strip() and not any(word.encode() in data for word in (_VARIABLE, _FLAG, _PACKAGE)):
        return ()
    document = parsed(data, config.format)
    return tuple(_graphs(config, document, root)) if document else None


def _graphs(config: McpConfig, document: Any, root: Path) -> Iterator[str]:
    tables = [(str(root), config.entries_in(document))]
    # The user's config may have a table of servers for each project, under that project's path.
    for section in table_at(document).values() if not config.in_project else ():
        tables += [(key, config.entries_in(one)) for key, one in table_at(section).items() if str(key).startswith("/")]
    for folder, entries in tables:
        variables = {"HOME": places.user_home(), "workspaceFolder": folder}
        for entry in filter(None, map(read_entry, entries.values())):
            words = [expand_value(word, variables) for word in entry.command]
            named = [expand_value(entry.env.get(_VARIABLE, ""), variables), *flag_values(words, _FLAG)]
            # It takes any other name from the folder of its own program.
            programs = [os.path.join(folder, word) for word in words if _PACKAGE in word and word[0] in "/."]
            beside = [os.path.dirname(os.path.realpath(one)) for one in programs if exists(one)]
            for name in [one for one in named if one and "\0" not in one] or _DEFAULTS:
                paths = [name] if os.path.isabs(name) else [os.path.join(one, name) for one in beside]
                yield from map(os.path.normpath, paths)


LAYOUT = Layout("memory-graph", _named, _home, home_has_markers=True, precedence=70)
