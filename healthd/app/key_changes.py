"""What happened to a config's keys, in a few words that hold no value."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from healthd.workspace.losses import Keys

ABSENT: Any = object()
_SERVERS = re.compile(r"(?i)mcp_?servers")
_RULES = ("allow", "ask", "deny")
_NAMED = 3
_LONGEST_NAME = 80


class KeyChange(NamedTuple):
    keys: Keys
    old: Any
    new: Any

    @property
    def is_of_servers(self) -> bool:
        return self.depth_of_servers is not None

    @property
    def depth_of_servers(self) -> int | None:
        """How many of the keys lead to a table of MCP servers."""
        for depth, key in enumerate(self.keys, 1):
            if _SERVERS.fullmatch(str(key)) or self.keys[max(0, depth - 2) : depth] == ("mcp", "servers"):
                return depth
        return None

    @property
    def entry(self) -> Keys:
        """The keys of what is read as one: a server's whole entry, or else the value itself."""
        depth = self.depth_of_servers
        return self.keys if depth is None else self.keys[: depth + 1]

    @property
    def rank(self) -> int:
        """What a reader should hear of first has the lowest."""
        return 0 if self.is_of_servers else 1 if self.keys[-1] in _RULES or self.keys[0] == "hooks" else 2


def same(one: Any, other: Any) -> bool:
    """Python takes `true` for 1, and NaN for unlike itself. A config does neither."""
    if one is ABSENT or other is ABSENT:
        return one is other
    return _canonical(one) == _canonical(other)


def _canonical(value: Any) -> str:
    try:
        return json.dumps(value, sort_keys=True, default=str)
    except TypeError:
        # YAML's keys may be of types that have no order.
        return repr(value)


def in_words(changes: list[KeyChange]) -> str:
    """Such as "added the MCP server github; removed 2 deny rules"."""
    names: dict[tuple[str, str], list[str]] = {}
    for change in changes:
        for verb, noun, name in _phrases(change):
            names.setdefault((verb, noun), []).append(name)
    phrases = [
        " ".join(filter(None, (verb, noun and noun + "s" * (len(set(found)) > 1), listed(found))))
        for (verb, noun), found in names.items()
    ]
    return "; ".join(phrases[: _NAMED + 1]) + "; and more" * (len(phrases) > _NAMED + 1)


def listed(names: list[str]) -> str:
    # Cutting a name short could leave a part of a secret that masking no longer knows.
    names = [name if len(name) <= _LONGEST_NAME else "a long name" for name in dict.fromkeys(names)]
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else "")


def _phrases(change: KeyChange) -> Iterator[tuple[str, str, str]]:
    keys, old, new = change
    verb = "added" if old is ABSENT else "removed" if new is ABSENT else "changed"
    depth, lone = change.depth_of_servers, new if old is ABSENT else old if new is ABSENT else None
    if depth is not None and len(keys) > depth:
        yield verb if len(keys) == depth + 1 else "changed", "the MCP server", str(keys[depth])
    elif isinstance(lone, dict) and lone and (depth or keys in (("permissions",), ("hooks",), ("mcp",))):
        for key, value in lone.items():
            yield from _phrases(KeyChange((*keys, key), *((ABSENT, value) if old is ABSENT else (value, ABSENT))))
    elif all(side is ABSENT or isinstance(side, list) for side in (old, new)):
        had, has = (Counter(map(_canonical, [] if side is ABSENT else side)) for side in (old, new))
        if had == has:
            yield "reordered" if had else verb, "", _dotted(keys)
        for what, count in (("added", (has - had).total()), ("removed", (had - has).total())):
            if count:
                yield what, "", _items(keys, count)
    else:
        yield verb, "", _dotted(keys)


def _items(keys: Keys, count: int) -> str:
    plural = "s" * (count != 1)
    if keys[-1] in _RULES:
        return f"{count:,} {keys[-1]} rule{plural}"
    if keys[:-1] == ("hooks",):
        return f"{count:,} {keys[-1]} hook{plural}"
    return f"{count:,} item{plural} of {_dotted(keys)}"


def _dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))
