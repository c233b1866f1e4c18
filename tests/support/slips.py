"""Seeded configs as people write them, a fresh edit, and one slip of the hand. Judged by parsers that are not ours."""

import copy
import json
import random
import re
import tomllib
from dataclasses import dataclass

import pyjson5
import tomlkit
import yaml

from tests.support.world import write

KINDS = {"bracket": "[]{}", "quote": "\"'", "comma": ",", "colon": ":="}
_NAMES = ["github", "sentry", "db", "café", "my-server", "docs", "playwright", "búsqueda", "files", "linear"]
_KEYS = ["name", "enabled", "timeout", "mode", "paths", "options", "label", "retries", "match", "größe", "log level"]
_TEXTS = [
    *("npx", "-y", "--db", "x.db", "@scope/server@1.2.0", "8080", "true", "", "src/**/*.{ts,tsx}", "${HOME}/bin"),
    *("https://example.com/mcp?a=1,2", "Bash(npm run test:*)", "Read(./.env)", "C:\\Users\\dev", "a, b", "x: y"),
    *('echo "$FILE" | jq -r ".path"', "it's done", "Łódź 日本語", "[draft] notes", "Check, then ship.", "# title"),
]


def _server(rng):
    if rng.random() < 0.25:
        return {"type": "http", "url": _TEXTS[10], "headers": {"Authorization": f"Bearer t{rng.randrange(10**6)}"}}
    server = {"command": rng.choice(["npx", "uvx", "node"]), "args": rng.sample(_TEXTS, rng.randint(0, 4))}
    env = {f"{name}_KEY": f"k{rng.randrange(10**6)}" for name in rng.sample(["API", "DB", "ORG"], rng.randint(0, 3))}
    return server | ({"env": env} if rng.random() < 0.7 else {})


def _hook(rng):
    commands = [{"type": "command", "command": rng.choice(_TEXTS[:-1])} for _ in range(rng.randint(1, 2))]
    return {"matcher": rng.choice(["Bash", "Edit|Write", "*"]), "hooks": commands}


def _anything(rng, depth=0):
    shape = rng.random() * (1 if depth < 3 else 0.6)
    if shape < 0.6:
        return rng.choice([rng.choice(_TEXTS), rng.choice(_TEXTS), rng.randrange(2000), rng.random() < 0.5, 1.5])
    if shape < 0.8:
        return [_anything(rng, depth + 1 + rng.randrange(3)) for _ in range(rng.randint(0, 4))]
    return {key: _anything(rng, depth + 1) for key in rng.sample(_KEYS, rng.randint(0, 4))}


def _servers(rng):
    return {"mcpServers": {name: _server(rng) for name in rng.sample(_NAMES, rng.randint(1, 4))}}


def _settings(rng):
    events = rng.sample(["PreToolUse", "PostToolUse", "Stop"], rng.randint(1, 2))
    return {
        "model": "large",
        "permissions": {"allow": rng.sample(_TEXTS, rng.randint(1, 5)), "deny": rng.sample(_TEXTS, rng.randint(0, 2))},
        "env": {"DEBUG": "1", "PORT": "8080"},
        "hooks": {event: [_hook(rng) for _ in range(rng.randint(1, 2))] for event in events},
        "cleanupPeriodDays": rng.randrange(90),
    }


def _package(rng):
    return {
        "name": rng.choice(_NAMES),
        "version": "1.4.0",
        "scripts": {name: rng.choice(_TEXTS) for name in ("build", "test:unit", "lint")},
        "files": rng.sample(_TEXTS, 2),
        "dependencies": {name: f"^{rng.randrange(9)}.0.1" for name in rng.sample(_NAMES, 3)},
    }


def _workflow(rng):
    steps = [{"name": rng.choice(_TEXTS), "run": rng.choice(_TEXTS)} for _ in range(rng.randint(1, 3))]
    steps.insert(0, {"uses": "actions/checkout@v4", "with": {"depth": 0}})
    return {"name": "CI", "branches": ["main", "release/*"], "jobs": {"test": {"runs-on": "linux", "steps": steps}}}


