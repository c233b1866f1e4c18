"""Reads a table. It is TOML, in which a section names a place in the config, and a line gives some keys a type:

    effect = "drops_file"                       # what a fault does, where no section says otherwise

    ["."]                                       # the top of the config
    text = "model statusLine.command"
    "integer 1.." = "keepDays"
    "boolean | (auto never)" = "colour"
    "[text]" = "permissions.{allow,deny}"
    "{@server}" = "servers"

    ["@server if type=http: drops_key silent"]  # a shared shape, a condition, an effect, and `is_silent`
    required = "url"

A place is a dotted key, in which `*` is any key that is not named, `[]` is each item of a list, and `{a,b}` is both.
Whatever has keys below it must be a table, unless it is given a type. A condition is `if KEY`, or `if KEY=A,B`, where
an empty value stands for no such key.

A type is `text`, `integer`, `number`, `boolean`, `list`, `table`, `null` or `any`; `(one of these words)`; `[TYPE]` for
a list; `{TYPE}` for a table of any keys; `@shape`; a name from `[types]`; or several, parted by `|`. `LOW..HIGH` after
one bounds a number or a length. In `[types]`, a name stands for a type, or for `{matches, called}` with a regular
expression, or for `{holds, called}` if one item of a list must match.

    required = "a b|c"                          # a, and one of b and c
    like = "@shape"                             # its rules hold here too
    belongs = { "a b" = "c.*", d = "e" }        # a belongs at c.a, b at c.b, and d at e
    refused = { "a b" = "the problem" }
    retired = "a b"
    foreign_events = "A B"                      # these, and near misses of the keys here, are no hook events

At the top, `variable` matches text that the agent substitutes before it looks. `strict = true` says that it refuses
unknown keys, so that a known key in another case, or with other dashes, is a fault. `tolerates` may hold `whole_floats`
(30.0 for 30) and `quoted` ("30" and "true" for 30 and true).
"""

import functools
import re
from pathlib import Path
from typing import Any

from healthd.layouts.key_tables.rules import EACH_ITEM, Condition, Form, Outcome, Place, Table
from healthd.model.complaint import Effect

_KINDS = ("text", "integer", "number", "boolean", "list", "table", "null", "any")


@functools.cache
def load(path: Path) -> Table:
    import tomllib

    source = tomllib.loads(path.read_text(encoding="utf-8"))
    outcome = _outcome(source.pop("effect"))
    variable = re.compile(source.pop("variable")) if "variable" in source else None
    tolerates, is_strict = frozenset(source.pop("tolerates", "").split()), source.pop("strict", False)
    sections = {}
    if "shapes_from" in source:
        sections = tomllib.loads(path.with_name(source.pop("shapes_from")).read_text(encoding="utf-8"))
    reader = _Reader(sections.get("types", {}) | source.pop("types", {}))
    for heading, lines in ({name: one for name, one in sections.items() if name[0] == "@"} | source).items():
        reader.read_section(heading, lines)
    if empty := [name for name, shape in reader.tops.items() if not any(shape.parts())]:
        raise ValueError(f"{path} has no rules for {empty[0]}")
    return Table(reader.tops["."], outcome, variable, tolerates, is_strict)


def _outcome(words: str) -> Outcome:
    effect, _, rest = words.strip().partition(" ")
    return Outcome(Effect(effect), {"": False, "silent": True}[rest])


def _expanded(keys: str) -> list[str]:
    return [one for word in keys.split() for one in _unbraced(word)]


def _unbraced(word: str) -> list[str]:
    start, brace, rest = word.partition("{")
    middle, _, end = rest.partition("}")
    return [start + one + tail for one in middle.split(",") for tail in _unbraced(end)] if brace else [word]


def _alternatives(notation: str) -> list[str]:
    parts, depth = [""], 0
    for letter in notation:
        depth += (letter in "[{") - (letter in "]}")
        if letter == "|" and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts]


def _descend(place: Place, key: str, outcome: Outcome | None) -> Place:
    for step in filter(None, key.replace(EACH_ITEM, "." + EACH_ITEM).split(".")):
        if step not in place.below:
            place.below[step] = Place(outcome)
        place = place.below[step]
    return place


class _Reader:
    def __init__(self, types: dict[str, Any]) -> None:
        self._types = types
        self._known: dict[str, tuple[Form, ...]] = {}
        self.tops = {".": Place(None)}

    def read_section(self, heading: str, lines: dict[str, Any]) -> None:
        heading, _, effect = heading.partition(":")
        keys, _, condition = heading.partition(" if ")
        outcome = _outcome(effect) if effect else None
        for key in _expanded(keys):
            top, _, rest = key.partition(".") if key[0] == "@" else (".", "", key)
            place = _descend(self._top(top), rest, outcome)
            for clause in filter(None, condition.split(" and ")):
                name, equals, values = clause.strip().partition("=")
                case = Place(None)
                place.also.append((Condition(name, tuple(values.split(",")) if equals else ()), case))
                place = case
            for word, value in lines.items():
                self._read_line(place, word, value, outcome)

    def _top(self, name: str) -> Place:
        return self.tops.setdefault(name, Place(None))

    def _read_line(self, place: Place, word: str, value: Any, outcome: Outcome | None) -> None:
        def forbid(key: str, problem: str, outcome: Outcome | None) -> None:
            parent, _, name = key.rpartition(".")
            _descend(place, parent, None).wrong[name] = (problem, outcome)

        match word:
            case "required":
                place.required += [(tuple(keys.split("|")), outcome) for keys in value.split()]
            case "like":
                place.also += [(None, self._top(name)) for name in value.split()]
            case "foreign_events":
                place.events = (tuple(value.split()), outcome)
            case "retired":
                for key in _expanded(value):
                    forbid(key, "is no longer read", Outcome(Effect.RETIRED, bool(outcome and outcome.is_silent)))
            case "refused" | "belongs":
                for keys, text in value.items():
                    for key in _expanded(keys):
                        home = text.replace("*", key.rpartition(".")[2])
                        forbid(key, text if word == "refused" else f"is not read here; it belongs at {home}", outcome)
            case _:
                for key in _expanded(value):
                    target = _descend(place, key, outcome)
                    if target.forms:
                        raise ValueError(f"{key} has two types")
                    target.forms, target.outcome = self._forms(word), outcome

    def _forms(self, notation: str) -> tuple[Form, ...]:
        if notation not in self._known:
            self._known[notation] = tuple(form for part in _alternatives(notation) for form in self._forms_of(part))
        return self._known[notation]

    def _forms_of(self, part: str) -> tuple[Form, ...]:
        name, _, bounds = part.rpartition(" ")
        if ".." in bounds and bounds[-1] not in "]}":
            low, high = (float(bound) if bound else None for bound in bounds.split(".."))
            return tuple(form._replace(low=low, high=high) for form in self._forms(name))
        if part[0] == "(":
            return (Form("text", choices=tuple(part[1:-1].split())),)
        if part[0] in "[{":
            inside = Place(None)
            inside.below[EACH_ITEM if part[0] == "[" else "*"] = Place(None, self._forms(part[1:-1]))
            return (Form("list" if part[0] == "[" else "table", inside=inside),)
        if part[0] == "@":
            return (Form("table", inside=self._top(part)),)
        if part in _KINDS:
            return (Form(part),)
        meaning = self._types[part]
        if isinstance(meaning, str):
            return self._forms(meaning)
        kind, pattern = ("text", meaning["matches"]) if "matches" in meaning else ("list", meaning["holds"])
        return (Form(kind, pattern=re.compile(pattern, re.DOTALL), called=meaning["called"]),)
