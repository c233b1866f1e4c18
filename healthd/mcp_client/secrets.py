"""The secrets in a server's launch, which it may quote in words that no pattern knows."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from healthd.mcp_client.transport import Launch
from healthd.redact import MASK, mask

_SECRET_NAME = re.compile(r"(?i)token|secret|passw|key|credential|auth|cookie|(^|_)(pat|pass|dsn)(_|$)")
_OF_A_URL = re.compile(r"(?<==)[^&#]+|(?<=:)[^/@]+(?=@)")
"""Its password, and the values of its parameters."""
_SHORTEST_SECRET = 6


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name)) or mask(value) != value


def masked_words(command: Sequence[str]) -> list[str]:
    """A word can be a secret by the flag before it."""
    flags = [f"{word} " if re.fullmatch(r"--[\w-]+", word) else "" for word in ("", *command)]
    return [mask(flag + word).removeprefix(flag) for flag, word in zip(flags, command, strict=False)]


def secrets_of(launch: Launch) -> list[str]:
    words = zip(launch.command, masked_words(launch.command), strict=True)
    return [
        *(value for name, value in launch.environment.items() if is_secret(name, value) and value[:1] != "/"),
        *(value.rpartition(" ")[2] for value in launch.headers.values()),
        *(form for one in _OF_A_URL.findall(launch.url) for form in (one, unquote(one))),
        *(word.rpartition("=")[2] for word, shown in words if word != shown),
    ]


def scrubbed(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MASK) if len(secret) >= _SHORTEST_SECRET else text
    return mask(text)
