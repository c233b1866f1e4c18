"""How two versions of a config differ, in what a person adds and removes: servers, hooks, rules, settings."""

import fnmatch
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from fallbacks.editing.paths import MISSING
from fallbacks.values import identity, is_hollow
from healthd.model import Traits
from healthd.redact import mask, printable
from healthd.redact.spans import compiled
from healthd.workspace.losses import Keys, is_allow_list

_DENIES = r"(?i)den(y|ied)|disallowed|blocked|(exclude|disable)d?(_?tools)?$"
_BOOKKEEPING = r"last[A-Z_]|.*[a-z](At|_at)$"
_SCRIPT = r"(?<![\w=-])[\w.-]{1,40}\.(?:sh|py|js|mjs|ts)\b"
_COMMANDS = ("args", "command", "notify")
_LONGEST_RULE = 80


class Sort(Enum):
    HOOK = auto()
    DENY_RULE = auto()
    ENTRY = auto()
    """A server, another table, or a rule that asks."""
    SETTING = auto()
    """A plain value, alone or in a list."""
    ALLOW_LIST = auto()


class Item(NamedTuple):
    """Stands for a key, in a list."""

    identity: str
    matcher: str | None = None
    """Set for a hook."""


class Difference(NamedTuple):
    keys: Keys
    was: Any
    now: Any
    """Either may be MISSING."""
    server: Keys = ()
    """The server or hook that it lies inside, if any."""

    @property
    def is_loss(self) -> bool:
        return self.now is MISSING

    @property
    def value(self) -> Any:
        return self.now if self.was is MISSING else self.was

    @property
    def sort(self) -> Sort:
        *above, last = self.keys
        parent = str(above[-1]) if above else ""
        if isinstance(last, Item) and last.matcher is not None:
            return Sort.HOOK
        if isinstance(self.value, dict) and above[:1] == ["hooks"] and parent in ("entries", "mappings"):
            return Sort.HOOK
        if (isinstance(last, Item) and compiled(_DENIES).match(parent)) or _says_deny(self.value):
            return Sort.DENY_RULE
        if is_allow_list(last, self.value):
            return Sort.ALLOW_LIST
        return Sort.ENTRY if isinstance(self.value, dict) or parent == "ask" else Sort.SETTING

    @property
    def name(self) -> str:
        """Keys, and no values but a rule and a script's name, since values may be secrets."""
        place, last = ".".join(str(key) for key in self.keys if not isinstance(key, Item)), self.keys[-1]
        if self.sort is Sort.ALLOW_LIST:
            place = f"items of {place}"
        elif isinstance(last, Item) and last.matcher is not None:
            script = compiled(_SCRIPT).search(last.identity)
            place = (
                f"the {self.keys[-2]} hook{f' {script[0]}' if script else ''}{last.matcher and f' for {last.matcher}'}"
            )
        elif isinstance(last, Item):
            is_told = self.sort is Sort.DENY_RULE and isinstance(self.value, str) and len(self.value) <= _LONGEST_RULE
            label = self.value if is_told else self.value.get("id") if isinstance(self.value, dict) else None
            place = f"{mask(str(label))} in {place}" if label else f"items of {place or 'its list'}"
        return printable(place)


class Differ:
    def __init__(self, traits: Traits) -> None:
        self._sections = traits.key_sections
        self._ignored = re.compile("|".join([_BOOKKEEPING, *map(fnmatch.translate, traits.disposable_keys)]))

    def between(self, was: Any, now: Any, keys: Keys = (), server: Keys = ()) -> Iterator[Difference]:
        if was == now or all(one is MISSING or is_hollow(one) for one in (was, now)):
            return
        before, after = self._members(was, keys), self._members(now, keys)
        if before is not None and after is not None:
            server = server or (keys if keys and _is_a_server(was) else ())
        elif MISSING not in (was, now) or not self._is_a_collection(now if was is MISSING else was, keys):
            yield Difference(keys, was, now, server)
            return
        before, after = before or {}, after or {}
        for key in before | after:
            yield from self.between(before.get(key, MISSING), after.get(key, MISSING), (*keys, key), server)

    def _members(self, value: Any, keys: Keys) -> dict[Any, Any] | None:
        """None for what changes as a whole."""
        if isinstance(value, dict):
            return {key: inner for key, inner in value.items() if not self._ignored.match(str(key))}
        if not isinstance(value, list) or (keys and (keys[-1] in _COMMANDS or is_allow_list(keys[-1], value))):
            return None
        if keys[:1] == ("hooks",) and len(keys) == 2 and keys[1] != "mappings":
            return dict(pair for group in value for pair in _hooks_in(group))
        return {Item(identity(item)): item for item in value}

    def _is_a_collection(self, value: Any, keys: Keys) -> bool:
        """Whether it is several things when it comes or goes whole, as `hooks` is and a server is not."""
        if not isinstance(value, dict):
            return self._members(value, keys) is not None
        if any(section[: len(keys)] == keys for section in self._sections) or keys[-1] == "env":
            return True
        if _is_a_server(value) or isinstance(keys[-1], Item) or keys[:-1] in self._sections:
            return False
        has_rules = any(isinstance(one, list) and compiled(_DENIES).match(str(key)) for key, one in value.items())
        return has_rules or len(value) == 1 or set(map(type, value.values())) in ({dict}, {bool}, {list})


def _hooks_in(group: Any) -> Iterator[tuple[Item, Any]]:
    if not isinstance(group, dict):
        yield Item(identity(group)), group
        return
    for hook in group["hooks"] if isinstance(group.get("hooks"), list) else [group]:
        command = hook.get("command") if isinstance(hook, dict) else None
        yield Item(str(command or identity(hook)), str(group.get("matcher") or "")), hook


def _is_a_server(value: dict[Any, Any]) -> bool:
    return any(key in value for key in ("command", "url", "httpUrl"))


def _says_deny(value: Any) -> bool:
    return bool((value.get("decision") if isinstance(value, dict) else value) == "deny")
