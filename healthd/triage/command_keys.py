"""A key for each command. An empty file of that name says that it has an open error, which a hook can `stat`."""

import os

_PRIME = 2**89 - 1


def _without_display(command: str) -> str:
    """A command without what only changes how its output is shown."""
    words = command.replace("2>&1", " ").split()
    for index, word in enumerate(words[:-1]):
        if word == "|" and words[index + 1] in ("head", "tail", "tee", "cat"):
            words = words[:index]
            break
    return " ".join(words).replace("'", "").replace('"', "")


def digest(text: str) -> str:
    return format(int.from_bytes(text.encode(errors="replace"), "big") % _PRIME, "x")


def awaited_path(state_home: str, command: str) -> str:
    return os.path.join(state_home, "triage", "awaited", command_key(command))


def command_key(command: str) -> str:
    return digest(_without_display(command[:8000]))
