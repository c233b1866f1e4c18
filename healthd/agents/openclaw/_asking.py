"""Ask OpenClaw about a copy, and read its reply."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fallbacks.editing.paths import MISSING, lookup, with_value
from healthd.documents import at, json_in, list_at, table_at, text_at
from healthd.key_tables import replies
from healthd.model import Complaint, Effect, Key, sha_of
from healthd.system.sandbox import Sandbox

_VARIABLE = r"\$\{[A-Z_]"
_OF_A_PATH = r"(?:^|[a-z](?=[A-Z]))(?i:workspace|dirs?|directory|file|filepath|store|root|cwd)$"
_OF_A_PLUGIN = r"(?i)plugin not found|unknown (?:channel id|heartbeat target|.*provider)|not installed"
_UNKNOWN_KEYS = r"Unrecognized keys?: (.*)|must not have additional properties: (.*)"
_IS_UNKNOWN = "is not a setting that OpenClaw knows"
# Any command that is refused for a bad config lists the legacy keys. This one does nothing before that.
_REFUSED_COMMAND = ("worktrees", "list")
_KEEPS_IT_INVALID = {"healthdCopy": True}
_OWNERSHIP = ("agents", "ownership")
"""It adds this by itself where several agents need it."""
_LEGACY_IN_A_CHANNEL = ("streamMode", "streaming")
_SECONDS_FOR_A_RUN = 8
_MOST_ROUNDS = 3


def ask_as_one_file(sandbox: Sandbox, config: Any) -> list[Complaint]:
    """The gateway migrates legacy keys by itself. What is wrong behind them shows only once they are out."""
    found, is_migrated = list[Complaint](), False
    for _ in range(_MOST_ROUNDS):
        found = ask_with_includes(sandbox, config)
        legacy, untried = _legacy(sandbox, config, [one.key for one in found if _may_be_legacy(config, one)])
        if any(one.key == _OWNERSHIP for one in found) and lookup(config, _OWNERSHIP) is MISSING:
            legacy.append(_OWNERSHIP)
        is_migrated |= bool(legacy)
        # Along with any other migration come those of the channels and plugins, of which it gives no notice.
        of_plugins = [one.key for one in found if is_migrated and one.key[:1] in (("channels",), ("plugins",))]
        legacy += [key for key in of_plugins if key[-1] in _LEGACY_IN_A_CHANNEL]
        found = [one for one in found if one.key not in legacy]
        found = [one._replace(effect=Effect.UNSURE) if one.key in (*untried, *of_plugins) else one for one in found]
        if found or not legacy or sandbox.seconds_left < _SECONDS_FOR_A_RUN:
            break
        config = replies.without(config, *legacy)
        if _OWNERSHIP in legacy:
            config = with_value(config, _OWNERSHIP, "explicit")
    return found


def ask_with_includes(sandbox: Sandbox, config: Any) -> list[Complaint]:
    """Nothing is migrated in a config that has includes."""
    copy = _write(sandbox, config)
    output = sandbox.run("config", "validate", "--json")
    reply = json_in(output.out[max(0, output.out.find("{")) :])
    if at(reply, "valid") is not True and not list_at(reply, "issues"):
        raise replies.no_answer(output)
    return [one for issue in list_at(reply, "issues") for one in _complaints(config, copy, issue)]


def _write(sandbox: Sandbox, config: Any) -> Any:
    """Returns the copy.

    It runs the code of the plugins that it finds: by `plugins`, in a workspace, or by a variable that `env` sets.
    """
    paths = at(config, "plugins", "load", "paths")
    if isinstance(paths, list | str):
        harmless = [one for one in paths if not isinstance(one, str)] if isinstance(paths, list) else ""
        config = with_value(config, ("plugins", "load", "paths"), harmless)
    variables = [
        (*place, name)
        for place in (("env",), ("env", "vars"))
        for name, value in table_at(config, *place).items()
        if isinstance(value, str)
    ]
    shell = [("env", "shellEnv", "enabled")] * (at(config, "env", "shellEnv", "enabled") is True)
    copy = _kept_inside(replies.without(config, ("plugins", "installs"), *shell, *variables), "", sandbox.home)
    sandbox.write(sandbox.home / ".openclaw/openclaw.json", json.dumps(copy))
    return copy


def _kept_inside(value: Any, name: str, home: Path) -> Any:
    """Each file or folder that it would read or write becomes one in the sandbox's home."""
    if isinstance(value, dict):
        return {key: _kept_inside(inner, key, home) for key, inner in value.items()}
    if isinstance(value, list):
        return [_kept_inside(inner, name, home) for inner in value]
    if not isinstance(value, str) or name == "trustedDirs" or not re.search(_OF_A_PATH, name):
        return value
    other = sha_of(ascii(value).encode())[:16]
    return str(home / other) if value.strip().startswith("/") else other if ".." in value else value


