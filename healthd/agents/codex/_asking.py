"""Ask Codex about a copy, and read its reply."""

import bisect
import functools
import re
from typing import Any

from fallbacks.editing.paths import MISSING, lookup
from healthd.agents.codex.acceptance import NAMED_FILES
from healthd.documents import table_at
from healthd.key_tables import replies
from healthd.model import Complaint, Effect, Key
from healthd.system.sandbox import Sandbox

# With plugins, or a transport, it would run a provider's command and contact git remotes.
_SERVER = ("app-server", "--disable", "plugins", "--listen", "off")
_WRITTEN_FOLDERS = ("sqlite_home", "log_dir")
_MOST_ROUNDS = 5


def ask_of_config(sandbox: Sandbox, config: Any) -> list[Complaint]:
    import tomlkit

    # The files that it names are not beside the copy, and it must not write to the folders.
    paths: list[Key] = [(name,) for name in (*NAMED_FILES, *_WRITTEN_FOLDERS)]
    paths += [("agents", role, "config_file") for role in table_at(config, "agents")]
    copy = replies.without(config, *(key for key in paths if isinstance(lookup(config, key), str)))
    file = sandbox.write(sandbox.home / ".codex/config.toml", tomlkit.dumps(copy))
    if (output := sandbox.run("features", "list")).status:
        if "Caused by:" not in output.err:
            raise replies.no_answer(output)
        return [_refusal(config, output.err.rpartition("Caused by:")[2].replace(str(file), file.name))]
    # This command would start the exporters, and look into the system's keyring.
    copy, found = replies.without(copy, ("otel",), ("cli_auth_credentials_store",)), list[Complaint]()
    # It names only three of the keys that it ignores.
    for _ in range(_MOST_ROUNDS):
        sandbox.write(file, tomlkit.dumps(copy))
        said = sandbox.run(*_SERVER).err
        keys = [replies.key_in(copy, dotted) for dotted in re.findall(r"\): `(.*)` is ignored", said)]
        found += [Complaint(key, "is not a setting that Codex knows", Effect.DROPS_KEY) for key in keys]
        if "more ignored setting" not in said:
            break
        copy = replies.without(copy, *keys)
    return found


def _refusal(config: Any, cause: str) -> Complaint:
    last = re.split(r"(?m)^\s*\d+: ", cause)[-1].strip()
    said, _, place = last.rpartition("in `") if re.search(r"\n\s*in `.*`$", last) else (last, "", "")
    key, said = replies.key_in(config, place[:-1]), said.strip().partition("\nMore info")[0]
    if "os error" in said:
        return replies.complaint(config, key, said, Effect.UNSURE)
    if field := re.match(r"(?:missing|unknown) field `(\w+)`", said):
        key = (*key, field[1]) if isinstance(lookup(config, key), dict) else key
    elif not key and (named := [one for one in _keys_named(config, said) if lookup(config, one) is not MISSING]):
        key = max(named, key=len)
    else:
        # The value at fault comes last, after the names of what holds it.
        quoted = [one.strip('`"').lower() for one in re.findall(r'`[^`]*`|"[^"]*"', said.partition(", expected")[0])]
        places = (replies.narrowed(config, key, functools.partial(_is_spelt, one)) for one in reversed(quoted))
        key = next((one for one in places if one != key), key)
    choices = re.findall(r"`([^`]*)`", said.partition("expected")[2]) if said.startswith("unknown variant") else []
    return replies.complaint(config, key, said, Effect.STOPS, choices)


def _keys_named(config: Any, said: str) -> list[Key]:
    return [replies.key_in(config, one) for one in re.findall(r"\w+(?:\.[\w-]+)+|\w+(?= =| requires)", said)]


def _is_spelt(word: str, value: Any) -> bool:
    return str(value).lower() == word


def ask_of_rules(sandbox: Sandbox, text: str) -> list[Complaint]:
    if not (cause := _fault_in_rules(sandbox, text)):
        return []
    said = (re.findall(r"(?m)^.*\berror: (?!Traceback)(.*)", cause) or [cause])[-1]
    # A rule may hold a password, and the reply goes on to quote the rules.
    plain = re.sub(r'"[^"]*"|`[^`]*`', "…", re.split(r"[:;,]? *\w*:? ?[\[({]", said)[0])
    named = re.search(r"(?:\* |--> | at ):(\d+)", cause)
    line = int(named[1]) if named else _first_bad_statement(sandbox, text.split("\n"))
    return [replies.complaint(None, (), plain, Effect.STOPS)._replace(line=line)]


def _fault_in_rules(sandbox: Sandbox, text: str) -> str:
    file = sandbox.write(sandbox.work / "copy.rules", text)
    output = sandbox.run("execpolicy", "check", "--rules", str(file), "true")
    if output.status and "failed to parse policy" not in output.err:
        raise replies.no_answer(output)
    return output.err.rpartition("Caused by:")[2].replace(str(file), "").strip() if output.status else ""


def _first_bad_statement(sandbox: Sandbox, lines: list[str]) -> int | None:
    """Its line, for a fault that Codex does not place."""
    starts = [at for at, line in enumerate(lines) if re.match(r"\w", line)]
    index = bisect.bisect(starts[1:], False, key=lambda end: bool(_fault_in_rules(sandbox, "\n".join(lines[:end]))))
    return starts[index] + 1 if starts else None
