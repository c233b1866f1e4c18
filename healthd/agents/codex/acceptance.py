"""Whether Codex accepts a config, a profile or a file of rules."""

import bisect
import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fallbacks.editing.paths import MISSING, lookup
from healthd.agents.codex import rules
from healthd.documents import table_at, text_at
from healthd.layouts import layers, replies
from healthd.layouts.survey import absolute
from healthd.model import Acceptance, Complaint, Effect, Effective, Key
from healthd.probes.files import exists

if TYPE_CHECKING:
    from healthd.system.sandbox import Sandbox

# With plugins, or a transport, it would run a provider's command and contact git remotes.
_SERVER = ("app-server", "--disable", "plugins", "--listen", "off")
_NAMED_FILES = ("model_instructions_file", "model_catalog_json", "experimental_compact_prompt_file")
_WRITTEN_FOLDERS = ("sqlite_home", "log_dir")
_NOT_IN_A_PROJECT = (
    *("model_provider", "model_providers", "notify", "otel", "profile", "profiles", "apps_mcp_product_sku"),
    *("openai_base_url", "chatgpt_base_url"),
    *("experimental_realtime_ws_base_url", "experimental_realtime_webrtc_call_base_url"),
)
_MOST_ROUNDS = 5


def _ask_of_config(sandbox: "Sandbox", config: Any) -> list[Complaint]:
    import tomlkit

    # The files that it names are not beside the copy, and it must not write to the folders.
    paths: list[Key] = [(name,) for name in (*_NAMED_FILES, *_WRITTEN_FOLDERS)]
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


def _ask_of_rules(sandbox: "Sandbox", text: str) -> list[Complaint]:
    if not (cause := _fault_in_rules(sandbox, text)):
        return []
    said = (re.findall(r"(?m)^.*\berror: (?!Traceback)(.*)", cause) or [cause])[-1]
    # A rule may hold a password, and the reply goes on to quote the rules.
    plain = re.sub(r'"[^"]*"|`[^`]*`', "…", re.split(r"[:;,]? *\w*:? ?[\[({]", said)[0])
    named = re.search(r"(?:\* |--> | at ):(\d+)", cause)
    line = int(named[1]) if named else _first_bad_statement(sandbox, text.split("\n"))
    return [replies.complaint(None, (), plain, Effect.STOPS)._replace(line=line)]


def _fault_in_rules(sandbox: "Sandbox", text: str) -> str:
    file = sandbox.write(sandbox.work / "copy.rules", text)
    output = sandbox.run("execpolicy", "check", "--rules", str(file), "true")
    if output.status and "failed to parse policy" not in output.err:
        raise replies.no_answer(output)
    return output.err.rpartition("Caused by:")[2].replace(str(file), "").strip() if output.status else ""


def _first_bad_statement(sandbox: "Sandbox", lines: list[str]) -> int | None:
    """Its line, for a fault that Codex does not place."""
    starts = [at for at, line in enumerate(lines) if re.match(r"\w", line)]
    index = bisect.bisect(starts[1:], False, key=lambda end: bool(_fault_in_rules(sandbox, "\n".join(lines[:end]))))
    return starts[index] + 1 if starts else None


def _in_a_project(users: Any, own: Any) -> Effective:
    """Of the user's config, only what the project's may lean on."""
    allowed = {name: value for name, value in table_at(own).items() if name not in _NOT_IN_A_PROJECT}
    below = {
        name: {inner: one for inner, one in table.items() if name == "permissions" or inner in table_at(allowed, name)}
        for name, table in table_at(users).items()
        if isinstance(table, dict) and (name in allowed or (name == "permissions" and "default_permissions" in allowed))
    }
    if "permissions" in allowed and "default_permissions" in table_at(users):
        below["default_permissions"] = users["default_permissions"]
    problem = "is read only from the user's own config"
    ignored = tuple(Complaint((name,), problem, Effect.DROPS_KEY) for name in table_at(own) if name not in allowed)
    return layers.laid_over(below, allowed)._replace(complaints=ignored)


def of_project(users: Any) -> Acceptance:
    effective = functools.partial(_in_a_project, users)
    return CONFIG._replace(effective=effective, stops="does not start here once it trusts the project")


def of_profile(users: Any) -> Acceptance:
    effective = functools.partial(layers.laid_over, table_at(users))
    return CONFIG._replace(effective=effective, stops="does not start with this profile")


def files_named(config: Any, folder: Path) -> dict[str, Path]:
    names = {key: text_at(config, key) for key in _NAMED_FILES}
    return {key: absolute(name if name[0] == "~" else str(folder / name)) for key, name in names.items() if name}


def needing_files(way: Acceptance, folder: Path, usable: Mapping[Path, bool]) -> Acceptance:
    """Codex does not start without the files that a config names. `usable` has those that are there, or were."""

    def effective(config: Any) -> Effective:
        complaints = [
            Complaint(
                (key,), f"names a file that is {'empty or broken' if path in usable else 'not there'}", Effect.STOPS
            )
            for key, path in files_named(config, folder).items()
            if not (usable[path] if path in usable else exists(path))
        ]
        whole = way.effective(config)
        return whole._replace(complaints=(*whole.complaints, *complaints))

    return way._replace(effective=effective, context=f"{way.context} {usable}")


def _hooks_in(document: Any) -> str:
    return replies.counted(
        {"hook": sum(len(one) for one in table_at(document, "hooks").values() if isinstance(one, list))}
    )


_HERE = Path(__file__).parent
CONFIG = Acceptance("Codex", _HERE / "config.toml", "codex", _ask_of_config)
HOOKS = Acceptance("Codex", _HERE / "hooks.toml", holds=_hooks_in)
RULES = Acceptance("Codex", _HERE / "rules.py", "codex", _ask_of_rules, judge=rules.complaints_about, least="")
