"""Reads a table. It is TOML, in which a section names places in the config, and a line gives some keys a type:

    effect = "drops_file"                       # what a fault does, where no section says otherwise

    ["."]                                       # the top of the config
    text = "model statusLine.command"
    "integer 1.." = "keepDays"
    "boolean | (auto never) / null" = "colour"
    "[text]" = "permissions.{allow,deny}"
    "{@server}" = "servers"

    ["@server if type=http: drops_key silent"]  # a shared shape, a condition, an effect, and `is_silent`
    required = "url"

A place is a dotted key, in which `*` is any key that is not named, `[]` is each item of a list, `{a,b}` is both, and
`.` is the section itself. What has keys below it must be a table, unless it is given a type. A condition is `KEY`,
`KEY|KEY` or `*` for keys that are there, or `KEY=A,B`, where an empty value stands for no such key; `and` joins
several. A shape with no effect of its own takes that of the place where it is used.

A type is `text`, `integer`, `number`, `boolean`, `list`, `table`, `null` or `any`; `(one of these words)`; `[TYPE]` for
a list; `{TYPE}` for a table of any keys; `@shape`; `key of NAME`; a name from `[types]`; or several, parted by `|`.
What follows `/` is tolerated: it is no fault, but no complaint names or suggests it. `LOW..HIGH` or `>LOW` after a type
bounds a number or a length. In `[types]` a name stands for a type, or for `{matches, called, example}`, which is text
that matches a regular expression.

    required = "a b|c"                          # a, and one of b and c
    like = "@shape"                             # its rules hold here too
    belongs."c.*" = "a b"                       # a belongs at c.a, and b at c.b
    refused."the problem" = "a b"
    foreign_events = "A B"                      # these, and near misses of the keys here, are not its hook events

At the top, `silent` holds for the whole file. `variable` finds what the agent substitutes in text before it looks.
`strict = true` says that it refuses unknown keys, so that a known key in another case, or with other dashes, is a
fault. `tolerates` may hold `whole_floats` (30.0 for 30) and `quoted` ("30" and "true" for 30 and true). `shapes_from`
names a table whose shapes and types it shares.
"""

import functools
import re
from pathlib import Path
from typing import Any

from healthd.key_tables.rules import ANY_KEY, EACH_ITEM, Condition, Form, Outcome, Place, Table
from healthd.model.complaint import Effect

_KINDS = ("text", "integer", "number", "boolean", "list", "table", "null", "any")


@functools.cache
def load(path: Path) -> Table:
    import tomllib

    source = tomllib.loads(path.read_text(encoding="utf-8"))
    outcome = _outcome(source.pop("effect"))
    variable = re.compile(source.pop("variable")) if "variable" in source else None
    tolerates, is_strict = frozenset(source.pop("tolerates", "").split()), source.pop("strict", False)
    shared = {}
    if "shapes_from" in source:
        shared = tomllib.loads(path.with_name(source.pop("shapes_from")).read_text(encoding="utf-8"))
    reader = _Reader(shared.get("types", {}) | source.pop("types", {}))
    sections = {heading: lines for heading, lines in shared.items() if heading[0] == "@"} | source
    for heading, lines in sections.items():
        reader.read_section(heading, lines)
    if undefined := reader.shapes.keys() - {re.split("[ .:]", heading)[0] for heading in sections}:
        raise ValueError(f"{path} has no section for {min(undefined)}")
    return Table(reader.root, outcome, variable, tolerates, is_strict)


def _outcome(words: str) -> Outcome:
    effect, _, rest = words.strip().partition(" ")
    return Outcome(Effect(effect), {"": False, "silent": True}[rest])


def _condition(clause: str) -> Condition:
    keys, equals, values = clause.strip().partition("=")
    return Condition(tuple(keys.split("|")), tuple(values.split(",")) if equals else ())


def _expanded(keys: str) -> list[str]:
    return [one for word in keys.split() for one in _unbraced(word)]


def _unbraced(word: str) -> list[str]:
    start, brace, rest = word.partition("{")
    middle, _, end = rest.partition("}")
    return [start + one + tail for one in middle.split(",") for tail in _unbraced(end)] if brace else [word]


