"""An empty state that says where the damaged one went."""

import json
from typing import Any

from fallbacks.formats import JSON_FAMILY
from fallbacks.formats.kinds import Format
from fallbacks.shapes import is_blank


def empty_like(damaged: bytes, format: Format) -> dict[str, Any] | list[Any]:
    """A JSON list stays a list, as its owner expects one."""
    return [] if format is Format.JSONL or (format in JSON_FAMILY and damaged.lstrip().startswith(b"[")) else {}


def lost_with(damaged: bytes) -> str:
    return "whatever it held before it was emptied" if is_blank(damaged) else "everything"


def fresh_state(format: Format, backup: str, damaged: bytes = b"") -> bytes:
    """A valid document with no state in it."""
    note = {"note": "The state was damaged beyond repair, and healthd started a new one.", "backup": backup}
    fields = [(key, json.dumps(value)) for key, value in note.items()]
    block = "_healthd:\n" + "".join(f"  {key}: {value}\n" for key, value in fields)
    if format is Format.JSONL:
        text = json.dumps({"_healthd": note}) + "\n"
    elif format in JSON_FAMILY:
        was_list = isinstance(empty_like(damaged, format), list)
        text = json.dumps([] if was_list else {"_healthd": note}, indent=2) + "\n"
    elif format is Format.TOML:
        text = "[_healthd]\n" + "".join(f"{key} = {value}\n" for key, value in fields)
    elif format is Format.FENCED_YAML:
        text = f"# Session state\n\n```yaml\n{block}```\n"
    elif format is Format.FRONT_MATTER:
        text = f"---\n{block}---\n"
    else:
        text = block
    return text.encode()
