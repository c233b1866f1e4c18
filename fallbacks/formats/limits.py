"""How much a document may ask of its reader. Each limit is far above what real files need."""

import itertools
import re

from fallbacks.formats.errors import LimitError

MAX_BYTES = 32 * 2**20
"""Of a document, or of one line of JSON Lines."""
MAX_YAML_CHARACTERS = 16 * 2**20
MAX_DEPTH = 200
MAX_ALIAS_NODES = 1_000_000
"""How many nodes a YAML document's aliases may stand for, all together."""

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


def too_deep() -> LimitError:
    return LimitError(f"nested deeper than the limit of {MAX_DEPTH} levels")


def check_size(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise LimitError(f"larger than the limit of {limit >> 20} MiB")


def check_json_depth(text: str) -> None:
    """For valid JSON. This counts brackets in bulk, which is much faster than walking the value."""
    if len(text) <= 2 * MAX_DEPTH or text.count("[") + text.count("{") <= MAX_DEPTH:
        return
    unescaped = text.encode("ascii", "ignore").replace(b"\\\\", b"").replace(b'\\"', b"")
    brackets = re.sub(rb'"[^"]*"', b"", unescaped.translate(None, _NOT_STRUCTURE).replace(b'""', b""))
    if max(itertools.accumulate(map(_STEP.__getitem__, brackets)), default=0) > MAX_DEPTH:
        raise too_deep()


def check_depth(value: object) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [one for one in level if isinstance(one, dict | list)]
        if not level:
            return
        level = [child for one in level for child in (one.values() if isinstance(one, dict) else one)]  # type: ignore[attr-defined]
    raise too_deep()
