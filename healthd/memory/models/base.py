"""What every model can do. A model is healthd's picture of one server's memory."""

import re
from typing import Protocol, Self

from healthd.mcp_client.messages import Call, Json
from healthd.memory.client import Client

MALFORMED = (KeyError, TypeError, AttributeError)
"""What a model raises over arguments that the server will refuse too."""


class Model(Protocol):
    def __len__(self) -> int: ...

    def copy(self) -> Self: ...

    def texts(self) -> list[str]: ...

    def apply(self, call: Call, facts: Json) -> None:
        """Take in a write. `facts` are what the record holds about it, such as the ids that it was given."""

    def observe(self, call: Call, reply: Json) -> None:
        """Take in what a read showed."""

    def answer(self, call: Call) -> Json:
        """A read's result, as far as it is known here."""

    def only(self, call: Call) -> Self:
        """The part that a read should find."""

    def known_of(self, call: Call) -> list[str] | None:
        """What a delete or an overwrite is expected to destroy. None if that is not known."""

    def objection(self, client: Client, call: Call, known: list[str] | None, since: float) -> str:
        """Why a delete or an overwrite that was queued at `since` would now destroy more than `known`, if it would."""

    def has_landed(self, client: Client, call: Call) -> bool:
        """Whether the server is found to have this write already."""

    def missing(self, client: Client, most: int | None = None) -> list[Call] | None:
        """The writes that would bring back what the server lacks, of the latest `most`. None if it cannot tell."""


def matches(query: object, text: str) -> bool:
    """Whether the text holds the phrase, or each of its words."""
    phrase, text = str(query).casefold(), text.casefold()
    if phrase in text:
        return True
    words = re.findall(r"\w+", phrase)
    return len(words) > 1 and all(word in text for word in words) and set(words) <= set(re.findall(r"\w+", text))
