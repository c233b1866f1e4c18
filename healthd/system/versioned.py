"""healthd's own JSON documents. Each says which format it has, so that no release misreads a later one's."""

import json
from pathlib import Path
from typing import Any

from fallbacks.durable import write_atomic
from healthd.system.folders import private_folder

FORMAT = 1
Facts = dict[str, Any]


def pack(facts: Facts) -> Facts:
    return {"format": FORMAT, **facts}


def unpack(document: Facts) -> Facts:
    """Empty if it is of another format."""
    facts = dict(document)
    return facts if facts.pop("format", None) == FORMAT else {}


def is_newer(document: Facts) -> bool:
    return isinstance(found := document.get("format"), int) and found > FORMAT


def load(file: Path) -> Facts:
    """The document, of whatever format. Empty if it is missing or damaged."""
    try:
        document = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def read(file: Path) -> Facts:
    return unpack(load(file))


def write(file: Path, facts: Facts, *, durable: bool = True, indent: int | None = None) -> None:
    """Raises OSError."""
    private_folder(file.parent)
    write_atomic(file, json.dumps(pack(facts), indent=indent).encode(), durable=durable)
