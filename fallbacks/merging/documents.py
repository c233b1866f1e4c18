"""Bring back what went from a structured file, and keep what is new in it."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from fallbacks.editing import MISSING, EditError, remove_value, set_value
from fallbacks.editing.paths import Keys, with_value
from fallbacks.formats import Format, parse, parse_or_none
from fallbacks.merging.lines import merge_lines
from fallbacks.text import with_line_ends_of
from fallbacks.values import identity, is_hollow

# Each edit reads the whole document again.
_MOST_BYTES_EDITED = 4 * 2**20
_STRING = r'"(?>(?:[^"\\\n]|\\.)*)"' + r"|'[^'\n]*+'"
_SLASH_COMMENTS = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_HASH_COMMENTS = re.compile(rf'""".*?"""|{_STRING}|(?<!\S)(#[^\r\n]*)', re.DOTALL)


def merge_documents(earlier: bytes, present: bytes, format: Format, never_restore: Collection[str] = ()) -> bytes:
    """Both must parse. Where both have a value, the present one wins. The result keeps the earlier layout."""
    was = whole = parse(earlier, format)
    if isinstance(was, dict):
        was = {key: value for key, value in was.items() if key not in never_restore}
    merged = _merge(was, parse(present, format))
    if isinstance(merged, dict):
        merged = {key: merged[key] for key in [*whole, *merged] if key in merged}
    edits = list(_edits(whole, merged, ()))
    if edits and format is not Format.JSON:
        by_line = merge_lines(earlier, present)
        if parse_or_none(by_line, format) == merged:
            return by_line
    data = _edited(earlier, format, edits)
    if data is None:
        data = _with_comments_of(earlier, _written_anew(merged, format, earlier), format)
    return _with_comments_of(present, data, format)


def with_values(data: bytes, format: Format, edits: Iterable[tuple[Keys, Any]]) -> bytes:
    """`data` with each value at its keys, or none there for MISSING. As far as can be, all other bytes stay."""
    edits = list(edits)
    if (edited := _edited(data, format, edits)) is not None:
        return edited
    wanted = parse(data, format)
    for keys, value in edits:
        wanted = with_value(wanted, keys, value)
    for is_quoted in (False, True) if format is Format.YAML else ():
        edited = _edited_yaml(data, edits, is_quoted)
        if parse_or_none(edited, format) == wanted:
            return edited
    return _with_comments_of(data, _written_anew(wanted, format, data), format)


def _edited_yaml(data: bytes, edits: list[tuple[Keys, Any]], is_quoted: bool) -> bytes:
    """It may be wrong, as where a value is an alias, so the caller checks it."""
    import yaml

    text, places = data.decode(), []
    root = yaml.compose(text, yaml.SafeLoader)
    for keys, value in edits:
        node = root
        for key in keys:
            members = {}
            if isinstance(node, yaml.MappingNode):
                members = {str(name.value): inner for name, inner in node.value}
            elif isinstance(node, yaml.SequenceNode):
                members = {str(index): inner for index, inner in enumerate(node.value)}
            node = members.get(str(key))
        if node:
            is_plain = isinstance(value, str) and not is_quoted
            written = value if is_plain else json.dumps(value, ensure_ascii=False, default=str)
            places.append((node.start_mark.index, node.end_mark.index, written))
    for start, end, written in sorted(places, reverse=True):
        text = text[:start] + written + text[end:]
    return text.encode(errors="backslashreplace")


def stale_values(base: Any, was: Any, now: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """The values that `now` has only because it was made from `base`, each as it is in `was`, which came later."""
    if isinstance(base, dict) and isinstance(was, dict) and isinstance(now, dict):
        for key in [key for key in was if key in base and key in now and was[key] != now[key]]:
            yield from stale_values(base[key], was[key], now[key], (*keys, key))
    elif now == base:
        yield keys, was


def _merge(was: Any, now: Any) -> Any:
    if isinstance(was, dict) and isinstance(now, dict):
        # Half of an old server's entry and half of a new one's would be neither.
        if any(key in now and now[key] != was.get(key) for key in ("command", "url")):
            return now
        merged = {key: _merge(value, now[key]) if key in now and key != "args" else value for key, value in was.items()}
        return merged | {key: value for key, value in now.items() if key not in was or key == "args"}
    if isinstance(was, list) and isinstance(now, list):
        if all(isinstance(one, dict) and isinstance(one.get("hooks"), list) for one in (*was, *now)):
            return _merge_hooks(was, now)
        present, known = {identity(item): item for item in now}, set(map(identity, was))
        back = [_merge(item, present.get(identity(item), item)) for item in was]
        return back + [item for item in now if identity(item) not in known]
    return was if is_hollow(now) else now


def _merge_hooks(was: list[Any], now: list[Any]) -> list[Any]:
    """A group that lost some of its hooks is still that group. Beside its old self, the rest would run twice."""
    merged, new = [dict(group) for group in was], []
    for group in now:
        hooks = {_command_of(hook): hook for hook in group["hooks"]}
        alike = [one for one in merged if one.get("matcher") == group.get("matcher")]
        same = [one for one in alike if any(_command_of(hook) in hooks for hook in one["hooks"])]
        for one in same:
            one.update(group, hooks=[hooks.pop(_command_of(hook), hook) for hook in one["hooks"]])
        if same:
            same[0]["hooks"] += hooks.values()
        elif group not in merged and (hooks or not alike):
            new.append(group)
    return merged + new


def _command_of(hook: Any) -> str:
    return repr(hook["command"]) if isinstance(hook, dict) and "command" in hook else identity(hook)


def _edits(was: Any, wanted: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    if isinstance(was, dict) and isinstance(wanted, dict):
        yield from (((*keys, key), MISSING) for key in was if key not in wanted)
        for key, value in wanted.items():
            yield from _edits(was.get(key, MISSING), value, (*keys, key))
    elif isinstance(was, list) and isinstance(wanted, list) and len(wanted) >= len(was):
        for index, value in enumerate(wanted):
            yield from _edits(was[index] if index < len(was) else MISSING, value, (*keys, index))
    elif repr(was) != repr(wanted):
        yield keys, wanted


def _edited(data: bytes, format: Format, edits: list[tuple[Keys, Any]]) -> bytes | None:
    # In YAML, an edit may leave null for an empty table, and a merge must be exact.
    if len(edits) * len(data) > _MOST_BYTES_EDITED or (edits and format is Format.YAML):
        return None
    try:
        for keys, value in edits:
            data = remove_value(data, format, keys) if value is MISSING else set_value(data, format, keys, value)
    except EditError:
        return None
    return data


def _written_anew(value: Any, format: Format, like: bytes) -> bytes:
    if format is Format.YAML:
        import yaml

        text = yaml.safe_dump(value, sort_keys=False, allow_unicode=True)
    elif format is Format.TOML:
        import tomlkit

        text = tomlkit.dumps(value)
    else:
        indent = re.search(rb"\n([ \t]+)", like)
        text = json.dumps(value, indent=indent and indent[1].decode(), ensure_ascii=False) + "\n" * like.endswith(b"\n")
    # A lone surrogate can stand only in a JSON string, where its escape means the same.
    return with_line_ends_of(like, text).encode(errors="backslashreplace")


def _with_comments_of(source: bytes, data: bytes, format: Format) -> bytes:
    """Comments that have lost their place go to the end."""
    if format is Format.JSON:
        return data
    pattern = _HASH_COMMENTS if format in (Format.TOML, Format.YAML) else _SLASH_COMMENTS
    kept = set(pattern.findall(data.decode()))
    orphans = [comment for comment in pattern.findall(source.decode()) if comment and comment not in kept]
    if not orphans:
        return data
    newline = with_line_ends_of(data, "\n")
    commented = data + (newline * (not data.endswith(b"\n")) + newline.join(orphans) + newline).encode()
    return commented if parse_or_none(commented, format) == parse(data, format) else data
