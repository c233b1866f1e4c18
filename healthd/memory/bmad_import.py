"""Import the file to which the memory-enhanced BMAD fork writes while its server is down. It is only read."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fallbacks.formats import Format, LimitError, ParseError, decode_text, parse
from healthd.errors import HealthdError
from healthd.memory.delivery import queueing
from healthd.memory.servers import Server
from healthd.model import Kind, sha_of
from healthd.probes.files import read_state
from healthd.workspace.scope import Scope

_FILES = (".ai/memory-fallback.json", ".bmad/memory/fallback-storage.json")
_LISTS = ("memories", "patterns", "decisions", "insights")
_TOPIC = "memory-import"


def files_in(scope: Scope) -> list[Path]:
    paths = (scope.root / name for name in _FILES)
    return [path for path in paths if os.path.isfile(path) and scope.holds(os.path.realpath(path))]


def take_in(scope: Scope, server: Server, file: Path) -> int:
    """Queue each entry that has not been imported before. Returns how many."""
    texts = {sha_of(text.encode(errors="replace"))[:16]: text for text in _texts(_read(file))}
    done = set(scope.store.notes.get(scope.key, _TOPIC, server.target.key) or ())
    new = {id: {"text": text, "workspace": str(scope.key)} for id, text in texts.items() if id not in done}
    if new:
        with queueing(scope, server) as queue:
            queue.put_all(new)
        scope.store.notes.put(scope.key, _TOPIC, server.target.key, sorted(done | new.keys()))
    return len(new)


def _read(file: Path) -> Any:
    state = read_state(file)
    if state.kind is not Kind.FILE:
        raise HealthdError("bad_import", f"{file} cannot be read: {state.problem}.")
    try:
        return parse(decode_text(state.data).encode(), Format.JSON) if state.data.strip() else {}
    except (ParseError, LimitError) as error:
        raise HealthdError("bad_import", f"{file} is not valid JSON: {error}. Try `healthd salvage` on it.") from None


def _texts(document: Any) -> Iterator[str]:
    tables = document if isinstance(document, dict) else {"memories": document}
    for name, table in tables.items():
        for entry in table if isinstance(table, list) else table.values() if isinstance(table, dict) else ():
            keys = ("content", "memory", "text") if isinstance(entry, dict) and name != "preferences" else ()
            # Agents write this file too, under headings of their own. There, only what holds a text is a memory.
            content = next((entry[key] for key in keys if key in entry), entry if name in _LISTS else None)
            if content and (text := content if isinstance(content, str) else _json(content)).strip():
                yield text
    if isinstance(preferences := tables.get("preferences"), dict):
        yield from (f"Preference {name}: {_json(value)}" for name, value in preferences.items())


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
