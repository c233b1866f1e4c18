"""A read came back empty, though healthd saw something written that it should have found."""

import re

from healthd.mcp_client.messages import Call
from healthd.memory.client import Client
from healthd.memory.models.base import Model

SAMPLE = 5
"""How many of the latest entries are looked for."""
_MOST_TERMS = 3
_MOST_SHOWN = 10


def look_into(client: Client, read: Call, expected: Model, rebuild: str = "`healthd memory rebuild`") -> str:
    """What the server turns out to have of `expected`, in words. Raises Outage if it turns out to be down."""
    client.probe()
    lines = [
        f"healthd: this empty answer is doubtful. Matching entries were written earlier ({len(expected.texts()):,})."
        " The connection and the credentials are in order."
    ]
    # A look into another store would leave the agent's session in it.
    may_stray = client.dialect.profile.keeps_scope and not client.dialect.scope(read)
    missing = None if may_stray else expected.missing(client, SAMPLE)
    if missing:
        lines.append(f"The server no longer has them. The user can bring them back with {rebuild}.")
    elif missing is not None:
        lines.append("The server still has them, so its search missed them.")
    query = str(read.arguments.get(client.dialect.tool(read.tool).query, ""))
    terms = sorted(dict.fromkeys(re.findall(r"\w{3,}", query)), key=len, reverse=True)
    for term in [term for term in terms if term != query][:_MOST_TERMS]:
        if hits := client.look_up("search", term):
            lines += [f"The broader search for {term!r} finds:", *(f"- {hit.text}" for hit in hits[:_MOST_SHOWN])]
    return "\n".join(lines)


def from_record(expected: Model) -> str:
    return "\n".join(["From healthd's own record:", *(f"- {text}" for text in expected.texts()[-_MOST_SHOWN:])])