def _complaints(config: Any, copy: Any, issue: Any) -> Iterator[Complaint]:
    dotted, said = text_at(issue, "path"), text_at(issue, "message").removeprefix("invalid config: ")
    key = replies.key_in(config, "" if dotted == "<root>" else dotted)
    if unknown := re.search(_UNKNOWN_KEYS, said):
        for name in re.findall(r'"([^"]*)"', unknown[0]):
            yield Complaint((*key, name), _IS_UNKNOWN, Effect.STOPS)
        return
    is_of_the_copy = re.search(_OF_A_PLUGIN, said) or replies.has_variable(config, key, _VARIABLE) or "env var" in said
    # It looks at the files that some values name, which are not the same from the sandbox.
    value = lookup(config, key)
    names_a_file = isinstance(value, str) and (
        value != lookup(copy, key) or (key[0], key[-1]) == ("secrets", "command")
    )
    effect = Effect.UNSURE if is_of_the_copy or (names_a_file and "absolute" not in said) else Effect.STOPS
    yield replies.complaint(config, key, said, effect, list_at(issue, "allowedValues"))


def _may_be_legacy(config: Any, complaint: Complaint) -> bool:
    """Not a fault of a whole section, which may hold a legacy key besides."""
    value = lookup(config, complaint.key)
    is_one_key = complaint.problem == _IS_UNKNOWN or "legacy" in complaint.problem or not isinstance(value, dict | list)
    return complaint.refuses_file and value is not MISSING and is_one_key


def _legacy(sandbox: Sandbox, config: Any, keys: Sequence[Key]) -> tuple[list[Key], list[Key]]:
    """Those of the keys that it migrates, and those that there was no time to try.

    Some of its notices name no key. So it is shown the keys without the rest, and then half of them at a time.
    """
    if not keys or sandbox.seconds_left < _SECONDS_FOR_A_RUN:
        return [], list(keys)
    _write(sandbox, _only(config, keys) | _KEEPS_IT_INVALID)
    notices = re.findall(r"(?m)^ +- (.*)", sandbox.run(*_REFUSED_COMMAND).err.partition("Legacy config keys")[2])
    if not notices or len(keys) == 1:
        return list(keys) if notices else [], []
    spelt = {key: rf"(?<![\w.]){re.escape('.'.join(map(str, key)))}(?:: | (?:is|was) )" for key in keys}
    named = [key for key in keys if any(re.search(spelt[key], one) for one in notices)]
    rest = [key for key in keys if key not in named]
    is_explained = all(any(re.search(spelt[key], one) for key in named) for one in notices)
    groups = [] if is_explained else [rest] if named else [rest[: len(rest) // 2], rest[len(rest) // 2 :]]
    results = [_legacy(sandbox, config, group) for group in groups]
    return [*named, *(key for one in results for key in one[0])], [key for one in results for key in one[1]]


def _only(value: Any, keys: Sequence[Key]) -> Any:
    """The branches that lead to these keys. A list stays whole."""
    if not isinstance(value, dict) or () in keys:
        return value
    names = dict.fromkeys(key[0] for key in keys)
    return {name: _only(value[name], [key[1:] for key in keys if key[0] == name]) for name in names}
