"""Ask Claude Code about a copy. `claude doctor` lists the faults, and runs nothing that a config names.

It does not say whether the whole file is dropped for a fault. A bare session tells that.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fallbacks.editing.paths import lookup
from healthd.documents import at, json_in, list_at, table_at
from healthd.key_tables import replies
from healthd.model import Complaint, Effect, Key
from healthd.system.sandbox import Sandbox

_OFFLINE = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
# Without the first two options it would run hooks, helpers and servers.
_SESSION = "--bare --strict-mcp-config -p --input-format stream-json --output-format stream-json --verbose"
_GET_SETTINGS = '{"type": "control_request", "request_id": "1", "request": {"subtype": "get_settings"}}\n'
_OF_ONE_ENTRY = r"(?i)\b(?:skipped|ignored|was removed|not loaded)\b"


def ask_of_settings(sandbox: Sandbox, settings: Any) -> list[Complaint]:
    """The copy is a project's, since a user's `env` would reach the programs that the check starts."""
    if table_at(settings, "env"):
        settings = {**settings, "env": {name: one for name, one in settings["env"].items() if not isinstance(one, str)}}
    file = sandbox.write(sandbox.work / ".claude/settings.json", json.dumps(settings))
    listed = list(_listed(sandbox, file))
    is_dropped = any(not re.search(_OF_ONE_ENTRY, said) for _, said in listed) and _is_dropped(sandbox)
    found = []
    for dotted, said in listed:
        of_the_file = Effect.DROPS_FILE if is_dropped else Effect.WARNS
        effect = Effect.DROPS_KEY if re.search(_OF_ONE_ENTRY, said) else of_the_file
        found += _complaints(settings, replies.key_in(settings, dotted), said, effect)
    # A hook that it cannot load is listed twice, and the second time by its very key.
    return [one for one in found if not any(_is_above(one, other) for other in found)]


def ask_of_servers(sandbox: Sandbox, servers: Any) -> list[Complaint]:
    file, found = sandbox.write(sandbox.work / ".mcp.json", json.dumps(servers)), []
    for dotted, said in _listed(sandbox, file):
        key = replies.key_in(servers, dotted)
        # It also remarks on servers that it does start, as on a variable that the copy lacks.
        if len(key) <= 1 or re.search(_OF_ONE_ENTRY, said):
            found += _complaints(servers, key, said, Effect.DROPS_KEY if len(key) > 1 else Effect.DROPS_FILE)
    return found


def ask_of_main(sandbox: Sandbox, main: Any) -> list[Complaint]:
    """Each project's servers would be judged only in its folder, so all are put to it as one table."""
    places: list[Key] = [("mcpServers",), *(("projects", name, "mcpServers") for name in table_at(main, "projects"))]
    keys = [(*place, name) for place in places for name in table_at(lookup(main, place))]
    named: dict[str, Key] = {}
    for number, key in enumerate(keys):
        named[f"{key[-1]}-{number}" if key[-1] in named else str(key[-1])] = key
    found = ask_of_servers(sandbox, {"mcpServers": {name: lookup(main, key) for name, key in named.items()}})
    no_tables = [place for place in places if not isinstance(lookup(main, place), dict)]
    return [replies.complaint(main, place, "expected record", Effect.DROPS_KEY) for place in no_tables] + [
        one._replace(key=(*named[name], *one.key[2:]))
        for one in found
        if (name := str(one.key[1:] and one.key[1])) in named
    ]


def _listed(sandbox: Sandbox, file: Path) -> Iterator[tuple[str, str]]:
    output = sandbox.run("doctor", variables=_OFFLINE)
    if output.status or "Claude Code doctor" not in output.out:
        raise replies.no_answer(output)
    for found in re.finditer(rf"(?m)^- {re.escape(str(file))}(?: \u203a (.+?))?: (.*)", output.out):
        yield found[1] or "", found[2]


def _is_dropped(sandbox: Sandbox) -> bool:
    output = sandbox.run(*_SESSION.split(), variables=_OFFLINE, input=_GET_SETTINGS)
    sources = (at(json_in(line), "response", "response", "sources") for line in output.out.splitlines())
    return not any(sources)


def _complaints(document: Any, key: Key, said: str, effect: Effect) -> list[Complaint]:
    rules = list(enumerate(list_at(lookup(document, key))))
    if said.startswith("Non-string value"):
        keys = [(*key, index) for index, rule in rules if not isinstance(rule, str)]
        return [replies.complaint(document, one, "expected string", effect) for one in keys]
    key = next(((*key, index) for index, rule in rules if f'rule "{rule}" was' in said), key)
    # The key at fault within an entry.
    if inner := re.search(r'(?:config for ".*?": |hook \()([\w.]+): (.*?)(?:\); entry ignored\.|$)', said):
        key, said = (*key, *replies.key_in(lookup(document, key), inner[1])), inner[2]
    choices = re.findall(r'"([^"]*)"', said.partition("Expected one of:")[2])
    said = re.sub(r"^Skipped \u2014 |^Invalid permission rule .* was skipped: |\. Valid events:.*", "", said)
    return [replies.complaint(document, key, said, effect, choices)]


def _is_above(one: Complaint, other: Complaint) -> bool:
    return one.effect is other.effect and one.key != other.key and other.key[: len(one.key)] == one.key
