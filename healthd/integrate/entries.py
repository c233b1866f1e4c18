"""Put healthd's entries into one config, or take them out. Only bytes go in and out."""

import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from fallbacks.editing import MISSING, EditError, Key, lookup, remove_value, set_value
from fallbacks.formats import Format, parse
from healthd.documents import text_at
from healthd.layouts.integration import ASKING_MARK, IN_A_SHELL, SERVER, ConfigEntry, Hook, RequiredKey, Rule, Server

_CALLS_HOOK = re.compile(r"""healthd["']? hook \w+""")
_OUR_HOOK = re.compile(r".*healthd'? hook [\w-]+( --project)? 2>/dev/null \|\| true", re.DOTALL)
Keys = tuple[Key, ...]


@dataclass
class Original:
    """What a config held before healthd came, which removal must leave."""

    existed: bool
    had: list[list[Key]] = field(default_factory=list)
    """The tables, lists, rules and keys that healthd would otherwise have added."""
    server: Any = None
    """The server's entry as healthd last wrote it."""


class ConfigEditor:
    def __init__(self, data: bytes, format: Format, settings: Sequence[ConfigEntry]) -> None:
        self.data = data
        self.kept: list[str] = []
        """Entries under healthd's name that are the user's."""
        self._format = format
        self._settings = settings
        self._document = parse(data, format)
        self._hollows: list[Any] = [{}, [], MISSING, *[None] * (format is Format.YAML)]
        if not isinstance(self._document, dict) and not (format is Format.YAML and self._document is None):
            raise EditError("it does not hold an object")

    def as_found(self, existed: bool) -> Original:
        """Where healthd is in there already, as in a teammate's clone, nothing is known of the time before."""
        servers = [setting for setting in self._settings if isinstance(setting, Server)]
        if self._has_our_hook() or any(self._at(_keys(server)) == _written(server) for server in servers):
            return Original(existed=False)
        wanted = [_keys(setting) for setting in self._settings]
        places = {keys[:length] for keys in wanted for length in range(1, len(keys) + 1)}
        had = [keys for keys in sorted(places) if self._at(keys) is not MISSING]
        rules = [(*one.keys, one.text) for one in self._settings if isinstance(one, Rule) and self._has(one)]
        return Original(existed, [list(keys) for keys in [*had, *rules]])

    def add(self, before: Original) -> None:
        for setting in self._settings:
            keys = _keys(setting)
            if isinstance(setting, Server):
                self._add_server(setting, before)
            elif isinstance(setting, Hook):
                self._add_hook(setting)
            elif isinstance(setting, Rule):
                if not self._has(setting):
                    self._append(keys, setting.text)
            elif self._at(keys) is MISSING:
                self._set(keys, setting.value)

    def remove(self, before: Original | None) -> None:
        had = before.had if before else []
        # Anyone might have written a rule. With no record, only a hook beside it shows whose it is.
        has_our_rules = before is not None or self._has_our_hook()
        is_touched = False
        for setting in reversed(self._settings):
            keys, was = _keys(setting), self.data
            if isinstance(setting, Server):
                self._remove_server(setting, before)
            elif isinstance(setting, Hook):
                self._remove_hook(setting)
            elif isinstance(setting, Rule):
                if has_our_rules and self._has(setting) and [*keys, setting.text] not in had:
                    self._remove((*keys, self._at(keys).index(setting.text)))
            elif is_touched and list(keys) not in had:
                # Entries that the user has added since may depend on it.
                is_last = self._document == {setting.key: setting.value}
                if is_last or (before and before.existed and self._at(keys) == setting.value):
                    self._remove(keys)
            is_touched |= self.data != was
            while self.data != was and keys and list(keys) not in had and self._at(keys) in self._hollows:
                self._remove(keys)
                keys = keys[:-1]

    def _add_server(self, server: Server, before: Original) -> None:
        entry, present = _written(server), self._at(_keys(server))
        if present in (MISSING, entry) or (before.server and present == before.server):
            self._set(_keys(server), entry)
            before.server = entry
        else:
            self.kept.append(f"the MCP entry `{SERVER}`")

    def _add_hook(self, hook: Hook) -> None:
        present = list(self._handlers(hook))
        for keys, handler in present:
            if _is_ours(handler):
                self._set((*keys, "command"), hook.handler["command"])
                return
        # One that the user wrote by hand does the same job.
        if not any(_CALLS_HOOK.search(handler["command"]) for _, handler in present):
            self._append(_keys(hook), hook.handler if hook.group is None else {**hook.group, "hooks": [hook.handler]})

    def _remove_hook(self, hook: Hook) -> None:
        for keys, handler in reversed(list(self._handlers(hook))):
            if _is_ours(handler):
                is_alone = hook.group is not None and len(self._at(keys[:-1])) == 1
                self._remove(keys[:-2] if is_alone else keys)

    def _remove_server(self, server: Server, before: Original | None) -> None:
        entry = self._at(_keys(server))
        if entry is MISSING:
            return
        if before.server == entry if before else _is_like(entry, server):
            self._remove(_keys(server))
        else:
            self.kept.append(f"the MCP entry `{SERVER}`")

    def _has_our_hook(self) -> bool:
        hooks = [setting for setting in self._settings if isinstance(setting, Hook)]
        return any(_is_ours(handler) for hook in hooks for _, handler in self._handlers(hook))

    def _handlers(self, hook: Hook) -> Iterator[tuple[Keys, dict[str, Any]]]:
        lists = [_keys(hook)] if hook.group is None else [(*keys, "hooks") for keys in self._items(_keys(hook))]
        for keys in (item for of_handlers in lists for item in self._items(of_handlers)):
            if isinstance(self._at((*keys, "command")), str):
                yield keys, self._at(keys)

    def _items(self, keys: Keys) -> list[Keys]:
        items = self._at(keys)
        return [(*keys, index) for index in range(len(items) if isinstance(items, list) else 0)]

    def _has(self, rule: Rule) -> bool:
        return any(self._at(keys) == rule.text for keys in self._items(rule.keys))

    def _at(self, keys: Keys) -> Any:
        return lookup(self._document, keys)

    def _append(self, keys: Keys, value: Any) -> None:
        self._set((*keys, len(self._items(keys))), value)

    def _set(self, keys: Keys, value: Any) -> None:
        try:
            self._take(set_value(self.data, self._format, keys, value))
        except EditError as error:
            raise EditError(f"under `{'.'.join(key for key in keys if isinstance(key, str))}`, {error}") from None

    def _remove(self, keys: Keys) -> None:
        self._take(remove_value(self.data, self._format, keys))

    def _take(self, data: bytes) -> None:
        self.data, self._document = data, parse(data, self._format)


def _keys(setting: ConfigEntry) -> Keys:
    if isinstance(setting, Server):
        return (*setting.shape.table, SERVER)
    if isinstance(setting, Hook):
        return ("hooks", setting.event)
    return (setting.key,) if isinstance(setting, RequiredKey) else setting.keys


def _is_ours(handler: dict[str, Any]) -> bool:
    command = handler["command"]
    if command.startswith(IN_A_SHELL):
        with contextlib.suppress(ValueError):
            command = shlex.split(command)[-1]
    return ASKING_MARK in command or _OUR_HOOK.fullmatch(command) is not None


def _written(server: Server) -> Any:
    return server.shape.from_usual(server.entry)


def _is_like(entry: Any, ours: Server) -> bool:
    """As another healthd, installed elsewhere, would have written it."""
    command = text_at(ours.shape.to_usual(entry), "command")
    return PurePath(command).name == "healthd" and ours.shape.from_usual({**ours.entry, "command": command}) == entry
