"""An empty state that says where the damaged one went."""

import json

from fallbacks.formats import JSON_FAMILY
from fallbacks.formats.kinds import Format


def fresh_state(format: Format, backup: str, damaged: bytes = b"") -> bytes:
    """A valid document with no state in it. A JSON list stays a list, as its owner expects one."""
    note = {"note": "The state was damaged beyond repair, and healthd started a new one.", "backup": backup}
    fields = [(key, json.dumps(value)) for key, value in note.items()]
    block = "_healthd:\n" + "".join(f"  {key}: {value}\n" for key, value in fields)
    if format is Format.JSONL:
        text = json.dumps({"_healthd": note}) + "\n"
    elif format in JSON_FAMILY:
        was_list = damaged.lstrip().startswith(b"[")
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
