"""What a server's command comes to, behind `env` and a shell's `-c`."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from healthd.layouts.command_words import shell_text, simple_commands, unwrapped
from healthd.mcp_client.transport import Launch
from healthd.variables import SHELL, expand


def forms_of(launch: Launch) -> Iterator[Launch]:
    """Itself, and then each command that may take its process over."""
    yield launch
    if (inner := tuple(unwrapped(launch.command))) != launch.command:
        if inner:
            yield from forms_of(replace(launch, command=inner))
        return
    commands = simple_commands(shell_text(inner))
    # The end of a pipe is some filter, and no server.
    if not commands or any(one.then in ("|", "&") for one in commands):
        return
    folder, variables = launch.cwd, launch.environment
    *earlier, last = ([os.path.expanduser(expand(word, variables, SHELL)) for word in one.words] for one in commands)
    for words in earlier:
        if words[0] in ("cd", "pushd"):
            folder = os.path.join(folder, words[-1])
    if command := tuple(unwrapped(_before_redirections(last))):
        yield replace(launch, command=command, cwd=folder)


def has_a_relative_path(command: Sequence[str]) -> bool:
    """Before anything in it has moved to a folder that is the same from everywhere."""
    inner = [one.words for one in simple_commands(shell_text(unwrapped(command)))]
    for words in inner or [list(command)]:
        for before, word in zip(["", *words], words, strict=False):
            option, _, value = word.rpartition("=")
            if (option or before) in ("cd", "pushd", "--directory", "-C") and value.startswith(("/", "~", "$")):
                return False
            # As a command, `.` reads a file.
            if (word == "." and before) or re.match(r"\.\.?/|[^/$~].*\.(m?js|ts|py)$", value):
                return True
    return False


def _before_redirections(words: Sequence[str]) -> tuple[str, ...]:
    end = next((at for at, word in enumerate(words) if re.fullmatch(r"&?[<>]+&?", word)), len(words))
    return tuple(words[: end - (0 < end < len(words) and words[end - 1] == "2")])
