"""Expand `${NAME}` as the program that reads the text would."""

import re
from collections.abc import Mapping

MCP = re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")
NPM = re.compile(r"\$\{(?P<name>\w+)(?:\?(?P<default>))?\}")
SHELL = re.compile(r"\$(\{)?(?P<name>(?(1)[\w:]+?|\w+))(?(1)(?::-[^{}]*)?\})")
"""Also `$NAME`. A default is not taken, since the agent's shell may have variables that healthd lacks."""


def expand(text: str, variables: Mapping[str, str], syntax: re.Pattern[str], missing: set[str] | None = None) -> str:
    """A variable with no value and no default stays as it is written, and its name is added to `missing`."""

    def value_of(found: re.Match[str]) -> str:
        value, default = variables.get(found["name"]), found.groupdict().get("default")
        if default is not None:
            return value or default
        if value is None and missing is not None:
            missing.add(found["name"])
        return found[0] if value is None else value

    return syntax.sub(value_of, text)
