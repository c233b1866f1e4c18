"""Why a server did not start, in a few words with no secret in them."""

import re
from collections.abc import Iterable

from healthd.mcp_client.secrets import scrubbed

_MOST_LINES, _LONGEST_LINE, _MOST_READ = 5, 240, 16_000
_COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
_NOISE = r"\s+at .*|\W*|Node\.js v[\d.]+"
"""Node prints its stack after the error, which would push the error out."""


def last_lines(output: str, secrets: Iterable[str]) -> list[str]:
    whole_lines = output[-_MOST_READ:].partition("\n")[2] if len(output) > _MOST_READ else output
    text = scrubbed(re.sub(_COLOUR, "", whole_lines), secrets)
    lines = [line.strip() for line in text.splitlines() if not re.fullmatch(_NOISE, line)]
    last = lines[-_MOST_LINES:]
    if not any("error" in line.lower() for line in last):
        last = [line for line in lines if "error" in line.lower()][-1:] + last
    return [line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 3]}..." for line in last]


def in_words(failure: str, output: str, secrets: Iterable[str], program: str = "") -> str:
    """The end of a sentence, and then the server's last lines. `program` wrote them, if another server may have."""
    first = scrubbed(failure, secrets := list(secrets)).strip().partition("\n")[0][:_LONGEST_LINE].rstrip(".:? ")
    whose = f"The last lines from any server that runs `{program}`" if program else "Its last lines"
    return (
        f"{first}. {whose}: {' | '.join(lines).rstrip('.')}." if (lines := last_lines(output, secrets)) else f"{first}."
    )
