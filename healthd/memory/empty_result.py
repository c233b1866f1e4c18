"""A read came back empty, though healthd saw something written that it should have found."""

import re
from dataclasses import dataclass, field

from healthd.memory.client import Client
from healthd.memory.dialect import Call
from healthd.memory.models.base import Model

_SAMPLE = 5
_MOST_TERMS = 3
_MOST_SHOWN = 10


@dataclass
class EmptyResult:
    known: list[str]
    is_lost: bool | None
    """Whether the server lacks them. None if it has no way to be asked."""
    broader: dict[str, list[str]] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [
            f"healthd: this empty answer is doubtful. Matching entries were written earlier ({len(self.known):,})."
            " The connection and the credentials are in order."
        ]
        if self.is_lost:
            lines.append("The server no longer has them. The user can bring them back with `healthd memory rebuild`.")
        elif self.is_lost is False:
            lines.append("The server still has them, so its search missed them.")
        for term, texts in self.broader.items():
            lines += [f"The broader search for {term!r} finds:", *(f"- {text}" for text in texts[:_MOST_SHOWN])]
        return "\n".join([*lines, "From healthd's own record:", *(f"- {text}" for text in self.known[-_MOST_SHOWN:])])


def look_into(client: Client, call: Call, expected: Model) -> EmptyResult:
    """`expected` is what the read should have found. Raises Outage if the server turns out to be down."""
    client.probe()
    # A look into another store would leave the agent's session in it.
    may_stray = client.dialect.profile.keeps_scope and not client.dialect.scope(call)
    missing = None if may_stray else expected.missing(client, _SAMPLE)
    result = EmptyResult(expected.texts(), None if missing is None else bool(missing))
    query = str(call.arguments.get(client.dialect.tool(call.tool).query, ""))
    terms = sorted(dict.fromkeys(re.findall(r"\w{3,}", query)), key=len, reverse=True)
    for term in [term for term in terms if term != query][:_MOST_TERMS]:
        if hits := client.look_up("search", term):
            result.broader[term] = [hit.text for hit in hits]
    return result
