"""Whether Codex accepts a config, a profile or a file of rules."""

import functools
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fallbacks.editing.paths import lookup
from healthd.agents.codex import rules
from healthd.documents import table_at
from healthd.layouts import layers, replies
from healthd.model import Acceptance, Complaint, Effect, Effective, Key

if TYPE_CHECKING:
    from healthd.system.sandbox import Sandbox

# With plugins, or a transport, it would run a provider's command and contact git remotes.
_SERVER = ("app-server", "--disable", "plugins", "--listen", "off")
NAMED_FILES = ("model_instructions_file", "model_catalog_json", "experimental_compact_prompt_file")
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
        found += [Complaint(key, "is no key that Codex knows there", Effect.DROPS_KEY) for key in keys]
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
    elif not key and (
        named := next((one for one in re.findall(r"\w+(?=[ .]?[=.]| requires)", said) if one in config), "")
    ):
        key = (named,)
    elif quoted := re.search(r'`([^`]*)`|"([^"]*)"', said):
        key = replies.narrowed(config, key, lambda value: str(value).lower() == (quoted[1] or quoted[2] or "").lower())
    choices = re.findall(r"`([^`]*)`", said.partition("expected")[2]) if said.startswith("unknown variant") else []
    return replies.complaint(config, key, said, Effect.STOPS, choices)


def _ask_of_rules(sandbox: "Sandbox", text: str) -> list[Complaint]:
    file = sandbox.write(sandbox.work / "copy.rules", text)
    if not (output := sandbox.run("execpolicy", "check", "--rules", str(file), "true")).status:
        return []
    if "failed to parse policy" not in output.err:
        raise replies.no_answer(output)
    cause = output.err.rpartition("Caused by:")[2].replace(str(file), "")
    said = re.findall(r"(?m)^.*\berror: (?!Traceback)(.*)", cause) or [cause.strip()]
    line = re.search(r"(?:\* |--> | at ):(\d+)", cause)
    return [replies.complaint(None, (), said[-1], Effect.STOPS)._replace(line=line and int(line[1]))]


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


def of_project(users: Any, context: str) -> Acceptance:
    effective = functools.partial(_in_a_project, users)
    return CONFIG._replace(effective=effective, context=context, stops="does not start here once it trusts the project")


def of_profile(users: Any, context: str) -> Acceptance:
    effective = functools.partial(layers.laid_over, table_at(users))
    return CONFIG._replace(effective=effective, context=context, stops="does not start with this profile")


def _hooks_in(document: Any) -> str:
    return replies.counted(
        {"hook": sum(len(one) for one in table_at(document, "hooks").values() if isinstance(one, list))}
    )


_HERE = Path(__file__).parent
CONFIG = Acceptance("Codex", _HERE / "config.toml", "codex", _ask_of_config)
HOOKS = Acceptance("Codex", _HERE / "hooks.toml", holds=_hooks_in)
RULES = Acceptance("Codex", _HERE / "rules.py", "codex", _ask_of_rules, judge=rules.complaints_about, least="")
