"""Would its agent load this subagent or skill?"""

import codecs
import json
import re
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any

from fallbacks.formats import Format, ParseError, parse
from healthd.documents import at
from healthd.model import Content, Traits, Validator


class Leniency(Flag):
    """What an agent reads in front matter that is not YAML."""

    NONE = 0
    PLAIN_VALUES = auto()
    """A value with no quotes is text, whatever it holds."""
    NESTED_VALUES = auto()
    """So is such a value at any depth."""
    HALF_QUOTED_VALUES = auto()
    """So is a value that goes on after its closing quote."""
    QUOTED_DESCRIPTION = auto()
    """So is a description in quotes, whatever quotes and backslashes it holds."""
    REPEATED_KEYS = auto()
    """Of a key that stands twice, the last counts."""
    REPEATED_OTHER_KEYS = auto()
    """The same, but not for the keys that it needs."""
    LINES = auto()
    """It finds each key that it needs by its line, whatever lies between."""


_BLOCK = re.compile(rb"(?s)(?:\xef\xbb\xbf)?---.*?\n---")
_PLAIN_VALUE = r"""([^\s"'|>][^\r\n]*)"""
_PAIRS = {
    Leniency.PLAIN_VALUES: re.compile(rf"(?m)^([\w-]+):[ \t]+{_PLAIN_VALUE}"),
    Leniency.NESTED_VALUES: re.compile(rf"(?m)^([ ]+(?:- )?[\w-]+):[ \t]+{_PLAIN_VALUE}"),
    Leniency.HALF_QUOTED_VALUES: re.compile(
        r"""(?m)^([\w-]+):[ \t]+((["'])(?:(?!\3).)*+\3[^\r\n]*(?!\3)\S)(?=[ \t]*\r?$)"""
    ),
    Leniency.QUOTED_DESCRIPTION: re.compile(r"""(?m)^(description):[ \t]+((["'])[^\r\n]*\3[^\r\n]*)"""),
}
_ENTRY = re.compile(r"(?m)^([\w-]+):.*(?:\n(?:[ \t]|- |\r?$).*)*")


@dataclass(frozen=True, slots=True)
class FrontMatter:
    """What an agent asks of the YAML at the top of a Markdown file."""

    needs: tuple[str, ...] = ()
    """Keys without which the file is not loaded."""
    leniency: Leniency = Leniency.PLAIN_VALUES
    skips_bom: bool = True
    optional: bool = False
    """A file with no front matter at all is loaded too."""
    remote_keys: tuple[str, ...] = ()
    """One of these makes it a remote agent, which needs only a name besides. A file may list several."""

    def traits(self) -> Traits:
        return Traits(validators=(Validator(self._what_it_lacks),), reader=self._read, is_skipped_if_broken=True)

    def _read(self, data: bytes) -> Any:
        """Raises ParseError."""
        if data.startswith(codecs.BOM_UTF8) and not self.skips_bom:
            raise ParseError("the file starts with a byte order mark, which its reader rejects")
        try:
            return parse(data, Format.FRONT_MATTER)
        except ParseError:
            if not self.leniency or not (block := _BLOCK.match(data)):
                raise
            text = block[0].decode(errors="replace")
            if Leniency.LINES in self.leniency and (found := self._by_lines(text)):
                return found
            return parse(self._as_its_agent_reads(text).encode() + data[block.end() :], Format.FRONT_MATTER)

    def _what_it_lacks(self, content: Content) -> str:
        _, data, value = content
        if self.optional and not data.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"---"):
            return ""
        if self.remote_keys and isinstance(value, list):
            return next(filter(None, (self._what_a_remote_lacks(agent) for agent in value)), "")
        if not isinstance(value, dict):
            return f"does not start with front matter that gives its {' and '.join(self.needs)}"
        if self.remote_keys and (value.get("kind") == "remote" or any(key in value for key in self.remote_keys)):
            return self._what_a_remote_lacks(value)
        lacking = [key for key in self.needs if not _gives(value, key)]
        return f"has no {' and no '.join(lacking)} in its front matter" if lacking else ""

    def _what_a_remote_lacks(self, agent: Any) -> str:
        if not _gives(agent, "name"):
            return "has a remote agent with no name in its front matter"
        has_card = any(_gives(agent, key) for key in self.remote_keys)
        return "" if has_card else f"has a remote agent with no {' or '.join(self.remote_keys)} in its front matter"

    def _by_lines(self, text: str) -> dict[str, str]:
        lines = {key: re.search(rf"(?im)^[ \t]*{key}[ \t]*:.*", text) for key in self.needs}
        return {key: line[0] for key, line in lines.items() if line} if all(lines.values()) else {}

    def _as_its_agent_reads(self, text: str) -> str:
        """Each line keeps its number, for the error if it still does not parse."""
        for leniency, pair in _PAIRS.items():
            text = pair.sub(_as_text, text) if leniency in self.leniency else text
        last = {entry[1]: entry.start() for entry in _ENTRY.finditer(text)}

        def unless_repeated(entry: re.Match[str]) -> str:
            is_other = Leniency.REPEATED_OTHER_KEYS in self.leniency and entry[1] not in self.needs
            may_repeat = is_other or Leniency.REPEATED_KEYS in self.leniency
            return "\n" * entry[0].count("\n") if may_repeat and entry.start() != last[entry[1]] else entry[0]

        return _ENTRY.sub(unless_repeated, text)


def _gives(value: Any, key: str) -> bool:
    return at(value, key) is not None and bool(str(value[key]).strip())


def _as_text(pair: re.Match[str]) -> str:
    value = pair[2]
    # Taken as text, a list that was never closed names tools that do not exist.
    is_left_open = value[0] in "[{" and value.count("[") + value.count("{") > value.count("]") + value.count("}")
    return pair[0] if is_left_open else f"{pair[1]}: {json.dumps(value, ensure_ascii=False)}"
