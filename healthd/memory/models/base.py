"""The contract of a model."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

from healthd.memory.dialect import Call, Dialect
from healthd.memory.profiles import Json

if TYPE_CHECKING:
    from healthd.memory.client import Client

MALFORMED = (KeyError, TypeError, AttributeError)
"""What a model raises over arguments that the server will refuse too."""
_FRONT_MATTER = re.compile(r"\A\s*---\n.*?\n---\n", re.DOTALL)


class Model(Protocol):
    def __init__(self, dialect: Dialect) -> None: ...

    def __len__(self) -> int: ...

    def copy(self) -> Self: ...

    def apply(self, call: Call, facts: Json) -> None:
        """Take in a write. `facts` are those that `facts_before` and the reply gave."""

    def observe(self, call: Call, reply: Json) -> None:
        """Take in what a read showed."""

    def load(self, file: Path) -> None:
        """Take in the server's own file."""

    def answer(self, call: Call) -> Json:
        """A read's result, as far as it is known here."""

    def only(self, call: Call) -> Self:
        """The part that a read should find."""

    def texts(self) -> list[str]: ...

    def known_of(self, call: Call) -> list[str] | None:
        """What a delete or an overwrite is expected to destroy. None if that is not known."""

    def objection(self, client: "Client", call: Call, known: list[str] | None, since: float) -> str:
        """Why a delete or an overwrite that was queued at `since` would now destroy something else."""

    def facts_before(self, client: "Client", call: Call) -> Json:
        """What `apply` will need, and only the server can tell before the write."""

    def has_landed(self, client: "Client", call: Call) -> bool: ...

    def missing(self, client: "Client", most: int | None = None) -> list[Call] | None:
        """The writes that would bring back what the server lacks, of the latest `most`. None if it cannot tell."""


def text_in(dialect: Dialect, call: Call) -> str:
    text = dialect.arguments(call).get(dialect.tool(call.tool).text)
    return text if isinstance(text, str) else json.dumps(call.arguments, ensure_ascii=False)


def lines_in(text: str) -> list[str]:
    return [line.strip() for line in _FRONT_MATTER.sub("", text).splitlines() if line.strip()]


def can_meet(one: dict[str, str], other: dict[str, str]) -> bool:
    """Whether two scopes may be the same store. What one leaves out has a default, which only the server knows."""
    return all(one[key].casefold() == other[key].casefold() for key in one.keys() & other.keys())


def matches(query: object, text: str) -> bool:
    """The phrase, or each of its words."""
    phrase, text = str(query).casefold(), text.casefold()
    if phrase in text:
        return True
    words = re.findall(r"\w+", phrase)
    return len(words) > 1 and all(word in text for word in words) and set(words) <= set(re.findall(r"\w+", text))