def _other(rng):
    return {key: _anything(rng) for key in rng.sample(_KEYS, rng.randint(3, 7))}


def _edited(rng, value):
    """With one to three members added, changed or taken out."""
    value = copy.deepcopy(value)
    for _ in range(rng.randint(1, 3)):
        holder, name = value, ""
        while rng.random() < 0.7:
            members = holder.items() if isinstance(holder, dict) else ((name, one) for one in holder)
            if inner := [pair for pair in members if isinstance(pair[1], dict | list)]:
                name, holder = rng.choice(inner)
        keys, act = list(holder) if isinstance(holder, dict) else list(range(len(holder))), rng.random()
        if act < 0.15 and len(keys) > 1:
            del holder[rng.choice(keys)]
        elif act < 0.4 and keys:
            holder[rng.choice(keys)] = _anything(rng, 2)
        elif isinstance(holder, list):
            holder.insert(rng.randint(0, len(keys)), _hook(rng) if name.endswith("Use") else rng.choice(_TEXTS))
        else:
            is_server = name == "mcpServers"
            holder[rng.choice(_NAMES if is_server else _KEYS)] = _server(rng) if is_server else _anything(rng, 1)
    return value


def _json_style(rng, format):
    unit = rng.choice(["  "] * 5 + ["    "] * 2 + ["\t"] * 2 + [None])
    width, pad, is_tight = rng.choice([0, 0, 40, 70]), rng.choice(["", " "]), rng.random() < 0.5
    is_json5, has_comments = format == "json5", format != "json"
    quote, last_comma = ("'" if is_json5 and rng.random() < 0.5 else '"'), "," * (is_json5 and rng.random() < 0.5)

    def scalar(value):
        text = json.dumps(value, ensure_ascii=False)
        if quote == "'" and isinstance(value, str):
            return "'" + text[1:-1].replace('\\"', '"').replace("'", "\\'") + "'"
        return text

    def spell(value, indent):
        if not isinstance(value, dict | list) or not value:
            return scalar(value)
        is_dict, is_tiny = isinstance(value, dict), unit is None and is_tight
        pairs = value.items() if is_dict else ((None, one) for one in value)
        members = [(key, one) for key, one in pairs]

        def member(key, one, indent):
            name = key if key is None or (is_json5 and re.fullmatch("[a-zA-Z_]+", key)) else scalar(key)
            return ("" if key is None else name + (":" if is_tiny else ": ")) + spell(one, indent)

        opener, closer = "{}" if is_dict else "[]"
        if indent is None or (indent and len(json.dumps(value)) <= width):
            space = pad if is_dict and not is_tiny else ""
            return (
                opener + space + ("," if is_tiny else ", ").join(member(*one, None) for one in members) + space + closer
            )
        inner = indent + unit
        note = f'{inner}// Ask the team, it\'s "theirs": {{see docs}}\n'
        lines = [
            note * (has_comments and key in ("env", "mode")) + inner + member(key, one, inner) for key, one in members
        ]
        return opener + "\n" + ",\n".join(lines) + f"{last_comma}\n{indent}{closer}"

    return lambda value: spell(value, None if unit is None else "")


def _yaml_style(rng, _):
    options = {"default_flow_style": rng.choice([False, None]), "indent": rng.choice([2, 2, 4])}
    quote, width = rng.choice([None, '"', "'"]), rng.choice([80, 1000])

    class Dumper(yaml.SafeDumper):
        is_indented = rng.random() < 0.6

        def increase_indent(self, flow=False, indentless=False):
            return super().increase_indent(flow, indentless and not self.is_indented)

        def choose_scalar_style(self):
            is_text = self.event.tag.endswith("str") and not self.simple_key_context
            return quote if quote and is_text else super().choose_scalar_style()

    def spell(value):
        text = yaml.dump(value, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=width, **options)
        return "# Settings: don't edit [much]\n" + text.rstrip("\n")

    return spell