def _split(notation: str, separator: str) -> list[str]:
    """Not inside brackets."""
    parts, depth = [""], 0
    for letter in notation:
        depth += (letter in "([{") - (letter in ")]}")
        if letter == separator and not depth:
            parts.append("")
        else:
            parts[-1] += letter
    return [part.strip() for part in parts]


def _descend(place: Place, key: str, outcome: Outcome | None) -> Place:
    for step in filter(None, key.replace(EACH_ITEM, "." + EACH_ITEM).split(".")):
        if step not in place.below:
            place.below[step] = Place(outcome)
        place = place.below[step]
        place.is_named = step not in (ANY_KEY, EACH_ITEM)
    return place


class _Reader:
    def __init__(self, types: dict[str, Any]) -> None:
        self._types = types
        self._known: dict[str, tuple[Form, ...]] = {}
        self.root = Place(None)
        self.shapes: dict[str, Place] = {}

    def read_section(self, heading: str, lines: dict[str, Any]) -> None:
        heading, _, effect = heading.partition(":")
        keys, _, clauses = heading.partition(" if ")
        outcome = _outcome(effect) if effect else None
        for key in _expanded(keys):
            shape, _, rest = key.partition(".")
            place = _descend(self._shape(shape), rest, None) if key[0] == "@" else _descend(self.root, key, None)
            if clauses:
                place.also.append((tuple(map(_condition, clauses.split(" and "))), Place(None)))
                place = place.also[-1][1]
            for word, value in lines.items():
                self._read_line(place, word, value, outcome)

    def _shape(self, name: str) -> Place:
        return self.shapes.setdefault(name, Place(None))

    def _read_line(self, place: Place, word: str, value: Any, outcome: Outcome | None) -> None:
        match word:
            case "required":
                place.required += [(tuple(keys.split("|")), outcome) for keys in value.split()]
            case "like":
                place.also += [((), self._shape(name)) for name in value.split()]
            case "foreign_events":
                place.foreign_events = (tuple(value.split()), outcome)
            case "refused" | "belongs":
                for text, keys in value.items():
                    for key in _expanded(keys):
                        parent, _, name = key.rpartition(".")
                        moved = f"is not a setting here; it belongs at {text.replace(ANY_KEY, name)}"
                        _descend(place, parent, None).wrong[name] = (text if word == "refused" else moved, outcome)
            case _:
                for key in _expanded(value):
                    target = _descend(place, key, outcome)
                    if target.forms:
                        raise ValueError(f"{key} has two types")
                    target.forms, target.outcome = self._forms(word), outcome

    def _forms(self, notation: str) -> tuple[Form, ...]:
        if notation not in self._known:
            self._known[notation] = tuple(
                form._replace(is_tolerated=True) if is_tolerated else form
                for is_tolerated, side in enumerate(_split(notation, "/"))
                for part in _split(side, "|")
                for form in self._forms_of(part)
            )
        return self._known[notation]

    def _forms_of(self, part: str) -> tuple[Form, ...]:
        name, _, last = part.rpartition(" ")
        if part[0] == "(":
            return (Form("text", choices=tuple(part[1:-1].split())),)
        if part[-1] in "]}":
            inside = Place(None)
            inside.below[EACH_ITEM if part[0] == "[" else ANY_KEY] = Place(None, self._forms(part[1:-1]))
            return (Form("list" if part[0] == "[" else "table", inside=inside),)
        if name == "key of":
            return (Form("text", key_of=last),)
        if last[0] == ">":
            return tuple(form._replace(low=float(last[1:]), excludes_low=True) for form in self._forms(name))
        if name:
            low, high = (float(bound) if bound else None for bound in last.split(".."))
            return tuple(form._replace(low=low, high=high) for form in self._forms(name))
        if part[0] == "@":
            return (Form("table", inside=self._shape(part)),)
        if part in _KINDS:
            return (Form(part),)
        if (meaning := self._types.get(part)) is None:
            raise ValueError(f"there is no type {part}")
        if isinstance(meaning, str):
            return self._forms(meaning)
        pattern = re.compile(meaning["matches"], re.DOTALL)
        return (Form("text", pattern=pattern, called=meaning["called"], example=meaning["example"]),)
