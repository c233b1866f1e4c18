"""Take a command apart: its simple commands, its wrappers, and its interpreter's options."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

SHELLS = r"(?:ba|z|da)?sh"
PYTHONS = r"python[\d.]*"
RUNNERS = ("uv", "poetry", "pipenv", "pdm")
"""`NAME run COMMAND` runs it in a project's Python environment, and in the same folder."""
_SEPARATORS = ("&&", "||", ";", "|", "&")


class _Options(NamedTuple):
    """Each field is a pattern for one word."""

    flags: str
    with_a_value: str = ""
    last: str = ""
    """After one of these no file is run as it is written."""


_OPTIONS = {
    SHELLS: _Options(
        r"[-+][a-zA-Z]+|--(login|norc|noprofile|posix|verbose)",
        r"[-+][a-zA-Z]*[oO]|--(rcfile|init-file)",
        r"-\w*[cs]\w*",
    ),
    PYTHONS: _Options(r"-[bBdEiIOPqRsSuvx]*([WX].+)?", r"-[bBdEiIOPqRsSuvx]*[WX]", r"-[bBdEiIOPqRsSuvx]*[cm].*"),
    # A module that is loaded first may teach Node another syntax.
    "node": _Options(
        r"--(no-.+|trace-.+|enable-source-maps|[\w-]+=.*)",
        r"-C|--(conditions|env-file(-if-exists)?|disable-warning|title)",
        r"-[epr]+|--(eval|print|run|test|require|import|(experimental-)?loader|harmony.*|js-.*)(=.*)?",
    ),
    "|".join(RUNNERS): _Options(
        r"-[qvsn]+|--(no-.+|quiet|script|frozen|locked|isolated|offline|active|all-.+|(?!directory)[\w-]+=.*)",
        r"-[pwC]|--(with(-.+)?|python|project|directory|package|extra|(only-|no-)?group|env-file|index|config-file)",
        r"-m|--module",
    ),
    "timeout": _Options(r"-v|-[sk].+|--[\w-]+(=.*)?", r"-[sk]|--(signal|kill-after)"),
    "env": _Options(r"-i|--ignore-environment|--unset=.*", r"-u|--unset", r"-[CS].*|--(chdir|split-string).*"),
    "nice": _Options(r"-n?\d+", "-n"),
    r"bun|deno|tsx|ruby|perl|php": _Options(r"run|-[uxBq]|--quiet", last="-.*"),
}
_WRAPPERS = ("timeout", "env", "nice", "nohup", "exec")


class Simple(NamedTuple):
    words: list[str]
    then: str
    """The sign that ends it."""


def simple_commands(text: str) -> list[Simple]:
    """Empty if it cannot be read. What `$(...)` would print becomes a variable that nobody knows."""
    text = text.replace("\\\n", "")
    for _ in range(3):
        text = re.sub(r"\$\([^()]*\)|`[^`]*`", "$?", text)
    if any(sign in text for sign in ("$(", "`", "<<")) or re.search(r"(?m)(^|\s)#.*\n", text):
        return []
    lexer = shlex.shlex(text.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands, words = [], list[str]()
    try:
        for token in [*lexer, ";"]:
            if token in ("(", ")") or (not words and token == "case"):
                break
            if token not in _SEPARATORS:
                words.append(token)
            elif words:
                commands.append(Simple(words, token))
                words = []
    except ValueError:
        return []
    return commands


def after_options(program: str, words: Sequence[str]) -> tuple[Sequence[str], bool]:
    """What follows the program's options, and whether each was known. An unknown one may have had a value."""
    options = next((one for name, one in _OPTIONS.items() if re.fullmatch(name, program)), None)
    at, is_known = 0, True
    while options and at < len(words) and (words[at].startswith(("-", "+")) or words[at] == "run"):
        word = words[at]
        if word == "--":
            return words[at + 1 :], is_known
        if word == "-" or re.fullmatch(options.last, word):
            return (), False
        has_a_value, is_a_flag = re.fullmatch(options.with_a_value, word), re.fullmatch(options.flags, word)
        if word == "run" and not is_a_flag:
            break
        is_known = is_known and bool(has_a_value or is_a_flag)
        at += 2 if has_a_value else 1
    return words[at:], is_known


def unwrapped(words: Sequence[str]) -> Sequence[str]:
    """Without what only sets the stage, as `env A=1` and `timeout 10` do. Empty if that cannot be told."""
    while words:
        program = os.path.basename(words[0])
        if re.match(r"\w+=", words[0]):
            words = words[1:]
        elif program in _WRAPPERS and os.path.dirname(words[0]) in ("", "/bin", "/usr/bin"):
            rest, is_known = after_options(program, words[1:])
            words = rest[program == "timeout" :] if is_known else ()
        else:
            break
    return words


def shell_text(words: Sequence[str]) -> str:
    """What a command such as `bash -lc TEXT` hands its shell."""
    if words and re.fullmatch(SHELLS, os.path.basename(words[0])):
        for at, word in enumerate(words):
            if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", word):
                # After a script's name, the option is the script's.
                is_the_shells = after_options("sh", [*words[1:at], ""])[0] == [""]
                return words[at + 1] if is_the_shells and at + 1 < len(words) else ""
    return ""