def _toml_style(rng, _):
    has_inline_tables, has_long_arrays, has_literals = (rng.random() < 0.5 for _ in range(3))

    def item(value, depth, is_inline=False):
        if isinstance(value, dict):
            is_inline |= has_inline_tables and depth > 1 and len(json.dumps(value)) < 70
            table = tomlkit.inline_table() if is_inline else {}
            table.update({key: item(one, depth + 1, is_inline) for key, one in value.items()})
            return table
        if isinstance(value, list):
            if value and not is_inline and all(isinstance(one, dict) for one in value):
                return [{key: item(each, depth + 2) for key, each in one.items()} for one in value]
            array = tomlkit.array()
            array.extend(item(one, depth + 1, True) for one in value)
            return array.multiline(has_long_arrays and not is_inline and len(value) > 2)
        is_literal = has_literals and isinstance(value, str) and "'" not in value
        return tomlkit.string(value, literal=True) if is_literal else value

    return lambda value: "# Settings: don't edit [much]\n" + tomlkit.dumps(item(value, 0)).rstrip("\n")


_STYLES = {"json": _json_style, "jsonc": _json_style, "json5": _json_style, "yaml": _yaml_style, "toml": _toml_style}


def load(text, format):
    """Raises ValueError."""
    if format == "jsonc":
        text = re.sub(r'("(?:[^"\\\n]|\\.)*")|//.*|/\*[\s\S]*?\*/', lambda found: found[1] or "", text)
    try:
        return {"json5": pyjson5.loads, "yaml": yaml.safe_load, "toml": tomllib.loads}.get(format, json.loads)(text)
    except (pyjson5.Json5Exception, yaml.YAMLError) as error:
        raise ValueError(error) from None


def slipped(text, at, is_doubled):
    return text[:at] + text[at] * (2 * is_doubled) + text[at + 1 :]


def is_broken(text, format):
    try:
        load(text, format)
    except ValueError:
        return True
    return False


@dataclass
class Case:
    format: str
    old: str | None
    meant: str
    damaged: str


def cases(format, count, seed=0):
    """Each kind of slip is as likely as the others. Every second case has history."""
    rng, made = random.Random(f"{format} {seed}"), 0
    while made < count:
        value = rng.choice([_servers, _settings, _package, _workflow, _other])(rng)
        style, newline = _STYLES[format](rng, format), rng.choice(["\n"] * 4 + ["\r\n"])
        end = "\n" * (rng.random() < 0.85)
        old, meant = ((style(one) + end).replace("\n", newline) for one in (value, _edited(rng, value)))
        letters = rng.choice(list(KINDS.values()))
        places = [at for at, letter in enumerate(meant) if letter in letters]
        for at in rng.sample(places, min(5, len(places))) if old != meant and not is_broken(meant, format) else ():
            if is_broken(damaged := slipped(meant, at, rng.random() < 0.5), format):
                yield Case(format, old if made % 2 else None, meant, damaged)
                made += 1
                break


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, one in value.items() if isinstance(value, dict) else ((None, one) for one in value):
            yield from leaves(one, (*path, key))
    else:
        yield path, repr(value)


def strays(case, text):
    """The values that `text` has in a place where they were neither meant to be, nor before."""
    known = {one for version in (case.meant, case.old) if version for one in leaves(load(version, case.format))}
    return set(leaves(load(text, case.format) or {})) - known


def recover_all(world, batch, name="configs"):
    """The text of each case after `healthd recover`, and then after `recover --yes`. All lie in one new workspace."""
    root = world.project / name
    paths = [root / f"{number}.{case.format}" for number, case in enumerate(batch)]
    write(root / "healthd.toml", "".join(f'[[files]]\npath = "{path.name}"\nrole = "config"\n' for path in paths))
    for path, case in zip(paths, batch, strict=True):
        write(path, case.old or case.damaged)
    texts = []
    for command in (["diagnose"], ["recover"], ["recover", "--yes"]):
        world.run("-C", root, *command)
        texts.append([path.read_bytes().decode() for path in paths])
        for path, case in zip(paths, batch, strict=True) if command == ["diagnose"] else ():
            write(path, case.damaged)
    return list(zip(*texts[1:], strict=True))
