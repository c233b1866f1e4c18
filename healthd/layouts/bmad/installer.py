"""What rebuilding an install from its package needs, whatever the version."""

import datetime
import hashlib
from pathlib import Path
from typing import Any

from fallbacks.formats import format_for
from fallbacks.stand_ins import is_stand_in
from healthd.documents import parsed
from healthd.layouts.bmad.releases import Archive, Shipped
from healthd.probes.files import read_state


def below(archive: Archive, folder: str) -> dict[str, Shipped]:
    return {name.removeprefix(f"{folder}/"): one for name, one in archive.items() if name.startswith(f"{folder}/")}


def surviving(path: Path) -> Any:
    """What a file of the install says. A stand-in says nothing."""
    data = read_state(path).data
    return None if is_stand_in(data) else parsed(data, format_for(path.name))


def sha(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def as_yaml(document: object) -> bytes:
    import yaml

    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=1000).encode()
