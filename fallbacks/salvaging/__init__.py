"""Recover what a damaged document still holds, and invent nothing."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from fallbacks.formats import Format, decode_text, parse, parses

_CLOSERS = {Format.FENCED_YAML: ["```\n"], Format.FRONT_MATTER: ["---\n"], Format.JSON: ["}", "}}", "]"]}


@dataclass(frozen=True)
class Salvage:
    """`text` always parses. `complete` means that nothing was lost, guessed or taken from elsewhere."""

    text: str
    complete: bool
    lost: tuple[str, ...] = ()
    """What the damage destroyed and no source could supply, or supply only in an older form."""
    mends: tuple[str, ...] = ()
    """The lossless corrections that were made."""
    from_history: tuple[str, ...] = ()
    """The parts that came from the last good copy."""
    recovered: bool = True
    """Whether any of the damaged document's own content is in `text`."""


def merge_cut(data: bytes, format: Format | str, last_good: bytes, *, never_restore: Collection[str] = ()) -> Salvage:
    """For a file that was cut but still parses. What is intact wins, and the rest comes from `last_good`.

    The top-level keys in `never_restore` are not taken from `last_good`.
    """
    format = Format(format)
    whole = data.splitlines(keepends=True)[: data.count(b"\n")]
    old = last_good.splitlines(keepends=True)
    resume = next((n + 1 for n in reversed(range(len(old))) if whole and old[n] == whole[-1]), len(whole))
    merged = last_good if last_good.startswith(data) else b"".join(whole + old[resume:])
    if not parses(merged, format):
        return Salvage(decode_text(data), False, ("everything after the cut",))
    if never_restore and format is Format.JSON and isinstance(value := parse(merged, format), dict):
        merged = json.dumps({key: value[key] for key in value if key not in never_restore}, indent=2).encode()
    return Salvage(decode_text(merged), False, from_history=(f"everything after line {len(whole)}",))


def salvage(
    data: bytes, format: Format | str, last_good: bytes | None = None, *, never_restore: Collection[str] = ()
) -> Salvage:
    """Raises LimitError past the limits on size, depth and alias expansion."""
    format = Format(format)
    if parses(data, format):
        return Salvage(data.decode("utf-8", "replace"), True)
    text = decode_text(data).rstrip("\0")
    if parses(text.encode(), format):
        return Salvage(text, True, mends=("re-encoded as plain UTF-8",))
    lines = text.split("\n")[:-1]
    for keep in range(len(lines), max(0, len(lines) - 50), -1):
        head = "\n".join(lines[:keep]).rstrip(",") + "\n"
        for closer in ["", *_CLOSERS.get(format, [])]:
            if parses((head + closer).encode(), format):
                return Salvage(head + closer, False, (f"everything after line {keep}",))
    return Salvage("{}\n" if format.startswith("json") else "", False, ("everything",), recovered=False)
