"""A value as a new document. `fallbacks.editing` changes one that exists."""

import json
import re
from typing import Any

from fallbacks.formats.kinds import JSON_FAMILY, Format
from fallbacks.formats.readers import parse_state


def serialise(value: Any, format: Format) -> bytes:
    """Raises TypeError or ValueError unless the result can be read back."""
    # Half a surrogate pair comes out as its JSON escape.
    data = _text(value, format).encode("utf-8", "backslashreplace")
    parse_state(data, format)
    return data


def _text(value: Any, format: Format) -> str:
    if format in JSON_FAMILY:
        return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    if format is Format.JSONL:
        if not isinstance(value, list | tuple):
            raise TypeError(f"JSON Lines holds a list of records, not a {type(value).__name__}")
        # Escaped, since some readers also end a line at U+2028.
        return "".join(json.dumps(record, allow_nan=False) + "\n" for record in value)
    if format is Format.YAML:
        import yaml

        class Dumper(yaml.SafeDumper):
            """Without the types that would be read back as something else."""

        for kind in (bytes, set):
            Dumper.add_representer(kind, Dumper.represent_undefined)
        try:
            text = yaml.dump(value, Dumper=Dumper, allow_unicode=True, sort_keys=False)
            # YAML 1.1 and 1.2 disagree on whether these end a line, unless they are escaped.
            return yaml.safe_dump(value, sort_keys=False) if re.search("[\x85\u2028\u2029]", text) else text
        except yaml.YAMLError as error:
            raise TypeError(f"YAML cannot hold this value: {error.args[0]}") from None
    if format is Format.TOML:
        import tomlkit

        return tomlkit.dumps(value)
    raise ValueError(f"a value can be written as JSON, JSON Lines, YAML or TOML, not as {format}")
